import type { CertificateRequest } from '../../certificates/request.js';
import type { AdmissionResult, AdmissionRule, ReviewContext } from '../../core/admission/rules.js';
import { vertex, type Vertex } from '../../core/graph/vertex.js';
import { qualifiedResource, type ApiResource } from '../../kube/objects.js';
import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../kube/resources.js';
import type { Plugin } from '../../profile/plugin.js';
import {
  accountDeployer,
  accountRule,
  bindingRule,
  mayBootstrapManagedSeed,
  mayRenewOwnGardenlet,
} from './admission/bootstrap.js';
import { checksExistence, conflictIfExisting, waivedIfExisting } from './admission/existing-objects.js';
import { ISSUER_NAMESPACE, issuerName, issuerOfOwnShoot } from './admission/issuers.js';
import { forbidden, onCreate, requireOwnSeed } from './admission/judging.js';
import { commonRules, leaseRule, signingRequestRule } from './admission/rules.js';
import { forOwnShoot, secretRule, type SecretScheme } from './admission/secrets.js';
import { GARDENER_OPERATOR } from './garden-resource.js';
import { foreignBucket } from './hardening/backups.js';
import { looseBootstrapObject } from './hardening/bootstrap-objects.js';
import { DEFAULT_DOMAINS, gardenerReferences, lastingReferences } from './hardening/references.js';
import { finalizersOnly, noExtensionToken, ownSeedStatus, smallHoles, under } from './hardening/rules.js';
import {
  after,
  GARDEN_NAMESPACE,
  SEED_USER_PREFIX,
  seedNamespace,
  tokenSecretNameFrom,
  type TokenSecretName,
} from './names.js';
import { gardenerPlugin, seedRestriction } from './plugin.js';
import { refusals1149 } from './refusals.js';
import { GARDENLETS, INTERNAL_SECRETS, MANAGED_SEEDS, WORKLOAD_IDENTITIES } from './resources.js';
import { noHostOrMailNames, seedCommonName, seedOrganization, seedUsages, type ShapeTest } from './seed-request.js';

export const tokenSecretName: TokenSecretName = (namespace, name) =>
  tokenSecretNameFrom(namespace === '' ? name : `${namespace}--${name}`);

const clientShape: readonly ShapeTest[] = [
  noHostOrMailNames,
  // This version tolerates a usage that is listed twice.
  { ...seedUsages, passes: (request, usages) => seedUsages.passes(request, [...new Set(usages)]) },
];
const commonName = { ...seedCommonName, reason: `subject's common name does not start with "${SEED_USER_PREFIX}"` };
const requestShape = [seedOrganization, commonName, ...clientShape];

function requestedShoot(request: CertificateRequest, usages: readonly string[]): Vertex | undefined {
  const [[user = '', ...otherUsers], [group, ...otherGroups]] = [request.commonNames, request.organizations];
  const [namespace, name, ...rest] = after('gardener.cloud:system:shoot:', user)?.split(':') ?? [];
  const isSound =
    [...otherUsers, ...otherGroups, ...rest].length === 0 && clientShape.every((test) => test.passes(request, usages));
  return namespace && name && isSound && group === 'gardener.cloud:system:shoots'
    ? vertex('Shoot', namespace, name)
    : undefined;
}

const markerOf = (kind: string): string => `seedmanagement.gardener.cloud/v1alpha1.${kind} resource`;
const tokenPurposes = [
  { marker: markerOf('ManagedSeed'), hasBootstrapMode: true, mayBootstrap: mayBootstrapManagedSeed },
  { marker: markerOf('Gardenlet'), hasBootstrapMode: false, mayBootstrap: mayRenewOwnGardenlet },
];

const secrets: SecretScheme = {
  projectSuffixes: ['.ca-cluster', '.ssh-keypair', '.ssh-keypair.old', '.monitoring'],
  namespaceChecks: new Map([[ISSUER_NAMESPACE, issuerOfOwnShoot]]),
  tokenSecretName,
  tokenPurposeOf: (description) => tokenPurposes.find(({ marker }) => description.includes(marker)),
};

const isInSeedNamespace = ({ request, agent }: ReviewContext): boolean =>
  request.namespace === seedNamespace(agent.name);

function forExtensions(
  rule: AdmissionRule,
  text: string,
  instead: (review: ReviewContext) => AdmissionResult,
): AdmissionRule {
  const judge: AdmissionRule['judge'] = (review) => (review.agent.role === 'extension' ? instead : rule.judge)(review);
  return { ...rule, text: `${rule.text} ${text}`, judge };
}

function projectObjectRule(resource: ApiResource, ...suffixes: readonly string[]): AdmissionRule {
  const text = `It must be <shoot>${suffixes.join(' or ')} for a Shoot scheduled to the agent's seed.`;
  return onCreate(resource, text, (review) => forOwnShoot(review, suffixes));
}

const accounts = onCreate(
  accountRule.resource,
  `${accountRule.text} In seed-<agent> any other name will do.`,
  (review) => (isInSeedNamespace(review) && !accountDeployer(review) ? undefined : accountRule.judge(review)),
);

const rules: readonly AdmissionRule[] = [
  ...commonRules,
  ...[signingRequestRule(requestShape), bindingRule, accounts].map((rule) =>
    forExtensions(rule, 'Extensions may create none.', () =>
      forbidden(`extension client may not create ${rule.resource.kind}s`),
    ),
  ),
  projectObjectRule(CONFIG_MAPS, '.ca-cluster', '.ca-kubelet'),
  projectObjectRule(INTERNAL_SECRETS, '.ca-client'),
  onCreate(GARDENLETS, `It must be ${GARDEN_NAMESPACE}/<agent>.`, (review) =>
    review.request.namespace === GARDEN_NAMESPACE
      ? requireOwnSeed(review, review.request.name)
      : { code: 400, message: `object must be in namespace: "${GARDEN_NAMESPACE}"` },
  ),
  forExtensions(leaseRule, "An extension's must be in seed-<agent> instead.", (review) =>
    isInSeedNamespace(review)
      ? undefined
      : forbidden(
          `extension client can only create leases in the namespace for seed ${JSON.stringify(review.agent.name)}`,
        ),
  ),
];

const deployers = [MANAGED_SEEDS, GARDENLETS];

const SELECTED_KINDS = ['Bastion', 'ControllerInstallation', 'Gardenlet', 'ManagedSeed', 'Seed', 'Shoot'];
const reliesOn = {
  choice: ['selectors=sent', 'selectors=not-sent'],
  role: ['extension'],
  grant: SELECTED_KINDS.map((kind) => `${kind}/selector`),
  field: [`Seed/${DEFAULT_DOMAINS}`],
};

export const gardener1149: Plugin = {
  ...gardenerPlugin({
    tokenSecretName,
    requestShape,
    requestedShoot,
    deployers,
    reliesOn,
    operator: GARDENER_OPERATOR,
  }),
  refusalRules: refusals1149,
  references: (profile, option) => gardenerReferences(profile, option, deployers, 'default-domain-secrets'),
  admission: (profile, option) => [
    seedRestriction(
      [
        ...[...rules, secretRule(secrets, profile)].map(waivedIfExisting),
        ...lastingReferences(option),
        ...foreignBucket,
        ...under('managed-seed-cycle', ownSeedStatus),
        ...under('extension-bootstrap-token', noExtensionToken),
        ...looseBootstrapObject(secrets),
        ...under('foreign-issuer-secret', issuerName),
        ...finalizersOnly(SECRETS, WORKLOAD_IDENTITIES),
        ...smallHoles(secrets, profile, option),
        ...under('existing-object', ...rules.filter(checksExistence).map(conflictIfExisting)),
      ],
      [GARDENLETS, NAMESPACES, ...rules.filter(checksExistence).map(({ resource }) => resource)],
      ({ resource, group }) => ({
        code: 400,
        message: `unexpected resource: ${JSON.stringify(qualifiedResource(resource, group))}`,
      }),
    ),
  ],
};
