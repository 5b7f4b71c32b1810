import { randomUUID } from 'node:crypto';
import type { UserInfo } from '../kube/reviews.js';

// How `seedgate doctor` and `seedgate serve` know each other through the API server. Certificates and tokens cannot
// choose their extras, so an agent cannot pass its own requests off as probes.

const PROBE_EXTRA = 'seedgate.local/probe';

/** Starts what seedgate says to a probe, since a product's own webhooks may use the very same words. */
export const SIGNATURE = 'seedgate answers: ';

/** The authorizer's reason for a probe. No two have the same id, unless one comes from a cache. */
export function signed(reason: string): string {
  return `${SIGNATURE}${randomUUID()} ${reason}`;
}

export function readSigned(line: string): { id: string; reason: string } {
  const [id = '', ...words] = line.slice(SIGNATURE.length).split(' ');
  return { id, reason: words.join(' ') };
}

/** The admission webhook at `path` refuses the probe's dry runs, which shows that it was called. */
export function asProbe(user: UserInfo, path = 'none'): UserInfo {
  return { ...user, extra: { ...user.extra, [PROBE_EXTRA]: [path] } };
}

export function isProbe({ extra }: UserInfo): boolean {
  return extra?.[PROBE_EXTRA] !== undefined;
}

export function isProbeOf(path: string, { extra }: UserInfo): boolean {
  return extra?.[PROBE_EXTRA]?.[0] === path;
}
