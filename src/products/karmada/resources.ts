import { kindsOf } from '../../kube/objects.js';

const karmada = (area: string): ReturnType<typeof kindsOf> => kindsOf(`${area}.karmada.io`, 'v1alpha1');

export const CLUSTERS = karmada('cluster')('Cluster', 'clusters', 'cluster');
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
