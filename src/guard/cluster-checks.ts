import type { Discovery, ServedResource } from '../kube/client/discovery.js';
import {
  describeResource,
  isBuiltInGroup,
  isSubresource,
  splitResource,
  type GuardPolicy,
  type GuardSpec,
} from './guard.js';
import { guardsBinding, guardsEviction } from './subresources.js';

type Served = readonly ServedResource[];

/** Throws if a policy names something that this cluster can never match. Returns warnings. */
export async function checkAgainstCluster(guard: GuardSpec, discovery: Discovery): Promise<string[]> {
  const errors: string[] = [];
  const warnings: string[] = [];
  for (const policy of guard.policies) {
    const located = (message: string): string => `${policy.origin}: policy ${policy.name}: ${message}`;
    const served = await discovery.resources(policy);
    for await (const message of errorsIn(policy, served, discovery)) errors.push(located(message));
    for (const name of policy.resources.filter((resource) => served.some((one) => one.name === resource))) {
      warnings.push(...[...openSubresources(policy, name, served)].map(located));
    }
  }
  if (errors.length > 0) throw new Error(errors.join('\n'));
  return warnings;
}

async function* errorsIn(policy: GuardPolicy, served: Served, discovery: Discovery): AsyncGenerator<string> {
  for (const resource of policy.resources) {
    const found = served.find(({ name }) => name === resource);
    if (!found) yield* unservedErrors(policy, resource, served, discovery);
    else if (policy.namespaces && !found.namespaced) {
      yield `${describeResource(policy, resource)} is not namespaced, so namespaces cannot select it`;
    }
  }
  yield* fieldErrors(policy, served, discovery);
}

// A kind that is just not installed yet is no error, because the policy takes effect once it is.
async function* unservedErrors(
  policy: GuardPolicy,
  resource: string,
  served: Served,
  discovery: Discovery,
): AsyncGenerator<string> {
  const described = describeResource(policy, resource);
  const { plural } = splitResource(resource);
  const meant = served.find(({ aliases }) => aliases.includes(plural));
  const versions = await discovery.versionsServing(policy.group, resource);
  if (served.some(({ name }) => name === plural)) yield `there is no subresource ${described}`;
  else if (meant) yield `write ${meant.name} in place of ${plural}`;
  else if (versions.length > 0) yield `${described} is served as ${versions.join(', ')}, not ${policy.version}`;
  // Without a dot in its name, a group cannot be added to by CRDs.
  else if (!policy.group.includes('.')) yield `there is no resource ${described}`;
}

function* openSubresources(policy: GuardPolicy, name: string, served: Served): Generator<string> {
  const isUnlisted = (subresource: string): boolean =>
    served.some((entry) => entry.name === `${name}/${subresource}`) &&
    !policy.resources.includes(`${name}/${subresource}`);
  const inSpec = policy.operations.includes('UPDATE')
    ? (policy.fields ?? [['spec']]).filter(([top]) => top === 'spec')
    : [];
  const guardsReplicas = inSpec.some(([, key = 'replicas']) => key === 'replicas');
  // A CRD may keep its replicas in any field of its spec.
  const mayGuardReplicas = guardsReplicas || (inSpec.length > 0 && !isBuiltInGroup(policy.group));
  if (policy.labels) {
    const ways = { scale: mayGuardReplicas, eviction: guardsEviction(policy), binding: guardsBinding(policy) };
    for (const [subresource] of Object.entries(ways).filter(([way, matters]) => matters && isUnlisted(way))) {
      yield `${name}/${subresource} stays open to anybody, as requests for it carry no labels; select by names`;
    }
  } else if (mayGuardReplicas && !guardsReplicas && isUnlisted('scale')) {
    yield `${name}/scale is not listed, so anybody can change the field that holds the replicas`;
  }
}

/** Each field of a policy must exist in one of its kinds, and each kind must have one of the fields. */
async function* fieldErrors(policy: GuardPolicy, served: Served, discovery: Discovery): AsyncGenerator<string> {
  const { fields = [] } = policy;
  const unmatched = new Set(fields);
  const bare: string[] = [];
  for (const resource of policy.resources.filter((name) => !isSubresource(name))) {
    const kind = served.find(({ name }) => name === resource)?.kind;
    let hasAny = fields.length === 0;
    for (const path of fields) {
      if (kind !== undefined && !(await discovery.mayHaveField(policy, kind, path))) continue;
      unmatched.delete(path);
      hasAny = true;
    }
    if (!hasAny) bare.push(resource);
  }
  for (const path of unmatched) {
    const hint = path.length > 2 ? '; a path cannot enter a list, and a key that holds dots needs the list form' : '';
    yield `none of its resources has the field ${JSON.stringify(path)}${hint}`;
  }
  if (unmatched.size === 0 && bare.length > 0) yield `none of its fields exists in ${bare.join(', ')}`;
}
