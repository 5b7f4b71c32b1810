import { LEASES, SECRETS } from '../../../kube/resources.js';
import { forbidden, own, type SeedRule } from '../admission/judging.js';
import { secretRule, type SecretScheme } from '../admission/secrets.js';
import { GARDENLET } from '../identity.js';
import { GENERATED_SECRET_PREFIX, LEADER_ELECTION_LEASE } from '../names.js';
import { SEEDS } from '../resources.js';
import type { Measure } from './measure.js';
import type { HardeningSettings } from './options.js';

// The smaller measures that every Gardener version needs.

const ACCOUNT_TOKEN_TYPE = 'kubernetes.io/service-account-token';

export function uncheckedSecret({ generatedSecretNamespace }: HardeningSettings): Measure {
  return {
    id: 'unchecked-secret',
    text: 'An agent may not create a Secret that Kubernetes would fill with the token of a ServiceAccount, nor put a generated bucket Secret in a namespace of its choosing.',
    admission: [
      {
        id: 'type-and-namespace',
        text: `The type must not be ${ACCOUNT_TOKEN_TYPE}, and a ${GENERATED_SECRET_PREFIX}* Secret must be in ${generatedSecretNamespace}.`,
        resource: SECRETS,
        check({ object, request }) {
          if (object.text('type') === ACCOUNT_TOKEN_TYPE)
            return forbidden(`the type must not be ${ACCOUNT_TOKEN_TYPE}`);
          const isMisplaced =
            request.name.startsWith(GENERATED_SECRET_PREFIX) && request.namespace !== generatedSecretNamespace;
          return isMisplaced
            ? forbidden(`a generated bucket Secret must be in ${generatedSecretNamespace}`)
            : undefined;
        },
      },
    ],
  };
}

export const leaderElectionLease: Measure = {
  id: 'leader-election-lease',
  text: `A gardenlet may not take the Lease ${LEADER_ELECTION_LEASE} on the hub, where it may be another gardenlet's. It elects its leader in its own cluster.`,
  admission: [
    {
      id: 'no-leader-election',
      text: `A gardenlet's Lease must not be named ${LEADER_ELECTION_LEASE}.`,
      resource: LEASES,
      check: ({ agent, request }) =>
        agent.role === GARDENLET && request.name === LEADER_ELECTION_LEASE
          ? forbidden('gardenlets elect no leader on the hub')
          : undefined,
    },
  ],
};

export function brokenManagedSeed(scheme: SecretScheme): Measure {
  const rule = secretRule(scheme, 'skip');
  return {
    id: 'broken-managed-seed',
    text: 'A ManagedSeed without its Shoot or template does not keep agents from creating the Secrets of other ManagedSeeds. This rule admits more than Gardener, never less.',
    admission: [
      {
        ...rule,
        id: 'create-despite-broken',
        text: `${rule.text} Broken ManagedSeeds are skipped.`,
        replaces: rule.id,
      },
    ],
  };
}

export const ownSeedStatus: SeedRule = {
  id: 'own-status',
  text: "It must be the agent's own Seed.",
  resource: SEEDS,
  subresources: ['status'],
  operations: ['UPDATE'],
  check: (subject) => own(subject, subject.request.name),
};
