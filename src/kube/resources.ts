import { kindsOf } from './objects.js';

// Kubernetes' own kinds that several parts of seedgate use.

const core = kindsOf('', 'v1');
const certificates = kindsOf('certificates.k8s.io', 'v1');
const rbac = kindsOf('rbac.authorization.k8s.io', 'v1');

export const CERTIFICATE_SIGNING_REQUESTS = certificates(
  'CertificateSigningRequest',
  'certificatesigningrequests',
  'cluster',
);
export const CLUSTER_ROLE_BINDINGS = rbac('ClusterRoleBinding', 'clusterrolebindings', 'cluster');
export const CLUSTER_ROLES = rbac('ClusterRole', 'clusterroles', 'cluster');
export const CONFIG_MAPS = core('ConfigMap', 'configmaps', 'namespaced');
export const CORE_EVENTS = core('Event', 'events', 'namespaced');
export const EVENTS = kindsOf('events.k8s.io', 'v1')('Event', 'events', 'namespaced');
export const LEASES = kindsOf('coordination.k8s.io', 'v1')('Lease', 'leases', 'namespaced');
export const NAMESPACES = core('Namespace', 'namespaces', 'cluster');
export const ROLE_BINDINGS = rbac('RoleBinding', 'rolebindings', 'namespaced');
export const ROLES = rbac('Role', 'roles', 'namespaced');
export const SECRETS = core('Secret', 'secrets', 'namespaced');
export const SERVICE_ACCOUNTS = core('ServiceAccount', 'serviceaccounts', 'namespaced');
