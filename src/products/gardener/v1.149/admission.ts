import { qualifiedResource, type ApiResource } from '../../../kube/objects.js';
import { CONFIG_MAPS, NAMESPACES } from '../../../kube/resources.js';
import { accountDeployer, accountRule, bindingRule } from '../admission/bootstrap.js';
import { forbidden, own, type SeedCase, type SeedRule } from '../admission/judging.js';
import { commonRules, leaseRule, signingRequestRule } from '../admission/rules.js';
import { forOwnShoot, secretRule } from '../admission/secrets.js';
import type { SeedRestriction } from '../admission/webhook.js';
import { GARDEN_NAMESPACE, seedNamespace } from '../names.js';
import { GARDENLETS, INTERNAL_SECRETS } from '../resources.js';
import { checksExistence, waivedIfExisting } from './existing-objects.js';
import { EXTENSION } from './identity.js';
import { PROJECT_CONFIG_MAP_SUFFIXES, PROJECT_INTERNAL_SECRET_SUFFIXES, SEED_REQUEST_SHAPE } from './names.js';
import { secretScheme } from './secrets.js';

const isInSeedNamespace = ({ request, agent }: SeedCase): boolean => request.namespace === seedNamespace(agent.name);

const gardenlets: SeedRule = {
  id: 'create',
  text: `It must be ${GARDEN_NAMESPACE}/<agent>.`,
  resource: GARDENLETS,
  check: (subject) =>
    subject.request.namespace === GARDEN_NAMESPACE
      ? own(subject, subject.request.name)
      : { code: 400, message: `object must be in namespace: "${GARDEN_NAMESPACE}"` },
};

const leases: SeedRule = {
  ...leaseRule,
  text: `${leaseRule.text} An extension's must be in ${seedNamespace('<agent>')} instead.`,
  check(subject) {
    if (subject.agent.role !== EXTENSION) return leaseRule.check(subject);
    if (isInSeedNamespace(subject)) return undefined;
    return forbidden(
      `extension client can only create leases in the namespace for seed ${JSON.stringify(subject.agent.name)}`,
    );
  },
};

const accounts: SeedRule = {
  ...accountRule,
  text: `${accountRule.text} In ${seedNamespace('<agent>')} any other name will do.`,
  check: (subject) =>
    isInSeedNamespace(subject) && !accountDeployer(subject) ? undefined : accountRule.check(subject),
};

function projectObjectRule(resource: ApiResource, suffixes: readonly string[]): SeedRule {
  return {
    id: 'create',
    text: `It must be <shoot>${suffixes.join(' or ')} for a Shoot scheduled to the agent's seed.`,
    resource,
    check: (subject) => forOwnShoot(subject, suffixes),
  };
}

function notForExtensions(rule: SeedRule): SeedRule {
  return {
    ...rule,
    text: `${rule.text} Extensions may create none.`,
    check: (subject) =>
      subject.agent.role === EXTENSION
        ? forbidden(`extension client may not create ${rule.resource.kind}s`)
        : rule.check(subject),
  };
}

export const ordinaryRules: readonly SeedRule[] = [
  ...commonRules,
  ...[signingRequestRule(SEED_REQUEST_SHAPE), bindingRule, accounts].map(notForExtensions),
  projectObjectRule(CONFIG_MAPS, PROJECT_CONFIG_MAP_SUFFIXES),
  projectObjectRule(INTERNAL_SECRETS, PROJECT_INTERNAL_SECRET_SUFFIXES),
  gardenlets,
  leases,
  secretRule(secretScheme),
];

export const restriction: SeedRestriction = {
  rules: ordinaryRules.map(waivedIfExisting),
  gets: [GARDENLETS, NAMESPACES, ...ordinaryRules.filter(checksExistence).map(({ resource }) => resource)],
  otherResource: ({ resource, group }) => ({
    code: 400,
    message: `unexpected resource: ${JSON.stringify(qualifiedResource(resource, group))}`,
  }),
};
