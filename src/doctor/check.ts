import type { HardeningMode } from '../core/authorizer/policy.js';
import type { ServeStatus } from '../core/authorizer/probe.js';
import type { Rbac } from '../kube/rbac/rbac.js';
import type { UserInfo } from '../kube/reviews.js';
import type { Connection } from '../probes/connection.js';
import type { Code } from './codes.js';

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

export interface CheckContext extends Connection, DoctorSettings {
  /** How seedgate says that it runs. Undefined if no probe reaches it. */
  readonly serve: ServeStatus | undefined;
  /** All roles and bindings, read once. */
  readonly rbac: () => Promise<Rbac>;
}

export type Finding = { readonly code: string; readonly message: string } & (
  { readonly status: 'ok' | 'limit' | 'unchecked' } | { readonly status: 'fault'; readonly cure: string }
);

/** Changes nothing on the hub. One that throws is reported as unchecked; one that does not apply finds nothing. */
export type Check = (context: CheckContext) => Promise<Finding[]>;

export function fault(code: Code, message: string, cure: string): Finding {
  return { status: 'fault', code, message, cure };
}

/** Something that stays open on this hub, and that nothing can cure or the operator has accepted. It is no fault. */
export function limit(code: Code, message: string): Finding {
  return { status: 'limit', code, message };
}

/** A way past the authorizer, which is no fault only where seedgate has none. */
export function bypass({ serve }: CheckContext, code: Code, message: string, cure: string): Finding {
  return serve?.admissionOnly ? limit(code, message) : fault(code, message, cure);
}

export function unchecked(code: Code, message: string): Finding {
  return { status: 'unchecked', code, message };
}

export function ok(code: Code, message: string): Finding {
  return { status: 'ok', code, message };
}

export function orElseOk(findings: Finding[], code: Code, message: string): Finding[] {
  return findings.length > 0 ? findings : [ok(code, message)];
}
