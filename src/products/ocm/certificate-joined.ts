import type { ListCache } from '../../certificates/approver/list-cache.js';
import { progressOf } from '../../certificates/signing-requests.js';
import { Fields } from '../../core/populator/fields.js';
import type { ListingApiReader } from '../../kube/client/api-reader.js';
import type { KubeObject } from '../../kube/objects.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../kube/resources.js';
import { CLUSTER_NAME_LABEL } from './names.js';
import { MANAGED_CLUSTERS } from './resources.js';

// Kubernetes keeps an issued request for an hour. The rest is room for clocks that differ.
const REQUESTS_KEPT_MINUTES = 50;

/**
 * Returns a reason to assume that the cluster has an agent already, or undefined if there is none. That the
 * ManagedCluster exists or is accepted is no such reason: an agent creates it before it has a certificate, and the hub
 * may accept it at once. A condition that an agent reported is one. An agent that has reported nothing may still hold a
 * certificate, so approved requests count too.
 */
export async function signOfJoining(
  name: string,
  hub: ListingApiReader,
  listCache: ListCache,
): Promise<string | undefined> {
  const cluster = new Fields(await hub.get(MANAGED_CLUSTERS, { name }));
  if (cluster.records('status.conditions[]').some(isFromAnAgent)) return 'has joined already';
  if (!cluster.isTrue('spec.hubAcceptsClient')) return undefined;

  const createdAt = cluster.time('metadata.creationTimestamp') ?? 0;
  if (Date.now() - createdAt >= REQUESTS_KEPT_MINUTES * 60_000) {
    return `is accepted and over ${REQUESTS_KEPT_MINUTES} minutes old, so it may have a certificate whose request is gone`;
  }
  const granted = await listCache.find(hub, {
    resources: [CERTIFICATE_SIGNING_REQUESTS],
    labelSelector: `${CLUSTER_NAME_LABEL}=${name}`,
    // An earlier approval was for a cluster of this name that has been deleted.
    matches: (request) =>
      ['approved', 'issued'].includes(progressOf(request).phase) && approvedAt(request) >= createdAt,
    since: performance.now(),
  });
  return granted && `is accepted, and the request ${granted.metadata.name} was approved for it`;
}

function approvedAt(request: KubeObject): number {
  const approval = new Fields(request).records('status.conditions[]').find((one) => one.text('type') === 'Approved');
  return approval?.time('lastUpdateTime') ?? Infinity;
}

function isFromAnAgent(condition: Fields): boolean {
  const type = condition.text('type');
  return (
    type === 'ClusterCertificateRotated' || (type === 'ManagedClusterJoined' && condition.text('status') === 'True')
  );
}
