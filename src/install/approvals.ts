import { APPROVAL_PREFIX, approvalObject, approvalOf, type Approval } from '../core/authorizer/approved-references.js';
import type { KubeClient } from '../kube/client/client.js';
import { hasStatus } from '../kube/client/errors.js';
import { CLUSTER_ROLES } from '../kube/resources.js';

const MOST_ATTEMPTS = 5;

export async function listApprovals(client: KubeClient): Promise<Approval[]> {
  return (await client.list(CLUSTER_ROLES, { metadataOnly: true })).flatMap((role) => approvalOf(role) ?? []);
}

/**
 * Replaces an agent's approved references with what `edit` returns. After a conflicting write, it reads and edits
 * again.
 */
export async function editApproval(
  client: KubeClient,
  agent: string,
  edit: (references: readonly string[]) => readonly string[],
): Promise<Approval> {
  const name = APPROVAL_PREFIX + agent;
  for (let attempt = 1; ; attempt++) {
    const stored = await client.get(CLUSTER_ROLES, { name });
    const known = stored ? approvalOf(stored)?.references : [];
    if (!known) throw new Error(`the ClusterRole ${name} is of a version that this release cannot read`);
    const approval = { agent, references: [...new Set(edit(known))].sort() };
    const { metadata } = approvalObject(approval);
    const resourceVersion = stored?.metadata.resourceVersion;
    try {
      if (stored) await client.mergePatch(CLUSTER_ROLES, { name }, { metadata: { ...metadata, resourceVersion } });
      else await client.create(CLUSTER_ROLES, {}, approvalObject(approval));
      return approval;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}
