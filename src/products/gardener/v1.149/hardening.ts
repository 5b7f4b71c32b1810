import { kindOf } from '../../../graph/vertex.js';
import { NAMESPACES, SECRETS, SERVICE_ACCOUNTS } from '../../../kube/resources.js';
import type { Condition, EdgeLimit, ResourceRule } from '../../../policy/profile.js';
import { relate, SELF } from '../../../policy/relations.js';
import { forbidden, lookUp, need } from '../admission/judging.js';
import { MANAGED_SEED_TEMPLATE } from '../bootstrap.js';
import { foreignBucket } from '../hardening/backups.js';
import { looseBootstrapObject } from '../hardening/bootstrap-objects.js';
import { brokenManagedSeed, leaderElectionLease, ownSeedStatus, uncheckedSecret } from '../hardening/common.js';
import { DELETE, deleteUnreferenced } from '../hardening/deletes.js';
import { asKind, type Measure } from '../hardening/measure.js';
import type { HardeningSettings } from '../hardening/options.js';
import { selfGrantedReference } from '../hardening/self-grants.js';
import { READ_CREDENTIALS, readOnlyReference } from '../hardening/writes.js';
import { GARDENLET } from '../identity.js';
import { isBootstrapToken } from '../names.js';
import { GARDENLETS, MANAGED_SEEDS, SHOOTS, WORKLOAD_IDENTITIES } from '../resources.js';
import { CHANGE, CREATE, READ } from '../rule-builder.js';
import { inSeedNamespace } from '../special-cases.js';
import { ordinaryRules } from './admission.js';
import { watched } from './edges.js';
import { existingObject } from './existing-objects.js';
import { BARE_EXTENSION_NAME, EXTENSION } from './identity.js';
import { GARDENLET_TEMPLATE, ISSUER_NAMESPACE, issuerSecretName, SEED_REQUEST_SHAPE } from './names.js';
import { manageSeedAccounts, readNamesakeShoot, TOKEN_BY_PATH } from './rules.js';
import { labelledShoot, secretScheme } from './secrets.js';
import { managedSeedToSeed, seedToManagedSeed, templateBackup } from './seed-edges.js';
import { issuerSecret } from './shoot-edges.js';

const ISSUER_NAME = 'IssuerSecretName';

// Every deletion of a Shoot deletes this Secret, whether or not the Shoot ever had one.
const issuerDeletion: Pick<Measure, 'exceptions' | 'facts'> = {
  exceptions: [
    { resource: SECRETS, grant: { ...DELETE, id: 'issuer-name', needs: 'path', subject: asKind(ISSUER_NAME) } },
  ],
  facts: [{ resource: SHOOTS, relation: relate(issuerSecret(ISSUER_NAME), SELF) }],
};

const templateIdentity: EdgeLimit = {
  text: "a WorkloadIdentity as a ManagedSeed's backup credentials",
  covers: (relation) => relation === templateBackup,
  when: ({ from }) => kindOf(from) === WORKLOAD_IDENTITIES.kind,
  verbs: READ_CREDENTIALS,
};

const managedSeedCycle: Measure = {
  id: 'managed-seed-cycle',
  text: 'A parent seed may read and delete a managed Seed but inherits none of its Shoots and Secrets. The managed seed may read its ManagedSeed, but not change it or use its bootstrap objects.',
  edgeLimits: [
    {
      text: 'from a Seed to its ManagedSeed',
      covers: (relation) => relation === seedToManagedSeed,
      verbs: [...READ, 'delete'],
      firstHopOnly: true,
    },
    {
      text: 'from a ManagedSeed to its Seed',
      covers: (relation) => relation === managedSeedToSeed,
      verbs: READ,
      firstHopOnly: true,
    },
  ],
  admission: [ownSeedStatus],
};

const extensionBootstrapToken: Measure = {
  id: 'extension-bootstrap-token',
  text: "An extension may not create, read or change a bootstrap token, with which it could obtain a gardenlet's certificate.",
  withdraws: [{ resource: SECRETS, grant: TOKEN_BY_PATH }],
  admission: [
    {
      id: 'no-extension-token',
      text: "An extension's Secret must not be a bootstrap token.",
      resource: SECRETS,
      check: ({ agent, request }) =>
        agent.role === EXTENSION && isBootstrapToken(request)
          ? forbidden('extension client may not create bootstrap tokens')
          : undefined,
    },
  ],
};

const foreignIssuerSecret: Measure = {
  id: 'foreign-issuer-secret',
  text: "An agent may not plant signing keys for another seed's Shoot by labelling that Shoot's issuer Secret with one of its own.",
  admission: [
    {
      id: 'issuer-name',
      text: `A Secret in ${ISSUER_NAMESPACE} must be named <project>--<UID> after the Shoot in its labels.`,
      resource: SECRETS,
      operations: ['CREATE', 'UPDATE'],
      async check(subject) {
        if (subject.request.namespace !== ISSUER_NAMESPACE) return undefined;
        const shoot = await need(subject, SHOOTS, labelledShoot(subject), 403);
        const name = issuerSecretName(shoot, await lookUp(subject, NAMESPACES, { name: shoot.namespace }));
        return name === subject.request.name
          ? undefined
          : forbidden('the name must be <project>--<UID> of the labelled Shoot');
      },
    },
  ],
};

const namesakeSubresource: Measure = {
  id: 'namesake-subresource',
  text: 'An agent may get the Shoot in garden that has the name of its seed, but not the subresources of that Shoot.',
  withdraws: [{ resource: SHOOTS, grant: readNamesakeShoot.id }],
  exceptions: [{ resource: SHOOTS, grant: { ...readNamesakeShoot, id: 'namesake-itself', subresources: [''] } }],
};

const gardenletInSeedNamespace: Condition = {
  text: `for a gardenlet, ${inSeedNamespace.text}`,
  holds: (asked, agent) => agent.role === GARDENLET && inSeedNamespace.holds(asked, agent),
};

const seedAccountVerbs: Measure = {
  id: 'seed-account-verbs',
  text: 'A gardenlet may manage the ServiceAccounts in its seed namespace and request their tokens, but not impersonate them or delete them all at once.',
  withdraws: [{ resource: SERVICE_ACCOUNTS, grant: manageSeedAccounts.id }],
  exceptions: [
    { id: 'seed-namespace-account', verbs: [...CREATE, ...READ, ...CHANGE, 'delete'], subresources: [''] },
    { id: 'seed-namespace-token', verbs: CREATE, subresources: ['token'] },
  ].map((grant) => ({ resource: SERVICE_ACCOUNTS, grant: { ...grant, when: gardenletInSeedNamespace } })),
};

// The identity marks such callers.
const bareExtensionName: Measure = {
  id: BARE_EXTENSION_NAME,
  text: 'A user merely named extension-* is not an extension, whatever its groups. It must be the ServiceAccount itself.',
};

export function measures(rules: readonly ResourceRule[], settings: HardeningSettings): Measure[] {
  const templates = new Map([
    [MANAGED_SEEDS, MANAGED_SEED_TEMPLATE],
    [GARDENLETS, GARDENLET_TEMPLATE],
  ]);
  return [
    deleteUnreferenced(rules, SEED_REQUEST_SHAPE, issuerDeletion),
    selfGrantedReference({ rules, watched, templates }, settings),
    foreignBucket,
    managedSeedCycle,
    extensionBootstrapToken,
    looseBootstrapObject(secretScheme),
    foreignIssuerSecret,
    readOnlyReference([SECRETS, WORKLOAD_IDENTITIES], templateIdentity),
    uncheckedSecret(settings),
    leaderElectionLease,
    brokenManagedSeed(secretScheme),
    existingObject(ordinaryRules),
    namesakeSubresource,
    seedAccountVerbs,
    bareExtensionName,
  ];
}
