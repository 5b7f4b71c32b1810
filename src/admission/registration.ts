import { celString } from '../kube/cel.js';
import { qualifiedResource, type ApiResource, type KubeObject } from '../kube/objects.js';
import { CLUSTER_ROLES } from '../kube/resources.js';
import type { HardeningMode, Identity } from '../policy/profile.js';
import { CONFINE_WRITES } from './confine-writes.js';
import { QUARANTINE_WEBHOOK } from './quarantine.js';
import { OPERATIONS, type AdmissionRule, type AdmissionWebhook, type Operation } from './rules.js';

export const WEBHOOK_CONFIGURATIONS: ApiResource = {
  group: 'admissionregistration.k8s.io',
  version: 'v1',
  kind: 'ValidatingWebhookConfiguration',
  plural: 'validatingwebhookconfigurations',
  namespaced: false,
};

export interface RegisteredRule {
  readonly apiGroups: readonly string[];
  readonly apiVersions: readonly string[];
  readonly resources: readonly string[];
  readonly operations: readonly Operation[];
}

/** Hardening rules are registered in every mode, so that `audit` sees their requests and a switch changes nothing here. */
export function registeredRules(rules: readonly AdmissionRule[]): RegisteredRule[] {
  const registered = new Map<string, RegisteredRule>();
  for (const { resource, subresources = [''], operations } of rules) {
    for (const subresource of subresources) {
      const name = subresource === '' ? resource.plural : `${resource.plural}/${subresource}`;
      const key = qualifiedResource(name, resource.group);
      registered.set(key, {
        apiGroups: [resource.group],
        apiVersions: [resource.version],
        resources: [name],
        operations: [...new Set([...(registered.get(key)?.operations ?? []), ...operations])].sort(),
      });
    }
  }
  return [...registered.values()];
}

/** What the registration depends on, beside the profile. */
export interface RegistrationSettings {
  readonly confineWrites?: HardeningMode | undefined;
  /** The hub's minor version, such as 25. Undefined stands for a current one. */
  readonly kubernetesVersion?: number | undefined;
}

export function hasMatchConditions({ kubernetesVersion = Infinity }: RegistrationSettings): boolean {
  return kubernetesVersion >= 28;
}

/** Where the manifests put seedgate. */
export const OWN_NAMESPACE = 'seedgate';

/** The name of a match condition, by which seedgate's webhooks can be told from a product's namesakes. */
export const AGENTS_ONLY = 'agents-only';

export const EVERY_WRITE = { apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: OPERATIONS };
// The wait must end well before a caller gives up, as a leader election does after 5 s.
const FAIL_OPEN = { failurePolicy: 'Ignore', timeoutSeconds: 3 };
const NO_REVIEWS = {
  name: 'no-reviews',
  expression: `!(request.resource.group in ${JSON.stringify(CONFINE_WRITES.exemptGroups)})`,
};

/** `clientConfigFor` says how the API server reaches a path: by `url` or `service`, with a `caBundle`. */
export function webhookConfiguration(
  name: string,
  profile: { readonly admission: readonly AdmissionWebhook[]; readonly identity: Identity },
  clientConfigFor: (path: string) => object,
  settings: RegistrationSettings = {},
): KubeObject {
  const entry = (webhook: Pick<AdmissionWebhook, 'name' | 'path'>, own: object): object =>
    entryOf(webhook.name, clientConfigFor(webhook.path), own);
  const agentsOnly = agentsOnlyCondition(profile.identity);
  const canMatch = hasMatchConditions(settings);
  const webhooks = profile.admission.flatMap((webhook) => {
    const rules = registeredRules(webhook.rules);
    if (webhook.callers === 'everyone') return [entry(webhook, { rules })];
    if (canMatch) return [entry(webhook, { matchConditions: [agentsOnly], rules })];
    return entriesForEverybody(webhook).map((own) => entry(webhook, own));
  });

  const { confineWrites = 'off' } = settings;
  if (confineWrites !== 'off') {
    const conditions = canMatch && { matchConditions: [agentsOnly, NO_REVIEWS] };
    const failsClosed = canMatch && confineWrites === 'enforce';
    webhooks.push(entry(CONFINE_WRITES, { ...(!failsClosed && FAIL_OPEN), ...conditions, rules: [EVERY_WRITE] }));
  }
  if (canMatch) {
    // So that an agent whom RBAC lets write ClusterRoles cannot touch a quarantine.
    const rules = [{ ...EVERY_WRITE, apiGroups: [CLUSTER_ROLES.group], resources: [CLUSTER_ROLES.plural] }];
    webhooks.push(entry(QUARANTINE_WEBHOOK.webhook, { matchConditions: [agentsOnly], rules }));
  }
  return configurationOf(name, webhooks);
}

/** Sends seedgate every write of one cluster's callers, and nobody else's. It needs match conditions. */
export function quarantineConfiguration(
  name: string,
  identity: Identity,
  agent: string,
  clientConfig: object,
): KubeObject {
  const fits = `.exists(text, text.matches(${celString(identity.patternOf(agent))}))`;
  const [user, extra] = ['request.userInfo', 'request.userInfo.extra'];
  const expression =
    `has(${user}.groups) && ([${user}.username]${fits} || ${user}.groups${fits}) || ` +
    `has(${extra}) && ${extra}.exists(key, ${extra}[key]${fits})`;
  const matchConditions = [agentsOnlyCondition(identity), NO_REVIEWS, { name: 'this-cluster', expression }];
  const entry = entryOf(QUARANTINE_WEBHOOK.webhook.name, clientConfig, { matchConditions, rules: [EVERY_WRITE] });
  return configurationOf(name, [entry]);
}

function configurationOf(name: string, webhooks: readonly object[]): KubeObject {
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: WEBHOOK_CONFIGURATIONS.kind,
    metadata: { name },
    webhooks,
  };
}

function entryOf(name: string, clientConfig: object, own: object): object {
  return {
    name,
    clientConfig,
    admissionReviewVersions: ['v1', 'v1beta1'],
    failurePolicy: 'Fail',
    matchPolicy: 'Equivalent',
    sideEffects: 'None',
    timeoutSeconds: 10,
    ...own,
  };
}

/** Keeps everybody else's writes, Secrets among them, away from seedgate and independent of it. */
function agentsOnlyCondition(identity: Identity): object {
  const isAgent = identity.matchExpression('request.userInfo.groups', 'request.userInfo.username');
  return { name: AGENTS_ONLY, expression: `has(request.userInfo.groups) && (${isAgent})` };
}

/**
 * Without match conditions everybody's writes come to seedgate. So only what the product's own webhook takes fails
 * closed, and nothing in the namespace where seedgate is repaired.
 */
function entriesForEverybody(webhook: AdmissionWebhook): object[] {
  const { name, rules } = webhook;
  const ordinary = ordinaryRules(webhook);
  const hardeningOnly = registeredRules(rules).flatMap((rule) => {
    const taken = ordinary.find((one) => keyOf(one) === keyOf(rule))?.operations ?? [];
    const operations = rule.operations.filter((operation) => !taken.includes(operation));
    return operations.length > 0 ? [{ ...rule, operations }] : [];
  });
  const namespaced = ordinary.map((rule) => ({ ...rule, scope: 'Namespaced' }));
  return [
    { namespaceSelector: ownNamespaceSelector('NotIn'), rules: ordinary },
    { name: `own-namespace.${name}`, ...FAIL_OPEN, namespaceSelector: ownNamespaceSelector('In'), rules: namespaced },
    { name: `hardening.${name}`, ...FAIL_OPEN, rules: hardeningOnly },
  ].filter((entry) => entry.rules.length > 0);
}

export function ordinaryRules({ rules }: AdmissionWebhook): RegisteredRule[] {
  return registeredRules(rules.filter(({ hardening }) => hardening === undefined));
}

export function ownNamespaceSelector(operator: string): object {
  return { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator, values: [OWN_NAMESPACE] }] };
}

function keyOf({ apiGroups, resources }: RegisteredRule): string {
  return qualifiedResource(resources.join(), apiGroups.join());
}
