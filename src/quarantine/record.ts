import type { Withheld } from '../core/authorizer/authorizer.js';
import type { WatchedKind } from '../core/populator/edge-rules.js';
import type { EventHandler } from '../kube/informer/store.js';
import { apiVersionOf, type KubeObject } from '../kube/objects.js';
import { CLUSTER_ROLES } from '../kube/resources.js';
import { textAt } from '../util/json.js';

// A quarantine is a ClusterRole without rules. Every hub has that kind, it belongs to no namespace or cluster whose
// deletion would take it along, and no product lets its agents write it, as they could then grant themselves rights.

export const QUARANTINES: WatchedKind = { resource: CLUSTER_ROLES, edgeRules: [] };
export const QUARANTINE_PREFIX = 'seedgate:quarantine:';
/** The rule id of the decisions that a quarantine causes. */
export const QUARANTINE_RULE = 'quarantine';
/** The agent is told only this, and never the operator's reason. */
export const QUARANTINED = 'this cluster is quarantined';
const NOT_KNOWN = 'seedgate cannot tell who is quarantined, as its view of the ClusterRoles is missing or stale';

export const LONGEST_REASON = 1_000;
const VERSION = 'seedgate/version';
const REASON = 'seedgate/reason';

export interface Quarantine {
  readonly agent: string;
  readonly reason: string;
  /** Undefined if the quarantine comes from a file that has no creationTimestamp. */
  readonly since: string | undefined;
}

export function quarantineObject({ agent, reason, since }: Quarantine): KubeObject {
  const annotations = { [VERSION]: '1', [REASON]: reason };
  const metadata = { name: QUARANTINE_PREFIX + agent, annotations, ...(since && { creationTimestamp: since }) };
  return { apiVersion: apiVersionOf(CLUSTER_ROLES), kind: CLUSTER_ROLES.kind, metadata };
}

/** The name alone makes a quarantine, so that one written by a later release still cuts the agent off. */
export function quarantineOf({ metadata }: KubeObject): Quarantine | undefined {
  if (!metadata.name.startsWith(QUARANTINE_PREFIX)) return undefined;
  const reason = textAt(metadata, 'annotations', VERSION) === '1' ? textAt(metadata, 'annotations', REASON) : undefined;
  return {
    agent: metadata.name.slice(QUARANTINE_PREFIX.length),
    reason: reason?.slice(0, LONGEST_REASON) ?? '(no reason that this release can read)',
    since: textAt(metadata, 'creationTimestamp'),
  };
}

export function describeQuarantine({ agent, reason, since }: Quarantine): string {
  return `${agent} is quarantined${since ? ` since ${since}` : ''}: ${reason}`;
}

/** The quarantines in force. One ends only when its object is deleted, and never because a read fails. */
export class Quarantines implements EventHandler {
  /** False while the watch could miss a new quarantine. No agent is allowed anything then. */
  areKnown = (): boolean => true;

  private readonly byAgent = new Map<string, Quarantine>();

  onUpsert(role: KubeObject): void {
    const quarantine = quarantineOf(role);
    if (quarantine) this.byAgent.set(quarantine.agent, quarantine);
  }

  onDelete(role: KubeObject): void {
    const quarantine = quarantineOf(role);
    if (quarantine) this.byAgent.delete(quarantine.agent);
  }

  /** The answer for all requests of this agent, or undefined if they are to be decided as usual. */
  cutOff(agent: string): Withheld | undefined {
    if (this.byAgent.has(agent)) return { verdict: 'no-opinion', rule: QUARANTINE_RULE, reason: QUARANTINED };
    return this.areKnown() ? undefined : { verdict: 'unavailable', rule: QUARANTINE_RULE, reason: NOT_KNOWN };
  }

  get(agent: string): Quarantine | undefined {
    return this.byAgent.get(agent);
  }

  list(): Quarantine[] {
    return [...this.byAgent.values()].sort((a, b) => (a.agent < b.agent ? -1 : 1));
  }
}
