import { vertex } from '../../graph/vertex.js';
import { SERVICE_ACCOUNTS } from '../../kube/resources.js';
import {
  derived,
  local,
  named,
  referenced,
  relate,
  SELF,
  type End,
  type Relation,
  type WatchedKind,
} from '../../policy/relations.js';
import { forReading } from './edge-uses.js';
import { OWNER_PATHS, owningShoot, SEED_LEASE_NAMESPACE, seedNamespace } from './names.js';
import { BACKUP_ENTRIES, BASTIONS, PROJECTS, SECRET_BINDINGS } from './resources.js';

// The edges that every Gardener version has.

const toScheduledSeed = relate(SELF, named('Seed', 'spec.seedName'));
const toCurrentSeed = relate(SELF, named('Seed', 'status.seedName'));

const ownerShoot: End = {
  text: 'Shoot:<namespace>/<first owner of kind Shoot>',
  kinds: ['Shoot'],
  reads: OWNER_PATHS,
  vertices(object) {
    const name = owningShoot(object);
    return name === undefined ? [] : [vertex('Shoot', object.namespace, name)];
  },
};

export const entryToCurrentSeed = relate(SELF, named('Seed', 'status.seedName'));
export const entryToShoot = relate(SELF, ownerShoot);

export const commonKinds: readonly WatchedKind[] = [
  {
    resource: BACKUP_ENTRIES,
    required: ['spec.bucketName'],
    relations: [
      forReading(named('BackupBucket', 'spec.bucketName')),
      toScheduledSeed,
      entryToCurrentSeed,
      entryToShoot,
    ],
  },
  { resource: BASTIONS, required: ['spec'], relations: [toScheduledSeed] },
  { resource: PROJECTS, required: ['spec'], relations: [relate(SELF, named('Namespace', 'spec.namespace'))] },
  { resource: SECRET_BINDINGS, required: ['secretRef'], relations: [forReading(referenced('Secret', 'secretRef'))] },
];

export const generatedSecret = relate(referenced('Secret', 'status.generatedSecretRef'), SELF);

export const bucketRelations = [generatedSecret, toScheduledSeed];

export const installationRelations = [
  relate(named('ControllerRegistration', 'spec.registrationRef.name'), SELF),
  relate(named('ControllerDeployment', 'spec.deploymentRef.name'), SELF),
  relate(SELF, named('Seed', 'spec.seedRef.name')),
];

export const toHostingShoot = relate(SELF, local('Shoot', 'spec.shoot.name'));

export const seedRelations = [
  relate(derived('Namespace', '', seedNamespace('<name>')), SELF),
  forReading(derived('ConfigMap', 'kube-system', 'cluster-identity')),
  relate(derived('Lease', SEED_LEASE_NAMESPACE, '<name>'), SELF),
];

export const shootRelations = [
  toScheduledSeed,
  toCurrentSeed,
  relate(named('Namespace', 'metadata.namespace'), SELF),
  relate(local('SecretBinding', 'spec.secretBindingName'), SELF),
  relate(named('ExposureClass', 'spec.exposureClassName'), SELF),
  forReading(local('ConfigMap', 'spec.kubernetes.kubeAPIServer.auditConfig.auditPolicy.configMapRef.name')),
  relate(derived('ShootState', '<namespace>', '<name>'), SELF),
];

/** The objects that a gardenlet keeps for a Shoot in its project. */
export function projectObjects(kind: string, suffixes: readonly string[]): Relation[] {
  return suffixes.map((suffix) => relate(derived(kind, '<namespace>', `<name>${suffix}`), SELF));
}

export function serviceAccountsNamed(...prefixes: readonly string[]): WatchedKind {
  return {
    resource: SERVICE_ACCOUNTS,
    only: {
      text: `named ${prefixes.map((prefix) => `${prefix}*`).join(' or ')}`,
      matches: (name) => prefixes.some((prefix) => name.startsWith(prefix)),
    },
    relations: [forReading(local('Secret', 'secrets[].name'))],
  };
}
