import { qualifiedResource, type ApiResource, type KubeObject } from '../kube/objects.js';
import type { Identity } from '../policy/profile.js';
import type { AdmissionRule, AdmissionWebhook, Operation } from './rules.js';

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

/** `clientConfigFor` says how the API server reaches a path: by `url` or `service`, with a `caBundle`. */
export function webhookConfiguration(
  name: string,
  profile: { readonly admission: readonly AdmissionWebhook[]; readonly identity: Identity },
  clientConfigFor: (path: string) => object,
): KubeObject {
  const agentsOnly = {
    name: 'agents-only',
    expression: `has(request.userInfo.groups) && (${profile.identity.matchExpression('request.userInfo.groups', 'request.userInfo.username')})`,
  };
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: WEBHOOK_CONFIGURATIONS.kind,
    metadata: { name },
    webhooks: profile.admission.map((webhook) => ({
      name: webhook.name,
      clientConfig: clientConfigFor(webhook.path),
      admissionReviewVersions: ['v1', 'v1beta1'],
      failurePolicy: 'Fail',
      matchPolicy: 'Equivalent',
      sideEffects: 'None',
      timeoutSeconds: 10,
      // Keeps everybody else's writes, Secrets among them, away from seedgate and independent of it.
      ...(webhook.callers === 'agents' && { matchConditions: [agentsOnly] }),
      rules: registeredRules(webhook.rules),
    })),
  };
}
