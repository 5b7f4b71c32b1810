import * as kube from '../../../kube/resources.js';
import type { Condition, Grant, ResourceRule } from '../../../policy/profile.js';
import { GARDEN_NAMESPACE, isBootstrapToken } from '../names.js';
import * as gardener from '../resources.js';
import { CHANGE, CREATE, eventRule, READ, STATUS, wrongVerb, type Row } from '../rule-builder.js';
import {
  deleteOwnBootstrapAccount,
  deleteOwnBootstrapBinding,
  deleteOwnBootstrapToken,
  inSeedNamespace,
  readInSeedNamespace,
  specialCase,
} from '../special-cases.js';
import { EXTENSION } from './identity.js';
import { tokenSecretName } from './names.js';
import { onlyInNamespace, ruleBuilder, type RuleBuilder } from './rule-builder.js';
import { byField, bySeedLabel } from './selectors.js';

const READ_AND_CHANGE = [...READ, ...CHANGE];
const FINALIZERS_AND_STATUS = ['finalizers', ...STATUS];

const readGardenerInfo = specialCase('gardener-info', ['get'], {
  text: 'named gardener-system-public/gardener-info',
  holds: (asked) => asked.namespace === 'gardener-system-public' && asked.name === 'gardener-info',
});

export const readNamesakeShoot = specialCase('namesake', ['get'], {
  text: `named ${GARDEN_NAMESPACE}/<agent>`,
  holds: (asked, agent) => asked.namespace === GARDEN_NAMESPACE && asked.name === agent.name,
});

export const manageSeedAccounts = specialCase('seed-namespace', 'any', inSeedNamespace);

const backups: Row = { always: [...CREATE, ...READ], needsPath: [...CHANGE, 'delete'], subresources: STATUS };
const reconciled: Row = { needsPath: READ_AND_CHANGE, subresources: STATUS };
const readByPath: Row = { needsPath: READ };
const owned: Row = { always: CREATE, needsPath: [...READ_AND_CHANGE, 'delete'] };
const bootstrapObjects: Row = { always: CREATE, needsPath: ['get', ...CHANGE] };
const secrets: Row = {
  always: CREATE,
  needsPath: ['get', ...CHANGE, 'delete'],
  specialCases: [readInSeedNamespace, deleteOwnBootstrapToken(tokenSecretName)],
};

export function rulesFor({ selectorsAreSent }: { selectorsAreSent: boolean }): ResourceRule[] {
  const rule = ruleBuilder(selectorsAreSent);
  return [...generalRules(rule), ...extensionRules(rule).map((override) => ({ ...override, role: EXTENSION }))];
}

function generalRules(rule: RuleBuilder): ResourceRule[] {
  const gardenlets = { ...reconciled, always: CREATE, selector: byField('metadata.name'), selectorDespiteName: true };
  return [
    rule(gardener.BACKUP_BUCKETS, { ...backups, subresources: FINALIZERS_AND_STATUS }),
    rule(gardener.BACKUP_ENTRIES, backups),
    rule(gardener.BASTIONS, { ...reconciled, always: CREATE, selector: byField('spec.seedName') }),
    rule(kube.CERTIFICATE_SIGNING_REQUESTS, { always: CREATE, needsPath: READ, subresources: ['seedclient'] }),
    rule(gardener.CLOUD_PROFILES, readByPath),
    rule(kube.CLUSTER_ROLE_BINDINGS, { ...bootstrapObjects, specialCases: [deleteOwnBootstrapBinding] }),
    rule(kube.CONFIG_MAPS, { ...owned, specialCases: [readGardenerInfo] }),
    rule(gardener.CONTROLLER_DEPLOYMENTS_V1, readByPath),
    rule(gardener.CONTROLLER_INSTALLATIONS, { ...reconciled, selector: byField('spec.seedRef.name') }),
    rule(gardener.CONTROLLER_REGISTRATIONS, { always: READ }),
    rule(gardener.CREDENTIALS_BINDINGS, readByPath),
    eventRule(kube.CORE_EVENTS),
    eventRule(kube.EVENTS),
    rule(gardener.EXPOSURE_CLASSES, readByPath),
    onlyInNamespace(GARDEN_NAMESPACE, rule(gardener.GARDENLETS, gardenlets)),
    rule(gardener.INTERNAL_SECRETS, owned),
    rule(kube.LEASES, { always: CREATE, needsPath: READ_AND_CHANGE }),
    rule(gardener.MANAGED_SEEDS, { ...reconciled, selector: bySeedLabel }),
    rule(gardener.NAMESPACED_CLOUD_PROFILES, readByPath),
    rule(kube.NAMESPACES, readByPath),
    rule(gardener.PROJECTS, readByPath),
    rule(gardener.SECRET_BINDINGS, readByPath),
    rule(kube.SECRETS, secrets),
    rule(gardener.SEEDS, { ...owned, subresources: STATUS, selector: bySeedLabel }),
    rule(kube.SERVICE_ACCOUNTS, { ...bootstrapObjects, specialCases: [deleteOwnBootstrapAccount, manageSeedAccounts] }),
    rule(gardener.SHOOTS, {
      ...reconciled,
      subresources: FINALIZERS_AND_STATUS,
      selector: bySeedLabel,
      specialCases: [readNamesakeShoot],
    }),
    rule(gardener.SHOOT_STATES, owned),
    rule(gardener.WORKLOAD_IDENTITIES, { needsPath: [...CREATE, ...READ, 'patch'], subresources: ['token'] }),
  ];
}

function extensionRules(rule: RuleBuilder): ResourceRule[] {
  const leaseVerbs = [...CREATE, ...READ_AND_CHANGE, 'delete', 'deletecollection'];
  return [
    rule(kube.CERTIFICATE_SIGNING_REQUESTS, readByPath),
    rule(kube.CLUSTER_ROLE_BINDINGS, { needsPath: ['get'] }),
    {
      resource: kube.LEASES,
      grants: [specialCase('seed-namespace', leaseVerbs, inSeedNamespace)],
      refusals: [
        {
          id: 'wrong-namespace',
          applies: (asked, agent) => !inSeedNamespace.holds(asked, agent),
          reason: () => 'lease object is not in seed namespace',
        },
        wrongVerb(leaseVerbs),
      ],
    },
    withTokensApart(rule(kube.SECRETS, secrets)),
    rule(kube.SERVICE_ACCOUNTS, { needsPath: ['get'] }),
  ];
}

export const TOKEN_BY_PATH = 'bootstrap-token-path';

/** Gives the same answers, but bootstrap tokens have a grant of their own, which hardening can withdraw. */
function withTokensApart(rule: ResourceRule): ResourceRule {
  const token: Condition = { text: 'a bootstrap token', holds: isBootstrapToken };
  const other: Condition = { text: 'not a bootstrap token', holds: (asked) => !isBootstrapToken(asked) };
  const split = (grant: Grant): Grant[] => [
    { ...grant, when: other },
    { ...grant, id: TOKEN_BY_PATH, when: token },
  ];
  return { ...rule, grants: rule.grants.flatMap((grant) => (grant.needs === 'path' ? split(grant) : [grant])) };
}
