import type { Judgement } from '../../../admission/rules.js';
import { valueAt, type ObjectName } from '../../../kube/objects.js';
import { alreadyBootstrapped, mayBootstrapManagedSeed, type Deployer } from '../admission/bootstrap.js';
import { forbidden, invalid, need, scheduledHere, type SeedCase } from '../admission/judging.js';
import type { SecretScheme } from '../admission/secrets.js';
import type { TokenPurpose } from '../admission/tokens.js';
import { needsRenewal } from '../bootstrap.js';
import { GARDEN_NAMESPACE } from '../names.js';
import { GARDENLETS, SEEDS, SHOOTS } from '../resources.js';
import { ISSUER_NAMESPACE, PROJECT_SECRET_SUFFIXES, tokenSecretName } from './names.js';
import { templateCredentials } from './seed-edges.js';

const SHOOT_NAME_LABEL = 'shoot.gardener.cloud/name';
const SHOOT_NAMESPACE_LABEL = 'shoot.gardener.cloud/namespace';
const PUBLIC_LABEL = 'discovery.gardener.cloud/public';

const markerOf = (kind: string): string => `seedmanagement.gardener.cloud/v1alpha1.${kind} resource`;

const TOKEN_PURPOSES: readonly TokenPurpose[] = [
  { marker: markerOf('ManagedSeed'), hasBootstrapMode: true, mayBootstrap: mayBootstrapManagedSeed },
  { marker: markerOf('Gardenlet'), hasBootstrapMode: false, mayBootstrap: mayRenewOwnGardenlet },
];

export const secretScheme: SecretScheme = {
  projectSuffixes: PROJECT_SECRET_SUFFIXES,
  namespaceChecks: new Map([[ISSUER_NAMESPACE, issuerOfOwnShoot]]),
  tokenSecretName,
  tokenPurposeOf: (description) => TOKEN_PURPOSES.find(({ marker }) => description.includes(marker)),
  templateSecrets: [templateCredentials],
};

/** The Shoot whose public keys an issuer Secret claims to hold. */
export function labelledShoot({ object }: SeedCase): ObjectName {
  const label = (key: string): string => object.text(`metadata.labels[${key}]`) ?? '';
  return { namespace: label(SHOOT_NAMESPACE_LABEL), name: label(SHOOT_NAME_LABEL) };
}

function issuerOfOwnShoot(subject: SeedCase): Judgement | Promise<Judgement> {
  const label = (key: string): unknown => valueAt(subject.request.object, 'metadata', 'labels', key);
  const missing = [SHOOT_NAME_LABEL, SHOOT_NAMESPACE_LABEL, PUBLIC_LABEL].find((key) => label(key) === undefined);
  if (missing) return invalid(`label "${missing}" is missing`);
  if (label(PUBLIC_LABEL) !== 'serviceaccount')
    return invalid(`label "${PUBLIC_LABEL}" value must be set to "serviceaccount"`);
  return scheduledHere(subject, SHOOTS, labelledShoot(subject), 403);
}

async function mayRenewOwnGardenlet(subject: SeedCase, deployer: Deployer): Promise<Judgement> {
  const { namespace, name } = deployer;
  if (namespace !== GARDEN_NAMESPACE || name !== subject.agent.name) {
    return forbidden(`gardenlet ${namespace}/${name} does not belong to seed ${JSON.stringify(subject.agent.name)}`);
  }
  const gardenlet = await need(subject, GARDENLETS, deployer, 403);
  const seed = await need(subject, SEEDS, { name }, 403);
  return needsRenewal(gardenlet, seed, (time) => time < subject.now)
    ? undefined
    : alreadyBootstrapped('gardenlet', deployer);
}
