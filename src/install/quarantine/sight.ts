import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client.js';
import { isAllowed, resourceAttributes, type UserInfo } from '../../kube/reviews.js';
import { asProbe } from '../../policy/probe.js';
import { QUARANTINED, QUARANTINES } from '../../policy/quarantines.js';
import type { Rbac } from '../../rbac/rbac.js';
import { APPROVER_ACCOUNT } from '../doctor/approver.js';
import { PROBE, review } from '../doctor/probes.js';

// Whether a stored quarantine has any effect.

const PATIENCE_MS = 3_000;
const POLL_MS = 100;

/** Whether seedgate, asked through the API server, knows that the agent is quarantined. Undefined if it is not asked. */
export async function isSeen(client: KubeClient, agent: UserInfo): Promise<boolean | undefined> {
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline;) {
    // A new name each time gets past the API server's cache.
    const attributes = resourceAttributes({ verb: PROBE, resource: PROBE, name: randomUUID() });
    const { own } = await review(client, { ...asProbe(agent), attributes });
    if (own === undefined) return undefined;
    if (own === QUARANTINED) return true;
    await setTimeout(POLL_MS);
  }
  return false;
}

/** Those of seedgate's accounts that are in use on this hub, and may not read quarantines. */
export async function blindAccounts(client: KubeClient, rbac: Rbac, serveUser: UserInfo): Promise<string[]> {
  const { group, plural: resource } = QUARANTINES.resource;
  const needs = [
    [serveUser, 'list'],
    [serveUser, 'watch'],
    [APPROVER_ACCOUNT, 'get'],
  ] as const;
  const blind = new Set<string>();
  for (const [account, verb] of needs) {
    const isInUse = rbac.of({ user: account.user, groups: [] }).length > 0;
    if (isInUse && !(await isAllowed(client, account, { verb, group, resource }))) blind.add(account.user);
  }
  return [...blind];
}
