import { vertex } from '../../graph/vertex.js';
import { CERTIFICATE_SIGNING_REQUESTS, LEASES, NAMESPACES, SERVICE_ACCOUNTS } from '../../kube/resources.js';
import {
  derived,
  fieldIs,
  local,
  named,
  relate,
  SELF,
  type End,
  type Guard,
  type WatchedKind,
} from '../../policy/relations.js';
import { CLUSTER_NAME_LABEL, HEARTBEAT_LEASE, parseAgentUser } from './names.js';
import { MANAGED_CLUSTER_ADDONS, MANAGED_CLUSTERS, MANIFEST_WORKS } from './resources.js';

// The stages of a cluster's life. Each is a vertex that leads to the ManagedCluster while the cluster is in that stage.
export const ACCEPTED = 'AcceptedCluster';
export const ONCE_ACCEPTED = 'OnceAcceptedCluster';
export const WORK_LEFT = 'ClusterWithWorkLeft';

/** Acceptance is read from here and never from a condition, since an agent writes its own status. */
export const ACCEPTS = 'spec.hubAcceptsClient';

const DELETION = 'metadata.deletionTimestamp';
const NAMESPACE_OWNER = `metadata.labels[${CLUSTER_NAME_LABEL}]`;
const ACCOUNT_ADDON = 'metadata.labels[addon.open-cluster-management.io/name]';
const FOR_TOKENS = 'metadata.labels[addon.open-cluster-management.io/token-infrastructure]';
const ACCOUNT_SUFFIX = '-agent';
const WORK_FINALIZER = 'cluster.open-cluster-management.io/manifest-work-cleanup';

const accepted: Guard = { text: `${ACCEPTS} is true`, reads: [ACCEPTS], holds: (cluster) => cluster.isTrue(ACCEPTS) };

const notDeleting: Guard = {
  text: 'it is not being deleted',
  reads: [DELETION],
  holds: (cluster) => !cluster.has(DELETION),
};

/** The hub labels a cluster's namespace on acceptance. The label outlives the cluster, so no right to work rests on it. */
const onceAccepted: Guard = {
  text: `${ACCEPTS} is true, or its namespace has its name in the label ${CLUSTER_NAME_LABEL}`,
  reads: [ACCEPTS],
  holds: (cluster, world) =>
    cluster.isTrue(ACCEPTS) || world.object(NAMESPACES, '', cluster.name)?.text(NAMESPACE_OWNER) === cluster.name,
};

/** An agent can set its finalizer only while it has rights on ManifestWorks, so this never gives it the first. */
const takenUp: Guard = {
  text: "it has the agent's finalizer",
  reads: ['metadata.finalizers[]'],
  holds: (work) => work.texts('metadata.finalizers[]').includes(WORK_FINALIZER),
};

const handedToAgent: Guard = {
  text: `the cluster named like its namespace is accepted, or ${takenUp.text}`,
  reads: takenUp.reads,
  holds: (work, world) =>
    takenUp.holds(work, world) || world.object(MANAGED_CLUSTERS, '', work.namespace)?.isTrue(ACCEPTS) === true,
};

const clusterIsOut: Guard = {
  text: 'the cluster named like its namespace is absent, not accepted or being deleted',
  reads: [],
  holds(work, world) {
    const cluster = world.object(MANAGED_CLUSTERS, '', work.namespace);
    return !cluster?.isTrue(ACCEPTS) || cluster.has(DELETION);
  },
};

const namedAfterAddOn: Guard = {
  text: `it is named <add-on>${ACCOUNT_SUFFIX}`,
  reads: [ACCOUNT_ADDON],
  holds: (account) => account.name === `${account.text(ACCOUNT_ADDON) ?? ''}${ACCOUNT_SUFFIX}`,
};

/** The API server sets `spec.username`, whereas anybody can set the cluster's label. */
const requester: End = {
  text: `${ACCEPTED}:<cluster of spec.username>`,
  kinds: [ACCEPTED],
  reads: ['spec.username'],
  vertices(request) {
    const user = parseAgentUser(request.text('spec.username') ?? '');
    return user ? [vertex(ACCEPTED, '', user.cluster)] : [];
  },
};

export const watched: readonly WatchedKind[] = [
  {
    resource: MANAGED_CLUSTERS,
    exposes: [ACCEPTS, DELETION],
    relations: [
      { ...relate(derived(ACCEPTED, '', '<name>'), SELF, accepted, notDeleting), field: ACCEPTS },
      relate(derived(ONCE_ACCEPTED, '', '<name>'), SELF, onceAccepted, notDeleting),
      relate(derived(LEASES.kind, '<name>', HEARTBEAT_LEASE), derived(ACCEPTED, '', '<name>')),
    ],
  },
  { resource: NAMESPACES, exposes: [NAMESPACE_OWNER], relations: [] },
  {
    resource: MANIFEST_WORKS,
    relations: [
      relate(named(WORK_LEFT, 'metadata.namespace'), SELF, takenUp, clusterIsOut),
      relate(SELF, named(MANAGED_CLUSTERS.kind, 'metadata.namespace'), handedToAgent),
    ],
  },
  { resource: MANAGED_CLUSTER_ADDONS, relations: [relate(SELF, named(ACCEPTED, 'metadata.namespace'))] },
  {
    resource: SERVICE_ACCOUNTS,
    only: { text: `named *${ACCOUNT_SUFFIX}`, matches: (name) => name.endsWith(ACCOUNT_SUFFIX) },
    relations: [
      relate(SELF, local(MANAGED_CLUSTER_ADDONS.kind, ACCOUNT_ADDON), fieldIs(FOR_TOKENS, 'true'), namedAfterAddOn),
    ],
  },
  { resource: CERTIFICATE_SIGNING_REQUESTS, relations: [relate(SELF, requester)] },
];
