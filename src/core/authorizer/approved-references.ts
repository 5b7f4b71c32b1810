import type { EventHandler } from '../../kube/informer/store.js';
import { apiVersionOf, type KubeObject } from '../../kube/objects.js';
import { CLUSTER_ROLES } from '../../kube/resources.js';
import { textAt } from '../../util/json.js';
import type { Vertex } from '../graph/vertex.js';

// The objects that an agent may refer to although it does not hold them yet. Like a quarantine, and for the same
// reasons, the list of one agent is stored as a ClusterRole without rules.

export const APPROVAL_PREFIX = 'seedgate:approved-references:';
const VERSION = 'seedgate/version';
const REFERENCES = 'seedgate/references';

// Nothing that a shell would act on, since a refusal puts names of the agent's choosing into a command.
const REFERENCE = /^[A-Z][A-Za-z0-9]*:([a-z0-9][-a-z0-9]*\/)?\w[-\w.:@]*$/;
const AGENT = /^\w[-\w.:@]*$/;

export interface Approval {
  readonly agent: string;
  /** Undefined where a later release has written them. */
  readonly references: readonly string[] | undefined;
}

export function isReference(text: string): boolean {
  return REFERENCE.test(text);
}

export function isAgentName(text: string): boolean {
  return AGENT.test(text);
}

/** Undefined if none of the objects can be approved. */
export function approvalCommand(agent: string, objects: readonly Vertex[]): string | undefined {
  const references = objects.filter(isReference);
  return references.length > 0 && isAgentName(agent)
    ? `seedgate approve-references ${agent} ${references.join(' ')}`
    : undefined;
}

export function approvalObject({ agent, references = [] }: Approval): KubeObject {
  const annotations = { [VERSION]: '1', [REFERENCES]: references.join(' ') };
  const metadata = { name: APPROVAL_PREFIX + agent, annotations };
  return { apiVersion: apiVersionOf(CLUSTER_ROLES), kind: CLUSTER_ROLES.kind, metadata };
}

export function approvalOf({ metadata }: KubeObject): Approval | undefined {
  if (!metadata.name.startsWith(APPROVAL_PREFIX)) return undefined;
  const isReadable = textAt(metadata, 'annotations', VERSION) === '1';
  return {
    agent: metadata.name.slice(APPROVAL_PREFIX.length),
    references: isReadable ? (textAt(metadata, 'annotations', REFERENCES)?.match(/\S+/g) ?? []) : undefined,
  };
}

export class ApprovedReferences implements EventHandler {
  private readonly byAgent = new Map<string, ReadonlySet<string>>();

  has(agent: string, object: Vertex): boolean {
    return this.byAgent.get(agent)?.has(object) ?? false;
  }

  onUpsert(role: KubeObject): void {
    const approval = approvalOf(role);
    if (approval) this.byAgent.set(approval.agent, new Set(approval.references));
  }

  onDelete(role: KubeObject): void {
    const approval = approvalOf(role);
    if (approval) this.byAgent.delete(approval.agent);
  }
}
