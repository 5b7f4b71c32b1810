import { isBuiltInGroup, type Policy } from './guard.js';

// The ways to change or delete an object other than by a request for the object itself.

/** Besides `status`. Each takes the whole object, or a Scale, whose `spec.replicas` is the object's. */
const UPDATED_THROUGH = new Map([
  ['/namespaces', ['finalize']],
  ['/pods', ['ephemeralcontainers', 'resize']],
  ['/replicationcontrollers', ['scale']],
  ['apps/deployments', ['scale']],
  ['apps/replicasets', ['scale']],
  ['apps/statefulsets', ['scale']],
  ['certificates.k8s.io/certificatesigningrequests', ['approval']],
]);

/** An update of these is judged like one of the object. Built-in kinds take metadata along with their status. */
export function updatingSubresources({ group }: Policy, plural: string): string[] {
  // An aggregated API server may have any subresource.
  const names = isBuiltInGroup(group) ? ['status', ...(UPDATED_THROUGH.get(`${group}/${plural}`) ?? [])] : ['*'];
  return names.map((name) => `${plural}/${name}`);
}

export function guardsCoreResource({ group, resources }: Policy, plural: string): boolean {
  return group === '' && resources.includes(plural);
}

/** An eviction deletes a pod without asking admission about the deletion. */
export function guardsEviction(policy: Policy): boolean {
  return guardsCoreResource(policy, 'pods') && policy.operations.includes('DELETE');
}

/** A Binding sets a pod's node, and adds its own annotations and labels to the pod. */
export function guardsBinding(policy: Policy): boolean {
  if (!guardsCoreResource(policy, 'pods') || !policy.operations.includes('UPDATE')) return false;
  const changed = ['spec.nodeName', 'metadata.annotations', 'metadata.labels'];
  return policy.fields?.some(([top, key = 'nodeName']) => changed.includes(`${top ?? ''}.${key}`)) ?? true;
}
