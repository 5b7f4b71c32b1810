import { vertex } from '../../../graph/vertex.js';
import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../../kube/resources.js';
import { referenced, relate, SELF, type End, type Guard, type WatchedKind } from '../../../policy/relations.js';
import { bucketRelations, commonKinds, installationRelations, serviceAccountsNamed } from '../common-edges.js';
import { forFinalizers, forReading } from '../edge-uses.js';
import { after, BOOTSTRAP_ACCOUNT_PREFIX, GARDEN_NAMESPACE } from '../names.js';
import * as gardener from '../resources.js';
import { noHostOrMailNames } from '../seed-request.js';
import { seedRequester, signingRequests, type Requester } from '../signing-request-edges.js';
import { typedReferences } from '../typed-references.js';
import { clientUsages, PROJECT_LABEL, SEED_REQUEST_SHAPE } from './names.js';
import { credentials, inGarden } from './references.js';
import { gardenlets, managedSeeds, seeds } from './seed-edges.js';
import { shoots } from './shoot-edges.js';

const CHART = 'helm.ociRepository';
const RESOURCE = 'resources[].resourceRef';

const toReferencedShoot = relate(SELF, referenced('Shoot', 'spec.shootRef'));

const shootRequester: Requester = {
  text: "Shoot:<common name of a self-hosted shoot's request>",
  kind: 'Shoot',
  shape: [noHostOrMailNames, clientUsages],
  vertexOf({ organizations, commonNames }) {
    if (organizations.length !== 1 || organizations[0] !== 'gardener.cloud:system:shoots') return undefined;
    const [commonName = '', ...others] = commonNames;
    const [namespace, name, ...rest] = after('gardener.cloud:system:shoot:', commonName)?.split(':') ?? [];
    return namespace && name && others.length + rest.length === 0 ? vertex('Shoot', namespace, name) : undefined;
  },
};

const hasOciChart: Guard = { text: `it has ${CHART}`, reads: [CHART], holds: (object) => object.has(CHART) };

// Here alone Gardener goes by the kind and ignores the apiVersion.
const deploymentResources: End = {
  text: `Secret or ConfigMap:${GARDEN_NAMESPACE}/<${RESOURCE}.name>`,
  kinds: [SECRETS.kind, CONFIG_MAPS.kind],
  reads: [`${RESOURCE}.name`, `${RESOURCE}.kind`],
  vertices: (deployment) =>
    deployment.records(RESOURCE).flatMap((reference) => {
      const type = [SECRETS, CONFIG_MAPS].find(({ kind }) => kind === reference.text('kind'));
      const name = type && reference.requiredText('name');
      return type && name ? [vertex(type.kind, GARDEN_NAMESPACE, name)] : [];
    }),
};

const BINDABLE = [SECRETS, gardener.WORKLOAD_IDENTITIES, gardener.INTERNAL_SECRETS];

export const watched: readonly WatchedKind[] = [
  ...commonKinds,
  {
    resource: gardener.BACKUP_BUCKETS,
    required: ['spec.credentialsRef'],
    relations: [forFinalizers(credentials('spec.credentialsRef')), ...bucketRelations, toReferencedShoot],
  },
  signingRequests(seedRequester(SEED_REQUEST_SHAPE), shootRequester),
  {
    resource: gardener.CONTROLLER_DEPLOYMENTS_V1,
    relations: [
      forReading(inGarden('Secret', `${CHART}.pullSecretRef.name`)),
      forReading(inGarden('Secret', `${CHART}.caBundleSecretRef.name`)),
      forReading(deploymentResources, hasOciChart),
    ],
  },
  {
    resource: gardener.CONTROLLER_INSTALLATIONS,
    required: ['spec.registrationRef.name'],
    relations: [...installationRelations, toReferencedShoot],
  },
  {
    resource: gardener.CREDENTIALS_BINDINGS,
    required: ['credentialsRef'],
    relations: [forReading(typedReferences('credentialsRef', BINDABLE))],
  },
  gardenlets,
  managedSeeds,
  { resource: NAMESPACES, relations: [], exposes: [PROJECT_LABEL] },
  seeds,
  serviceAccountsNamed(BOOTSTRAP_ACCOUNT_PREFIX, 'extension-shoot--'),
  shoots,
];
