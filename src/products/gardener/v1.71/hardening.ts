import { LEASES, SECRETS } from '../../../kube/resources.js';
import type { Grant } from '../../../policy/profile.js';
import { derived, relate, SELF, type Guard } from '../../../policy/relations.js';
import { MANAGED_SEED_TEMPLATE } from '../bootstrap.js';
import { foreignBucket } from '../hardening/backups.js';
import { looseBootstrapObject } from '../hardening/bootstrap-objects.js';
import { brokenManagedSeed, leaderElectionLease, ownSeedStatus, uncheckedSecret } from '../hardening/common.js';
import { DELETE, deleteUnreferenced } from '../hardening/deletes.js';
import { asKind, type Measure } from '../hardening/measure.js';
import type { HardeningSettings } from '../hardening/options.js';
import { selfGrantedReference } from '../hardening/self-grants.js';
import { readOnlyReference } from '../hardening/writes.js';
import { GARDEN_NAMESPACE } from '../names.js';
import { MANAGED_SEEDS, SEEDS } from '../resources.js';
import { CHANGE, CREATE, READ, STATUS } from '../rule-builder.js';
import { secretScheme } from './admission.js';
import { watched } from './edges.js';
import { SEED_REQUEST_SHAPE } from './names.js';
import { leaderElection, rules } from './rules.js';

const RETIRING_SEED = 'SeedOfDeletedManagedSeed';

const isBeingDeleted: Guard = {
  text: `it is in ${GARDEN_NAMESPACE} and has a deletion timestamp`,
  reads: ['metadata.deletionTimestamp'],
  holds: (managedSeed) => managedSeed.namespace === GARDEN_NAMESPACE && managedSeed.has('metadata.deletionTimestamp'),
};

const seedGrants: readonly Grant[] = [
  { id: 'read-or-create', verbs: [...CREATE, ...READ], subresources: ['', ...STATUS] },
  {
    id: 'own',
    verbs: [...CHANGE, 'delete'],
    subresources: ['', ...STATUS],
    when: { text: 'named <agent>', holds: (asked, agent) => asked.name === agent.name },
  },
  { ...DELETE, id: 'deleted-managed-seed', needs: 'path', subject: asKind(RETIRING_SEED) },
];

const foreignSeed: Measure = {
  id: 'foreign-seed',
  text: 'An agent may not write another Seed or its status. It may still delete the Seed of a ManagedSeed that it hosts and that is being deleted.',
  withdraws: [{ resource: SEEDS, grant: 'always' }],
  exceptions: seedGrants.map((grant) => ({ resource: SEEDS, grant })),
  facts: [{ resource: MANAGED_SEEDS, relation: relate(derived(RETIRING_SEED, '', '<name>'), SELF, isBeingDeleted) }],
  admission: [ownSeedStatus],
};

export function measures(settings: HardeningSettings): Measure[] {
  const templates = new Map([[MANAGED_SEEDS, MANAGED_SEED_TEMPLATE]]);
  return [
    deleteUnreferenced(rules, SEED_REQUEST_SHAPE),
    selfGrantedReference({ rules, watched, templates }, settings),
    foreignBucket,
    foreignSeed,
    looseBootstrapObject(secretScheme),
    readOnlyReference([SECRETS]),
    uncheckedSecret(settings),
    { ...leaderElectionLease, withdraws: [{ resource: LEASES, grant: leaderElection.id }] },
    brokenManagedSeed(secretScheme),
  ];
}
