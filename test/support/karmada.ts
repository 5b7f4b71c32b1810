import { kindsOf } from '../../src/kube/objects.js';
import { signingRequest } from './scripted-agent.js';

const karmada = (area: string) => kindsOf(`${area}.karmada.io`, 'v1alpha1');

export const WORKS = karmada('work')('Work', 'works', 'namespaced');
export const INTERPRETER_CUSTOMIZATIONS = karmada('config')(
  'ResourceInterpreterCustomization',
  'resourceinterpretercustomizations',
  'cluster',
);
export const INTERPRETER_WEBHOOKS = karmada('config')(
  'ResourceInterpreterWebhookConfiguration',
  'resourceinterpreterwebhookconfigurations',
  'cluster',
);
export const SERVICES = kindsOf('', 'v1')('Service', 'services', 'namespaced');

// Small Karmada objects. Names are spelled out, so that a slip in the profile's own shows.

export const cluster = (name: string, spec = {}, metadata = {}) => ({
  apiVersion: 'cluster.karmada.io/v1alpha1',
  kind: 'Cluster',
  metadata: { name, ...metadata },
  spec: { syncMode: 'Pull', id: `id-of-${name}`, ...spec },
});

/** It has one manifest for each namespace. An undefined one is cluster-scoped. */
export const work = (clusterName: string, name: string, namespaces: (string | undefined)[] = []) => ({
  apiVersion: 'work.karmada.io/v1alpha1',
  kind: 'Work',
  metadata: { namespace: `karmada-es-${clusterName}`, name },
  spec: { workload: { manifests: namespaces.map((namespace) => ({ metadata: { name, namespace } })) } },
});

export const rotationRequest = (clusterName: string, changes = {}) =>
  signingRequest({
    commonName: `system:karmada:agent:${clusterName}`,
    organizations: ['system:karmada:agents'],
    ...changes,
  });
