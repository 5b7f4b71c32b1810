import { SECRETS } from '../../../kube/resources.js';
import { local, named, referenced, relate, SELF, type Guard, type WatchedKind } from '../../../policy/relations.js';
import {
  bootstrapRelations,
  CERTIFICATE_EXPIRY,
  gardenletConfigAt,
  MANAGED_SEED_CONFIG,
  MANAGED_SEED_TEMPLATE as TEMPLATE,
} from '../bootstrap.js';
import {
  bucketRelations,
  commonKinds,
  installationRelations,
  projectObjects,
  seedRelations,
  serviceAccountsNamed,
  shootRelations,
  toHostingShoot,
} from '../common-edges.js';
import { forFinalizers, forReading } from '../edge-uses.js';
import { BOOTSTRAP_ACCOUNT_PREFIX } from '../names.js';
import { BACKUP_BUCKETS, CONTROLLER_INSTALLATIONS, MANAGED_SEEDS, SEEDS, SHOOTS } from '../resources.js';
import { seedRequester, signingRequests } from '../signing-request-edges.js';
import { OWN_NAMESPACE, typedReferences } from '../typed-references.js';
import { PROJECT_SECRET_SUFFIXES, SEED_REQUEST_SHAPE, tokenSecretName } from './names.js';

const templateUsable: readonly Guard[] = [
  gardenletConfigAt(MANAGED_SEED_CONFIG),
  { text: 'it has a seedConfig', reads: [TEMPLATE], holds: (object) => object.records(TEMPLATE).length > 0 },
];

export const templateSecrets = ['backup.secretRef', 'secretRef'].map((field) =>
  referenced('Secret', `${TEMPLATE}.spec.${field}`),
);

export const watched: readonly WatchedKind[] = [
  ...commonKinds,
  {
    resource: BACKUP_BUCKETS,
    required: ['spec.secretRef'],
    relations: [forFinalizers(referenced('Secret', 'spec.secretRef')), ...bucketRelations],
  },
  signingRequests(seedRequester(SEED_REQUEST_SHAPE)),
  {
    resource: CONTROLLER_INSTALLATIONS,
    required: ['spec.registrationRef.name', 'spec.seedRef.name'],
    relations: installationRelations,
  },
  {
    resource: MANAGED_SEEDS,
    required: ['spec.shoot.name'],
    relations: [
      toHostingShoot,
      ...templateSecrets.map((secret) => relate(secret, SELF, ...templateUsable)),
      ...bootstrapRelations(tokenSecretName, ...templateUsable),
    ],
  },
  {
    resource: SEEDS,
    exposes: [CERTIFICATE_EXPIRY],
    relations: [
      ...seedRelations,
      forFinalizers(referenced('Secret', 'spec.secretRef')),
      forReading(referenced('Secret', 'spec.backup.secretRef')),
      forReading(referenced('Secret', 'spec.dns.provider.secretRef')),
    ],
  },
  serviceAccountsNamed(BOOTSTRAP_ACCOUNT_PREFIX),
  {
    resource: SHOOTS,
    required: ['spec.cloudProfileName'],
    relations: [
      ...shootRelations,
      relate(named('CloudProfile', 'spec.cloudProfileName'), SELF),
      forReading(local('Secret', 'spec.dns.providers[].secretName')),
      forReading(typedReferences('spec.resources[].resourceRef', [SECRETS], { namespace: OWN_NAMESPACE })),
      ...projectObjects('Secret', PROJECT_SECRET_SUFFIXES),
    ],
  },
];
