import type { ApiResource } from '../../../kube/objects.js';
import * as kube from '../../../kube/resources.js';
import type { ResourceRule } from '../../../policy/profile.js';
import { LEADER_ELECTION_LEASE } from '../names.js';
import * as gardener from '../resources.js';
import { buildRule, CHANGE, CREATE, eventRule, READ, STATUS, type Row, type Wording } from '../rule-builder.js';
import {
  deleteOwnBootstrapAccount,
  deleteOwnBootstrapBinding,
  deleteOwnBootstrapToken,
  readInSeedNamespace,
  specialCase,
} from '../special-cases.js';
import { tokenSecretName } from './names.js';

const wording: Wording = {
  order: (words) => words,
  noPath: (agent) => `no relationship found between seed '${agent.name}' and this object`,
};

const rule = (resource: ApiResource, row: Row): ResourceRule => buildRule(resource, row, wording);

export const leaderElection = specialCase('leader-election', ['create', ...READ, 'update'], {
  text: `named ${LEADER_ELECTION_LEASE}, in any namespace`,
  holds: (asked) => asked.name === LEADER_ELECTION_LEASE,
});

const backups: Row = { always: [...CREATE, ...READ], needsPath: [...CHANGE, 'delete'], subresources: STATUS };
const reconciled: Row = { always: READ, needsPath: CHANGE, subresources: STATUS };
const readByPath: Row = { needsPath: READ };
const bootstrapObjects: Row = { always: CREATE, needsPath: ['get', 'patch', 'update'] };

export const rules: readonly ResourceRule[] = [
  rule(gardener.BACKUP_BUCKETS, backups),
  rule(gardener.BACKUP_ENTRIES, backups),
  rule(gardener.BASTIONS, { always: [...CREATE, ...READ], needsPath: CHANGE, subresources: STATUS }),
  rule(kube.CERTIFICATE_SIGNING_REQUESTS, { always: CREATE, needsPath: READ, subresources: ['seedclient'] }),
  rule(gardener.CLOUD_PROFILES, readByPath),
  rule(kube.CLUSTER_ROLE_BINDINGS, { ...bootstrapObjects, specialCases: [deleteOwnBootstrapBinding] }),
  rule(kube.CONFIG_MAPS, readByPath),
  rule(gardener.CONTROLLER_DEPLOYMENTS, readByPath),
  rule(gardener.CONTROLLER_INSTALLATIONS, reconciled),
  rule(gardener.CONTROLLER_REGISTRATIONS, { always: READ }),
  eventRule(kube.CORE_EVENTS),
  eventRule(kube.EVENTS),
  rule(gardener.EXPOSURE_CLASSES, readByPath),
  rule(kube.LEASES, { always: CREATE, needsPath: ['get', ...CHANGE, 'list', 'watch'], specialCases: [leaderElection] }),
  rule(gardener.MANAGED_SEEDS, reconciled),
  rule(kube.NAMESPACES, readByPath),
  rule(gardener.PROJECTS, readByPath),
  rule(gardener.SECRET_BINDINGS, readByPath),
  rule(kube.SECRETS, {
    always: CREATE,
    needsPath: ['get', 'patch', 'update', 'delete'],
    specialCases: [readInSeedNamespace, deleteOwnBootstrapToken(tokenSecretName)],
  }),
  rule(gardener.SEEDS, { always: [...CREATE, ...CHANGE, 'delete', ...READ], subresources: STATUS }),
  rule(kube.SERVICE_ACCOUNTS, { ...bootstrapObjects, specialCases: [deleteOwnBootstrapAccount] }),
  rule(gardener.SHOOTS, reconciled),
  rule(gardener.SHOOT_STATES, { always: CREATE, needsPath: ['get', ...CHANGE, 'delete', 'list', 'watch'] }),
];
