import { isDnsLabel, MAX_DNS_LABEL_LENGTH } from '../../kube/dns-label.js';

/** The prefix of the user and group names of agents and add-ons. */
export const SUBJECT_PREFIX = 'system:open-cluster-management:';
const ALL_CLUSTERS = 'managed-clusters';
export const AGENTS_GROUP = SUBJECT_PREFIX + ALL_CLUSTERS;

export const CLUSTER_NAME_LABEL = 'open-cluster-management.io/cluster-name';
export const ADDON_NAME_LABEL = 'open-cluster-management.io/addon-name';
export const CLUSTER_SET_LABEL = 'cluster.open-cluster-management.io/clusterset';

const AGENT_USER = new RegExp(`^${SUBJECT_PREFIX}([^:]+):([^:]+)$`);
const ADDON_USER = new RegExp(`^${SUBJECT_PREFIX}cluster:([^:]+):addon:([^:]+):agent:([^:]+)$`);

export function clusterGroup(cluster: string): string {
  return SUBJECT_PREFIX + cluster;
}

export function agentUser(cluster: string, agent: string): string {
  return `${SUBJECT_PREFIX}${cluster}:${agent}`;
}

/** The group of all agents has the form of a cluster's group, so its name is never read as a cluster's. */
export function parseAgentUser(user: string): { cluster: string; agent: string } | undefined {
  const [, cluster, agent] = AGENT_USER.exec(user) ?? [];
  return cluster && agent && cluster !== ALL_CLUSTERS ? { cluster, agent } : undefined;
}

export function parseAddOnUser(user: string): { cluster: string; addOn: string; agent: string } | undefined {
  const [, cluster, addOn, agent] = ADDON_USER.exec(user) ?? [];
  return cluster && addOn && agent ? { cluster, addOn, agent } : undefined;
}

/** The group of an add-on on one cluster, and its group across all clusters. */
export function addOnGroups(cluster: string, addOn: string): [onCluster: string, fleetWide: string] {
  return [`${SUBJECT_PREFIX}cluster:${cluster}:addon:${addOn}`, `${SUBJECT_PREFIX}addon:${addOn}`];
}

/** The one alternative name in an add-on's certificate request. */
export function addOnDnsName(addOn: string): string {
  return `${addOn}.addon.open-cluster-management.io`;
}

/** Why a new cluster may not have this name, or undefined if it may. The name becomes a namespace and a group. */
export function clusterNameProblem(name: string): string | undefined {
  if (!isDnsLabel(name)) {
    return (
      `is not a valid namespace name: at most ${MAX_DNS_LABEL_LENGTH} lower-case letters, digits and '-', ` +
      'with a letter or digit at each end'
    );
  }
  if (name === ALL_CLUSTERS) return `is reserved: ${AGENTS_GROUP} is the group of all agents`;
  if (/^(default|kube-(system|public|node-lease)|open-cluster-management(-.*)?)$/.test(name)) {
    return 'is reserved: the namespace of that name belongs to the hub';
  }
  return undefined;
}
