import { kindsOf, type ApiResource } from '../../kube/objects.js';

function ocm(area: string, version: string, kind: string, scope: 'namespaced' | 'cluster'): ApiResource {
  return kindsOf(`${area}.open-cluster-management.io`, version)(kind, `${kind.toLowerCase()}s`, scope);
}

export const MANAGED_CLUSTERS = ocm('cluster', 'v1', 'ManagedCluster', 'cluster');
export const MANAGED_CLUSTER_SETS = ocm('cluster', 'v1beta2', 'ManagedClusterSet', 'cluster');
export const PLACEMENTS = ocm('cluster', 'v1beta1', 'Placement', 'namespaced');
export const MANAGED_CLUSTER_ADDONS = ocm('addon', 'v1alpha1', 'ManagedClusterAddOn', 'namespaced');
export const MANIFEST_WORKS = ocm('work', 'v1', 'ManifestWork', 'namespaced');
/** Nothing is served in this group. It exists only in reviews, of the subresources `accept` and `clientcertificates`. */
export const CLUSTER_REGISTRATIONS = ocm('register', 'v1', 'ManagedCluster', 'cluster');
