import type { Fields } from '../../../policy/fields.js';
import { SEED_USER_PREFIX, tokenSecretNameFrom, type TokenSecretName } from '../names.js';
import { noHostOrMailNames, seedCommonName, seedOrganization, seedUsages, type ShapeTest } from '../seed-request.js';

export const PROJECT_SECRET_SUFFIXES = ['.ca-cluster', '.ssh-keypair', '.ssh-keypair.old', '.monitoring'];
export const PROJECT_INTERNAL_SECRET_SUFFIXES = ['.ca-client'];
export const PROJECT_CONFIG_MAP_SUFFIXES = ['.ca-cluster', '.ca-kubelet'];

export const GARDENLET_CONFIG = 'spec.config';
export const GARDENLET_TEMPLATE = `${GARDENLET_CONFIG}.seedConfig`;

export const ISSUER_NAMESPACE = 'gardener-system-shoot-issuer';
export const PROJECT_LABEL = 'metadata.labels[project.gardener.cloud/name]';

/** The name of the Secret with a Shoot's public signing keys. `namespace` is the Shoot's Namespace object. */
export function issuerSecretName(shoot: Fields, namespace: Fields | undefined): string | undefined {
  const project = namespace?.text(PROJECT_LABEL);
  return project === undefined ? undefined : `${project}--${shoot.text('metadata.uid') ?? ''}`;
}

/** This version tolerates a usage that is listed twice. */
export const clientUsages: ShapeTest = {
  reason: seedUsages.reason,
  passes: (request, usages) => seedUsages.passes(request, [...new Set(usages)]),
};

export const SEED_REQUEST_SHAPE: readonly ShapeTest[] = [
  seedOrganization,
  { ...seedCommonName, reason: `subject's common name does not start with "${SEED_USER_PREFIX}"` },
  noHostOrMailNames,
  clientUsages,
];

export const tokenSecretName: TokenSecretName = (namespace, name) =>
  tokenSecretNameFrom(namespace === '' ? name : `${namespace}--${name}`);
