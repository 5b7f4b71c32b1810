import { apiVersionOf, qualifiedResource, type KubeObject } from '../kube/objects.js';
import { CLUSTER_ROLE_BINDINGS } from '../kube/resources.js';
import { isBuiltInGroup, isSubresource, type GuardPolicy, type GuardSpec } from './guard.js';

const DEFINITIONS = 'definitions';
const USER_BINDING = 'user-access';
export const SUPPORTING_POLICY_NAMES = [DEFINITIONS, USER_BINDING];

/** Policies that protect the guarded CRDs and the designated user's binding. The latter always comes last. */
export function supportingPolicies(guard: GuardSpec): GuardPolicy[] {
  return [...definitionsPolicy(guard), userBindingPolicy(guard)];
}

/** What gives the designated user its rights. */
export function userBinding({ user, identity }: GuardSpec): KubeObject {
  const { group: apiGroup, kind } = CLUSTER_ROLE_BINDINGS;
  return {
    apiVersion: apiVersionOf(CLUSTER_ROLE_BINDINGS),
    kind,
    metadata: { name: identity.binding },
    roleRef: { apiGroup, kind: 'ClusterRole', name: identity.clusterRole },
    subjects: [{ apiGroup, kind: 'User', name: user }],
  };
}

// Deleting a CRD deletes its objects without asking admission. Updates stay open, as upgrades need them.
function definitionsPolicy(guard: GuardSpec): GuardPolicy[] {
  const names = guard.policies
    .filter(({ group, operations }) => operations.includes('DELETE') && !isBuiltInGroup(group))
    .flatMap(({ group, resources }) =>
      resources.filter((resource) => !isSubresource(resource)).map((plural) => qualifiedResource(plural, group)),
    );
  if (names.length === 0) return [];
  return [
    {
      name: DEFINITIONS,
      group: 'apiextensions.k8s.io',
      version: 'v1',
      resources: ['customresourcedefinitions'],
      operations: ['DELETE'],
      names: [...new Set(names)],
      message: 'deleting this definition would delete guarded objects',
      origin: guard.name,
    },
  ];
}

// Creation stays open, since somebody else has to give the designated user its first rights.
function userBindingPolicy(guard: GuardSpec): GuardPolicy {
  const { group, version, plural } = CLUSTER_ROLE_BINDINGS;
  return {
    name: USER_BINDING,
    group,
    version,
    resources: [plural],
    operations: ['UPDATE', 'DELETE'],
    names: [guard.identity.binding],
    message: "the guard's designated user depends on this binding",
    sample: userBinding(guard),
    origin: guard.name,
  };
}
