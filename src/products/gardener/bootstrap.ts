import { vertex } from '../../graph/vertex.js';
import type { Fields } from '../../policy/fields.js';
import { derived, fieldIs, relate, SELF, type End, type Guard, type Relation } from '../../policy/relations.js';
import { BOOTSTRAP_ACCOUNT_PREFIX, bootstrapBindingName, TOKEN_NAMESPACE, type TokenSecretName } from './names.js';
import { SEEDS } from './resources.js';

export const CERTIFICATE_EXPIRY = 'status.clientCertificateExpirationTimestamp';
export const OPERATION = 'metadata.annotations[gardener.cloud/operation]';
export const BOOTSTRAP_MODE = 'spec.gardenlet.bootstrap';
export const MANAGED_SEED_CONFIG = 'spec.gardenlet.config';
export const MANAGED_SEED_TEMPLATE = `${MANAGED_SEED_CONFIG}.seedConfig`;

/** Whether a seed that exists needs new credentials. `deployer` is the object that deploys its gardenlet. */
export function needsRenewal(deployer: Fields, seed: Fields, isPast: (time: number) => boolean): boolean {
  const expiry = seed.time(CERTIFICATE_EXPIRY);
  return deployer.text(OPERATION) === 'renew-kubeconfig' || (expiry !== undefined && isPast(expiry));
}

const windowOpen: Guard = {
  text: 'its Seed is absent or has an expired certificate, or it is annotated renew-kubeconfig',
  reads: [OPERATION],
  holds(managedSeed, world) {
    const seed = world.object(SEEDS, '', managedSeed.name);
    return !seed || needsRenewal(managedSeed, seed, (time) => world.isPast(time));
  },
};

/** The embedded configuration at the path is a gardenlet's. Gardener's decoder assumes a type that is left out. */
export function gardenletConfigAt(path: string): Guard {
  const type = { apiVersion: 'gardenlet.config.gardener.cloud/v1alpha1', kind: 'GardenletConfiguration' };
  return {
    text: `${path} is a ${type.kind}`,
    reads: [`${path}.apiVersion`, `${path}.kind`],
    holds(object) {
      const [config] = object.records(path);
      if (!config) return false;
      const fits = Object.entries(type).every(([key, value]) => !config.has(key) || config.text(key) === value);
      if (!fits) object.warn(path, `is not a ${type.apiVersion} ${type.kind}`);
      return fits;
    },
  };
}

export function bootstrapToken(tokenSecretName: TokenSecretName): End {
  return {
    text: `Secret:${TOKEN_NAMESPACE}/bootstrap-token-<id derived from namespace and name>`,
    kinds: ['Secret'],
    reads: [],
    vertices: ({ namespace, name }) => [vertex('Secret', TOKEN_NAMESPACE, tokenSecretName(namespace, name))],
  };
}

/** What the parent seed needs in order to bootstrap a ManagedSeed's gardenlet. */
export function bootstrapRelations(tokenSecretName: TokenSecretName, ...usable: readonly Guard[]): Relation[] {
  const inMode = (mode: string, end: End): Relation => ({
    ...relate(end, SELF, fieldIs(BOOTSTRAP_MODE, mode), ...usable, windowOpen),
    field: BOOTSTRAP_MODE,
  });
  return [
    inMode('BootstrapToken', bootstrapToken(tokenSecretName)),
    inMode('ServiceAccount', derived('ServiceAccount', '<namespace>', `${BOOTSTRAP_ACCOUNT_PREFIX}<name>`)),
    inMode('ServiceAccount', derived('ClusterRoleBinding', '', bootstrapBindingName('<namespace>', '<name>'))),
  ];
}
