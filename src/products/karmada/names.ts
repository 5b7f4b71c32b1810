import { isDnsLabel } from '../../kube/dns-label.js';

export const AGENT_USER_PREFIX = 'system:karmada:agent:';
export const AGENTS_GROUP = 'system:karmada:agents';
/** `karmadactl register` acts as the agent of this pretended cluster, and RBAC lets it do everything. */
export const RBAC_GENERATOR = 'rbac-generator';
const IMPERSONATOR_SUFFIX = '-impersonator';

const MAX_CLUSTER_NAME_LENGTH = 48;

/** Why no agent may act for a cluster of this name, or undefined if one may. */
export function clusterNameProblem(name: string): string | undefined {
  if (!isDnsLabel(name, MAX_CLUSTER_NAME_LENGTH)) {
    return `is not a DNS label of at most ${MAX_CLUSTER_NAME_LENGTH} characters`;
  }
  if (name === RBAC_GENERATOR) return 'is reserved for karmadactl register';
  if (name.endsWith(IMPERSONATOR_SUFFIX)) return `ends in ${IMPERSONATOR_SUFFIX}, as another cluster's Secret does`;
  return undefined;
}

/** What follows the agents' prefix in a user name. It may be no usable cluster name. */
export function clusterOfUser(user: string): string | undefined {
  return user.startsWith(AGENT_USER_PREFIX) ? user.slice(AGENT_USER_PREFIX.length) : undefined;
}
