import { derived, local, relate, SELF, type Guard, type WatchedKind } from '../../../policy/relations.js';
import {
  bootstrapRelations,
  bootstrapToken,
  CERTIFICATE_EXPIRY,
  gardenletConfigAt,
  MANAGED_SEED_CONFIG,
  MANAGED_SEED_TEMPLATE,
  needsRenewal,
  OPERATION,
} from '../bootstrap.js';
import { seedRelations, toHostingShoot } from '../common-edges.js';
import { forReading, usedFor } from '../edge-uses.js';
import { GARDEN_NAMESPACE } from '../names.js';
import { GARDENLETS, MANAGED_SEEDS, SEEDS } from '../resources.js';
import { GARDENLET_CONFIG, GARDENLET_TEMPLATE, tokenSecretName } from './names.js';
import { credentials, resources } from './references.js';

// Seeds, and the two kinds that deploy their gardenlets.

const SELF_HOSTED_PREFIX = 'self-hosted-shoot-';
const CHART = 'spec.deployment.helm.ociRepository';

const namesakeSeed = derived('Seed', '', '<name>');

export const seeds: WatchedKind = {
  resource: SEEDS,
  exposes: [CERTIFICATE_EXPIRY],
  relations: [
    ...seedRelations,
    ...['backup', 'dns.provider', 'dns.internal', 'dns.defaults[]'].map((part) =>
      forReading(credentials(`spec.${part}.credentialsRef`)),
    ),
    forReading(resources('spec', GARDEN_NAMESPACE)),
  ],
};

const managedSeedDecodes = gardenletConfigAt(MANAGED_SEED_CONFIG);

// These two make a cycle: the parent reaches the managed Seed, and the managed seed its ManagedSeed.
export const seedToManagedSeed = relate(namesakeSeed, SELF);
export const managedSeedToSeed = relate(SELF, namesakeSeed);

export const templateCredentials = credentials(`${MANAGED_SEED_TEMPLATE}.spec.backup.credentialsRef`);
export const templateBackup = relate(templateCredentials, SELF, managedSeedDecodes);

export const managedSeeds: WatchedKind = {
  resource: MANAGED_SEEDS,
  required: ['spec.shoot.name'],
  relations: [
    toHostingShoot,
    seedToManagedSeed,
    managedSeedToSeed,
    templateBackup,
    usedFor(
      'read',
      relate(resources(`${MANAGED_SEED_TEMPLATE}.spec`, GARDEN_NAMESPACE), namesakeSeed, managedSeedDecodes),
    ),
    ...bootstrapRelations(tokenSecretName, managedSeedDecodes),
  ],
};

const isForSeed: Guard = {
  text: `its name does not start with ${SELF_HOSTED_PREFIX}`,
  reads: [],
  holds: ({ name }) => !name.startsWith(SELF_HOSTED_PREFIX),
};

/** Unlike a ManagedSeed's window, this one is closed while the Seed is absent. */
const renewalDue: Guard = {
  text: 'its Seed exists, and has an expired certificate or it is annotated renew-kubeconfig',
  reads: [OPERATION],
  holds(gardenlet, world) {
    const seed = world.object(SEEDS, '', gardenlet.name);
    return seed !== undefined && needsRenewal(gardenlet, seed, (time) => world.isPast(time));
  },
};

const gardenletUsable = [isForSeed, gardenletConfigAt(GARDENLET_CONFIG)];

export const gardenlets: WatchedKind = {
  resource: GARDENLETS,
  updateOperation: 'Create',
  relations: [
    relate(SELF, namesakeSeed, isForSeed),
    forReading(credentials(`${GARDENLET_TEMPLATE}.spec.backup.credentialsRef`), ...gardenletUsable),
    forReading(local('Secret', `${CHART}.caBundleSecretRef.name`), ...gardenletUsable),
    forReading(local('Secret', `${CHART}.pullSecretRef.name`), ...gardenletUsable),
    relate(bootstrapToken(tokenSecretName), SELF, ...gardenletUsable, renewalDue),
  ],
};
