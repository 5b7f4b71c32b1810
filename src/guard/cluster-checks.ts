import type { Discovery, ServedResource } from '../kube/client/discovery.js';
import {
  describeResource,
  isBuiltInGroup,
  isSubresource,
  splitResource,
  type GuardSpec,
  type Policy,
} from './guard.js';
import { guardsBinding, guardsEviction } from './subresources.js';

interface Finding {
  readonly isError: boolean;
  readonly message: string;
}

const error = (message: string): Finding => ({ isError: true, message });
const warning = (message: string): Finding => ({ isError: false, message });

/** Throws if a policy names something that this cluster can never match. Returns warnings. */
export async function checkAgainstCluster(guard: GuardSpec, discovery: Discovery): Promise<string[]> {
  const errors: string[] = [];
  const warnings: string[] = [];
  for (const policy of guard.policies) {
    for await (const { isError, message } of findings(policy, discovery)) {
      (isError ? errors : warnings).push(`${policy.origin}: policy ${policy.name}: ${message}`);
    }
  }
  if (errors.length > 0) throw new Error(errors.join('\n'));
  return warnings;
}

async function* findings(policy: Policy, discovery: Discovery): AsyncGenerator<Finding> {
  const served = await discovery.resources(policy);
  for (const resource of policy.resources) {
    const entry = served.find(({ name }) => name === resource);
    if (entry) yield* presenceFindings(policy, entry, served);
    else yield* absenceFindings(policy, resource, served, discovery);
  }
  yield* fieldFindings(policy, served, discovery);
}

// A kind that is merely not installed is no finding: the policy takes effect when it comes.
async function* absenceFindings(
  policy: Policy,
  resource: string,
  served: readonly ServedResource[],
  discovery: Discovery,
): AsyncGenerator<Finding> {
  const described = describeResource(policy, resource);
  const { plural } = splitResource(resource);
  const meant = served.find(({ aliases }) => aliases.includes(plural));
  const versions = await discovery.versionsServing(policy.group, resource);
  if (served.some(({ name }) => name === plural)) yield error(`there is no subresource ${described}`);
  else if (meant) yield error(`write ${meant.name} in place of ${plural}`);
  else if (versions.length > 0) yield error(`${described} is served as ${versions.join(', ')}, not ${policy.version}`);
  // Without a dot in its name, a group cannot be added to by CRDs.
  else if (!policy.group.includes('.')) yield error(`there is no resource ${described}`);
}

function* presenceFindings(
  policy: Policy,
  { name, namespaced }: ServedResource,
  served: readonly ServedResource[],
): Generator<Finding> {
  const described = describeResource(policy, name);
  if (policy.namespaces && !namespaced) yield error(`${described} is not namespaced, so namespaces cannot select it`);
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
      yield warning(
        `${name}/${subresource} stays open to anybody, as requests for it carry no labels; select by names`,
      );
    }
  } else if (mayGuardReplicas && !guardsReplicas && isUnlisted('scale')) {
    yield warning(`${name}/scale is not listed, so anybody can change the field that holds the replicas`);
  }
}

/** Kinds that share a policy need not share their fields, but each field needs a kind, and each kind a field. */
async function* fieldFindings(
  policy: Policy,
  served: readonly ServedResource[],
  discovery: Discovery,
): AsyncGenerator<Finding> {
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
    yield error(`none of its resources has the field ${JSON.stringify(path)}${hint}`);
  }
  if (unmatched.size === 0 && bare.length > 0) yield error(`none of its fields exists in ${bare.join(', ')}`);
}
