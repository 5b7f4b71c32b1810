import { allOf, anyOf, celField, celList, celString } from '../kube/cel.js';
import { isSubresource, type FieldPath, type GuardPolicy } from './guard.js';
import { guardsBinding, guardsCoreResource, guardsEviction } from './subresources.js';

// The CEL that decides a request.

// The controller manager goes by its own name unless it runs with --use-service-account-credentials.
const CONTROLLER_MANAGER = 'system:kube-controller-manager';
const GARBAGE_COLLECTOR = ['system:serviceaccount:kube-system:generic-garbage-collector', CONTROLLER_MANAGER];
const NAMESPACE_CONTROLLER = ['system:serviceaccount:kube-system:namespace-controller', CONTROLLER_MANAGER];
const SCHEDULER = ['system:kube-scheduler'];

const OWNER_REFERENCES = ['metadata', 'ownerReferences'];
const OPEN_BY_DEFAULT = celList(['metadata', 'status']);
const CONTENT_UNCHANGED = ['object', 'oldObject'].map(
  (side) => `dyn(${side}).all(key, key in ${OPEN_BY_DEFAULT} || dyn(object)[?key] == dyn(oldObject)[?key])`,
);

export function isOneOf(users: readonly string[]): string {
  return `request.userInfo.username in ${celList(users)}`;
}

/** Used instead of a rule's `resourceNames`, which a deletecollection would evade, as that request has no name. */
export function hasNameAmong(names: readonly string[]): string {
  return `(oldObject == null ? request.?name.orValue("") : oldObject.metadata.name) in ${celList(names)}`;
}

export function isDryRunBy(fieldManager: string): string {
  return `request.dryRun && ${celField('request.options', ['fieldManager'])}.orValue("") == ${celString(fieldManager)}`;
}

/** An expression that is true of the requests that anybody may make. */
export function isOpenRequest(policy: GuardPolicy): string {
  const during = (operation: string, conditions: readonly string[] = []): string =>
    allOf([`request.operation == "${operation}"`, ...conditions]);
  const open = [during('UPDATE', unchanged(policy))];
  const isBinding = 'request.kind.kind == "Binding"';
  if (!policy.operations.includes('CREATE')) {
    open.push(during('CREATE', guardsBinding(policy) ? [`!(${isBinding})`] : []));
  }
  // The scheduler and the namespace controller are let through, or pods and namespaces would be stuck for ever.
  if (guardsBinding(policy)) open.push(during('CREATE', [isOneOf(SCHEDULER), isBinding]));
  if (guardsCoreResource(policy, 'namespaces')) {
    open.push(during('UPDATE', [isOneOf(NAMESPACE_CONTROLLER), 'request.?subResource.orValue("") == "finalize"']));
  }
  if (policy.operations.includes('DELETE')) {
    // The namespace controller and the garbage collector may delete, or a namespace or an owner could never go.
    open.push(
      during('DELETE', [isOneOf(NAMESPACE_CONTROLLER), 'has(oldObject.metadata.namespace)']),
      during('DELETE', [isOneOf(GARBAGE_COLLECTOR), 'has(oldObject.metadata.ownerReferences)']),
    );
  }
  const subresources = [
    ...policy.resources.filter(isSubresource),
    ...(guardsEviction(policy) ? ['pods/eviction'] : []),
  ];
  if (subresources.length === 0) return anyOf(open);
  const isListed = `request.resource.resource + "/" + request.?subResource.orValue("") in ${celList(subresources)}`;
  return allOf([`!(${isListed})`, `(${anyOf(open)})`]);
}

function unchanged({ operations, fields, labels = {} }: GuardPolicy): string[] {
  const paths = [
    ...(fields ?? []),
    // Otherwise anybody could move an object out of the guard, or into it, by changing a label.
    ...Object.keys(labels).map((key) => ['metadata', 'labels', key]),
    // Otherwise anybody could have the garbage collector delete the object, by naming a missing owner.
    ...(operations.includes('DELETE') ? [OWNER_REFERENCES] : []),
  ];
  const conditions = paths.map((path) => {
    const isSame = `${celField('object', path)} == ${celField('oldObject', path)}`;
    return isCollectorsField(path) ? `(${isSame} || ${isOneOf(GARBAGE_COLLECTOR)})` : isSame;
  });
  return [...(operations.includes('UPDATE') && !fields ? CONTENT_UNCHANGED : []), ...new Set(conditions)];
}

/** The garbage collector edits these to orphan an object, and to finish a foreground deletion. */
function isCollectorsField([top, key]: FieldPath): boolean {
  return top === 'metadata' && (key === 'ownerReferences' || key === 'finalizers');
}
