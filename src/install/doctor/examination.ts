import type { FleetProfile } from '../../admission/rules.js';
import type { KubeClient } from '../../kube/client.js';
import type { Credentials } from '../../kube/credentials.js';
import type { UserInfo } from '../../kube/reviews.js';
import type { HardeningMode } from '../../policy/profile.js';

/** All that it takes to put probes to a hub. */
export interface Connection {
  readonly profile: FleetProfile;
  readonly credentials: Credentials;
  readonly client: KubeClient;
}

export interface Examination extends Connection {
  /** Who `seedgate serve` is on the hub. */
  readonly serveUser: UserInfo;
  readonly confineWrites?: HardeningMode;
  /** Bindings that the operator has chosen to keep, as NAME or NAMESPACE/NAME. */
  readonly acceptedBindings?: readonly string[] | undefined;
}

export type Finding =
  | { readonly status: 'ok' | 'limit' | 'unchecked'; readonly message: string }
  | { readonly status: 'fault'; readonly message: string; readonly cure: string };

/** Changes nothing on the hub. One that throws is reported as unchecked; one that does not apply finds nothing. */
export type Check = (examination: Examination) => Promise<Finding[]>;

const ENTRIES_SHOWN = 4;

export function fault(message: string, cure: string): Finding {
  return { status: 'fault', message, cure };
}

/** Something that stays open on this hub, and that nothing can cure or the operator has accepted. It is no fault. */
export function limit(message: string): Finding {
  return { status: 'limit', message };
}

/** A way past the authorizer. An operator who confines writes knows of those, and is told what they leave open. */
export function wayPast({ confineWrites = 'off' }: Examination, message: string, cure: string): Finding {
  if (confineWrites === 'off') return fault(message, cure);
  return limit(
    `${message}; ${confineWrites === 'enforce' ? 'so reads are' : 'so reads and, under audit, writes are'} not confined`,
  );
}

export function unchecked(message: string): Finding {
  return { status: 'unchecked', message };
}

export function ok(message: string): Finding {
  return { status: 'ok', message };
}

/** The first few of a list that may be long. */
export function abridged(entries: readonly string[]): string {
  const more = entries.length > ENTRIES_SHOWN ? [`and ${entries.length - ENTRIES_SHOWN} more`] : [];
  return [...entries.slice(0, ENTRIES_SHOWN), ...more].join('; ');
}

export function orElseOk(findings: Finding[], message: string): Finding[] {
  return findings.length > 0 ? findings : [ok(message)];
}
