import { vertex } from '../../graph/vertex.js';
import { CERTIFICATE_SIGNING_REQUESTS, LEASES, NAMESPACES, SECRETS } from '../../kube/resources.js';
import { derived, named, relate, SELF, type End, type Relation, type WatchedKind } from '../../policy/relations.js';
import { clusterNameProblem, clusterOfUser, EXECUTION_NAMESPACE_PREFIX } from './names.js';
import { CLUSTERS, WORKS } from './resources.js';
import type { Settings } from './settings.js';

/** Exists only while the Cluster does. The Cluster's own vertex cannot tell, as certificate requests lead to it too. */
export const REGISTERED_CLUSTER = 'RegisteredCluster';
/** The Events of a namespace that a Work deploys to. An agent can write its own Works, so nothing else rests on this. */
export const WORKLOAD_EVENTS = 'WorkloadEvents';

const MANIFESTS = 'spec.workload.manifests[]';

const workloadEvents: End = {
  text: `${WORKLOAD_EVENTS}:<namespace of each manifest, or default; never an execution namespace>`,
  kinds: [WORKLOAD_EVENTS],
  reads: [`${MANIFESTS}.metadata.namespace`],
  vertices: (work) =>
    work
      .records(MANIFESTS)
      .map((manifest) => manifest.namespace || 'default')
      .filter((namespace) => !namespace.startsWith(EXECUTION_NAMESPACE_PREFIX))
      .map((namespace) => vertex(WORKLOAD_EVENTS, '', namespace)),
};

const requester: End = {
  text: `${CLUSTERS.kind}:<cluster of spec.username>`,
  kinds: [CLUSTERS.kind],
  reads: ['spec.username'],
  vertices(request) {
    const cluster = clusterOfUser(request.text('spec.username') ?? '');
    return cluster !== undefined && !clusterNameProblem(cluster) ? [vertex(CLUSTERS.kind, '', cluster)] : [];
  },
};

/** By name, never by `spec.secretRef`: the agent writes that field, and could point it at any Secret. */
function ownObjects(kind: string, patterns: readonly string[]): Relation[] {
  return patterns.map((pattern) => {
    const [namespace = '', name = ''] = pattern.replace('<agent>', '<name>').split('/');
    return relate(derived(kind, namespace, name), SELF);
  });
}

export function watchedKinds({ secrets, leases }: Settings): WatchedKind[] {
  return [
    {
      resource: CLUSTERS,
      relations: [
        relate(derived(REGISTERED_CLUSTER, '', '<name>'), SELF),
        relate(derived(NAMESPACES.kind, '', `${EXECUTION_NAMESPACE_PREFIX}<name>`), SELF),
        ...ownObjects(SECRETS.kind, secrets),
        ...ownObjects(LEASES.kind, leases),
      ],
    },
    {
      resource: WORKS,
      relations: [relate(SELF, named(NAMESPACES.kind, 'metadata.namespace')), relate(workloadEvents, SELF)],
    },
    { resource: CERTIFICATE_SIGNING_REQUESTS, relations: [relate(SELF, requester)] },
  ];
}
