import type { ProfileOption } from '../definition.js';
import { isDnsLabel } from '../dns-label.js';
import { HEARTBEAT_NAMESPACE, IMPERSONATOR_SUFFIX, LEADER_LEASE_PREFIX } from './names.js';

const choices = ['allow', 'refuse'];

export const options: Record<string, ProfileOption> = {
  'cluster-namespace': {
    text: "The agents' --cluster-namespace, which holds their Secrets.",
    default: 'karmada-cluster',
  },
  'leader-election-namespace': {
    text: "The agents' --leader-elect-resource-namespace, a namespace on the hub.",
    default: 'karmada-system',
  },
  'cluster-create': {
    text:
      'Whether an agent may create a Cluster while its own does not exist. Under refuse the hub creates Clusters, ' +
      'and an agent without one may do nothing but look for it.',
    default: 'allow',
    choices,
  },
  'cluster-update': {
    text:
      'Whether an agent may update its Cluster, as it does at start when its flags have changed. ' +
      "Karmada's RBAC lacks this right, with which an agent can have another cluster's token sent to it.",
    default: 'refuse',
    choices,
  },
  'cluster-delete': {
    text: "Whether an agent may delete its Cluster, as karmadactl unregister does with the agent's kubeconfig.",
    default: 'allow',
    choices,
  },
};

export interface Settings {
  readonly clusterNamespace: string;
  readonly leaderNamespace: string;
  /** The objects that an agent makes for itself, as `namespace/name` with `<agent>` for its cluster. */
  readonly secrets: readonly string[];
  readonly leases: readonly string[];
  mayOnCluster(verb: 'create' | 'update' | 'delete'): boolean;
}

export function readSettings(option: (name: string) => string): Settings {
  const namespaceFrom = (name: string): string => {
    if (!isDnsLabel(option(name))) throw new Error(`profile option ${name} must be the name of a namespace`);
    return option(name);
  };
  const clusterNamespace = namespaceFrom('cluster-namespace');
  const leaderNamespace = namespaceFrom('leader-election-namespace');
  if (leaderNamespace === HEARTBEAT_NAMESPACE) {
    throw new Error(
      `profile option leader-election-namespace cannot be ${HEARTBEAT_NAMESPACE}: ` +
        `the leader Lease of cluster x would be the heartbeat of cluster ${LEADER_LEASE_PREFIX}x`,
    );
  }
  return {
    clusterNamespace,
    leaderNamespace,
    secrets: [`${clusterNamespace}/<agent>`, `${clusterNamespace}/<agent>${IMPERSONATOR_SUFFIX}`],
    leases: [`${HEARTBEAT_NAMESPACE}/<agent>`, `${leaderNamespace}/${LEADER_LEASE_PREFIX}<agent>`],
    mayOnCluster: (verb) => option(`cluster-${verb}`) === 'allow',
  };
}
