import type { FleetProfile } from '../../admission/rules.js';
import type { KubeClient } from '../../kube/client.js';
import type { Credentials } from '../../kube/credentials.js';
import type { UserInfo } from '../../kube/reviews.js';
import type { ServeStatus } from '../../policy/probe.js';
import type { HardeningMode } from '../../policy/profile.js';
import type { Rbac } from '../../rbac/rbac.js';
import type { Code } from './codes.js';

/** All that it takes to put probes to a hub. */
export interface Connection {
  readonly profile: FleetProfile;
  readonly credentials: Credentials;
  readonly client: KubeClient;
}

/** What the operator tells the doctor. */
export interface DoctorSettings extends Omit<Connection, 'client'> {
  /** Who `seedgate serve` is on the hub. */
  readonly serveUser: UserInfo;
  /** The weakest modes that the operator has chosen. They say nothing of how the hub runs. */
  readonly hardening?: HardeningMode;
  readonly confineWrites?: HardeningMode;
  /** Bindings that the operator has chosen to keep, as NAME or NAMESPACE/NAME. */
  readonly acceptedBindings?: readonly string[] | undefined;
}

export interface Examination extends Connection, DoctorSettings {
  /** How seedgate says that it runs. Undefined if no probe reaches it. */
  readonly serve: ServeStatus | undefined;
  /** All roles and bindings, read once. */
  readonly rbac: () => Promise<Rbac>;
}

export type Finding = { readonly code: string; readonly message: string } & (
  { readonly status: 'ok' | 'limit' | 'unchecked' } | { readonly status: 'fault'; readonly cure: string }
);

/** Changes nothing on the hub. One that throws is reported as unchecked; one that does not apply finds nothing. */
export type Check = (examination: Examination) => Promise<Finding[]>;

const ENTRIES_SHOWN = 4;

export function fault(code: Code, message: string, cure: string): Finding {
  return { status: 'fault', code, message, cure };
}

/** Something that stays open on this hub, and that nothing can cure or the operator has accepted. It is no fault. */
export function limit(code: Code, message: string): Finding {
  return { status: 'limit', code, message };
}

/** A way past the authorizer, which is no fault only where seedgate has none. */
export function wayPast({ serve }: Examination, code: Code, message: string, cure: string): Finding {
  return serve?.admissionOnly ? limit(code, message) : fault(code, message, cure);
}

export function unchecked(code: Code, message: string): Finding {
  return { status: 'unchecked', code, message };
}

export function ok(code: Code, message: string): Finding {
  return { status: 'ok', code, message };
}

/** The first few of a list that may be long. */
export function abridged(entries: readonly string[]): string {
  const more = entries.length > ENTRIES_SHOWN ? [`and ${entries.length - ENTRIES_SHOWN} more`] : [];
  return [...entries.slice(0, ENTRIES_SHOWN), ...more].join('; ');
}

export function orElseOk(findings: Finding[], code: Code, message: string): Finding[] {
  return findings.length > 0 ? findings : [ok(code, message)];
}
