import { isBuiltInGroup, type GuardPolicy } from './guard.js';

// The ways to change or delete an object other than by a request for the object itself.

/** The subresources other than `status` that update an object. Each takes the whole object, or a Scale. */
const UPDATED_THROUGH = new Map([
  ['/namespaces', ['finalize']],
  ['/pods', ['ephemeralcontainers', 'resize']],
  ['/replicationcontrollers', ['scale']],
  ['apps/deployments', ['scale']],
  ['apps/replicasets', ['scale']],
  ['apps/statefulsets', ['scale']],
  ['certificates.k8s.io/certificatesigningrequests', ['approval']],
]);

/** The subresources whose updates are guarded too. Even `status` can change the metadata of a built-in kind. */
export function updatingSubresources({ group }: GuardPolicy, plural: string): string[] {
  // An aggregated API server may have any subresource.
  const names = isBuiltInGroup(group) ? ['status', ...(UPDATED_THROUGH.get(`${group}/${plural}`) ?? [])] : ['*'];
  return names.map((name) => `${plural}/${name}`);
}

export function guardsCoreResource({ group, resources }: GuardPolicy, plural: string): boolean {
  return group === '' && resources.includes(plural);
}

/** An eviction deletes a pod without asking admission about the deletion. */
export function guardsEviction(policy: GuardPolicy): boolean {
  return guardsCoreResource(policy, 'pods') && policy.operations.includes('DELETE');
}

/** A Binding sets a pod's node, and adds its own annotations and labels to the pod. */
export function guardsBinding(policy: GuardPolicy): boolean {
  if (!guardsCoreResource(policy, 'pods') || !policy.operations.includes('UPDATE')) return false;
  const changed = ['spec.nodeName', 'metadata.annotations', 'metadata.labels'];
  return policy.fields?.some(([top, key = 'nodeName']) => changed.includes(`${top ?? ''}.${key}`)) ?? true;
}
