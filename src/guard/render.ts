import { createHash } from 'node:crypto';
import { celString } from '../kube/cel.js';
import { apiVersionOf, kindsOf, type ApiResource, type KubeObject } from '../kube/objects.js';
import { hasNameAmong, isDryRunBy, isOneOf, isOpenRequest } from './conditions.js';
import { isSubresource, type GuardPolicy, type GuardSpec } from './guard.js';
import { guardsBinding, guardsEviction, updatingSubresources } from './subresources.js';
import { supportingPolicies } from './supporting-policies.js';

const admissionKind = kindsOf('admissionregistration.k8s.io', 'v1');

export const POLICIES = admissionKind('ValidatingAdmissionPolicy', 'validatingadmissionpolicies', 'cluster');
export const BINDINGS = admissionKind(
  'ValidatingAdmissionPolicyBinding',
  'validatingadmissionpolicybindings',
  'cluster',
);

/** Its value is the name of the guard that an object belongs to. */
export const GUARD_LABEL = 'seedgate/guard';

export interface RenderedPolicy {
  readonly source: GuardPolicy;
  readonly policy: KubeObject;
  readonly binding: KubeObject;
  /** A dry run under this field manager is refused, whoever sends it, by this revision of this policy alone. */
  readonly probeManager: string;
}

/** In the order of installation. */
export function renderGuard(guard: GuardSpec): RenderedPolicy[] {
  const sources = [...guard.policies, ...supportingPolicies(guard)];
  const drafts = sources.map((source) => ({ source, spec: policySpec(guard, source) }));
  return drafts.map(({ source, spec }, index) => {
    const name = `${namePrefix(guard)}${source.name}`;
    // The last policy can always be probed. Its revision covers all the others, including those that cannot be.
    const revision = digest([name, index === drafts.length - 1 ? drafts.map((draft) => draft.spec) : spec]);
    const probeManager = `seedgate-probe-${revision}`;
    const binding = { policyName: name, validationActions: ['Deny'] };
    return {
      source,
      policy: labelled(POLICIES, guard, name, withProbe(spec, probeManager)),
      binding: labelled(BINDINGS, guard, `${name}-binding`, binding),
      probeManager,
    };
  });
}

/** A guard's name holds no dot, so no two guards share a prefix. */
export function namePrefix(guard: GuardSpec): string {
  return `${guard.name}.`;
}

interface PolicySpec {
  readonly validations: readonly object[];
  readonly [field: string]: unknown;
}

// Whatever the API server would default is spelled out, so that what it stores equals what we render.
function policySpec(guard: GuardSpec, policy: GuardPolicy): PolicySpec {
  const { namespaces, labels, names, alsoAllowed = [] } = policy;
  const inNamespaces = { key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces };
  return {
    failurePolicy: 'Fail',
    matchConstraints: {
      matchPolicy: 'Equivalent',
      namespaceSelector: namespaces ? { matchExpressions: [inNamespaces] } : {},
      objectSelector: labels ? { matchLabels: labels } : {},
      resourceRules: resourceRules(policy),
    },
    ...(names && { matchConditions: [{ name: 'names', expression: hasNameAmong(names) }] }),
    validations: [
      {
        expression: `${isOneOf([guard.user, ...alsoAllowed])} ||\n${isOpenRequest(policy)}`,
        message: policy.message ?? guard.message ?? `only ${celString(guard.user)} may make this change`,
        reason: 'Invalid',
      },
    ],
  };
}

function resourceRules(policy: GuardPolicy): object[] {
  const { group, version, resources, operations } = policy;
  // Creates and updates are matched even where they are open: probes are one or the other.
  const matched = ['CREATE', 'UPDATE', ...(operations.includes('DELETE') ? ['DELETE'] : [])];
  const plurals = resources.filter((resource) => !isSubresource(resource));
  const updating = plurals.flatMap((plural) => updatingSubresources(policy, plural));
  const creating = [
    ...(guardsEviction(policy) ? ['pods/eviction'] : []),
    ...(guardsBinding(policy) ? ['pods/binding', 'bindings'] : []),
  ];
  const isUnlisted = (resource: string): boolean => !resources.includes(resource);
  return [
    { resources: plurals, operations: matched },
    { resources: updating.filter(isUnlisted), operations: ['UPDATE'] },
    { resources: creating.filter(isUnlisted), operations: ['CREATE'] },
    { resources: resources.filter(isSubresource), operations: ['*'] },
  ]
    .filter((rule) => rule.resources.length > 0)
    .map((rule) => ({ apiGroups: [group], apiVersions: [version], ...rule, scope: '*' }));
}

// The probe's validation goes first, because the API server reports only the first that fails.
function withProbe(spec: PolicySpec, probeManager: string): PolicySpec {
  const probe = { expression: `!(${isDryRunBy(probeManager)})`, message: probeManager, reason: 'Invalid' };
  return { ...spec, validations: [probe, ...spec.validations] };
}

function labelled(resource: ApiResource, guard: GuardSpec, name: string, spec: object): KubeObject {
  const metadata = { name, labels: { [GUARD_LABEL]: guard.name } };
  return { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata, spec };
}

function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12);
}
