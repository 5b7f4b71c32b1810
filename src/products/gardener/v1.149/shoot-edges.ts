import { vertex } from '../../../graph/vertex.js';
import { NAMESPACES } from '../../../kube/resources.js';
import {
  fieldIs,
  local,
  named,
  relate,
  SELF,
  type End,
  type Guard,
  type WatchedKind,
} from '../../../policy/relations.js';
import { projectObjects, shootRelations } from '../common-edges.js';
import { forReading } from '../edge-uses.js';
import { SHOOTS } from '../resources.js';
import { OWN_NAMESPACE } from '../typed-references.js';
import {
  ISSUER_NAMESPACE,
  issuerSecretName,
  PROJECT_CONFIG_MAP_SUFFIXES,
  PROJECT_INTERNAL_SECRET_SUFFIXES,
  PROJECT_SECRET_SUFFIXES,
} from './names.js';
import { credentials, resources } from './references.js';

const API_SERVER = 'spec.kubernetes.kubeAPIServer';
const PROFILE = 'spec.cloudProfile';

const isPlainProfile: Guard = {
  text: `${PROFILE}.kind is CloudProfile or empty`,
  reads: [`${PROFILE}.kind`],
  holds: (shoot) => (shoot.text(`${PROFILE}.kind`) ?? 'CloudProfile') === 'CloudProfile',
};

const hasNoProfile: Guard = { text: `${PROFILE} is absent`, reads: [PROFILE], holds: (shoot) => !shoot.has(PROFILE) };

export function issuerSecret(kind: string): End {
  return {
    text: `${kind}:${ISSUER_NAMESPACE}/<project label of its Namespace>--<metadata.uid>`,
    kinds: [kind],
    reads: ['metadata.uid'],
    vertices(shoot, world) {
      const name = issuerSecretName(shoot, world.object(NAMESPACES, '', shoot.namespace));
      return name === undefined ? [] : [vertex(kind, ISSUER_NAMESPACE, name)];
    },
  };
}

export const shoots: WatchedKind = {
  resource: SHOOTS,
  required: ['spec'],
  relations: [
    ...shootRelations,
    relate(named('CloudProfile', `${PROFILE}.name`), SELF, isPlainProfile),
    relate(
      local('NamespacedCloudProfile', `${PROFILE}.name`),
      SELF,
      fieldIs(`${PROFILE}.kind`, 'NamespacedCloudProfile'),
    ),
    relate(named('CloudProfile', 'spec.cloudProfileName'), SELF, hasNoProfile),
    relate(local('CredentialsBinding', 'spec.credentialsBindingName'), SELF),
    forReading(local('ConfigMap', `${API_SERVER}.structuredAuthentication.configMapName`)),
    forReading(local('ConfigMap', `${API_SERVER}.structuredAuthorization.configMapName`)),
    forReading(local('Secret', `${API_SERVER}.structuredAuthorization.kubeconfigs[].secretName`)),
    forReading(credentials('spec.dns.providers[].credentialsRef', OWN_NAMESPACE)),
    forReading(resources('spec', OWN_NAMESPACE)),
    ...projectObjects('Secret', PROJECT_SECRET_SUFFIXES),
    ...projectObjects('InternalSecret', PROJECT_INTERNAL_SECRET_SUFFIXES),
    ...projectObjects('ConfigMap', PROJECT_CONFIG_MAP_SUFFIXES),
    relate(
      issuerSecret('Secret'),
      SELF,
      fieldIs('metadata.annotations[authentication.gardener.cloud/issuer]', 'managed'),
    ),
  ],
};
