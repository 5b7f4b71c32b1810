import { changesOnly } from '../../../core/admission/changes.js';
import type { AdmissionRule } from '../../../core/admission/rules.js';
import type { Policy } from '../../../core/authorizer/policy.js';
import type { ApiResource } from '../../../kube/objects.js';
import { LEASES, SECRETS } from '../../../kube/resources.js';
import { forbidden, onCreate } from '../admission/judging.js';
import { ownSeedUpdate } from '../admission/rules.js';
import { secretRule, type SecretScheme } from '../admission/secrets.js';
import { GENERATED_SECRET_PREFIX, isBootstrapToken, LEADER_ELECTION_LEASE } from '../names.js';

/** Ties admission rules to a hardening rule of the profile's file. */
export function under(hardening: string, ...rules: readonly AdmissionRule[]): AdmissionRule[] {
  return rules.map((rule) => ({ ...rule, hardening }));
}

export const ownSeedStatus: AdmissionRule = { ...ownSeedUpdate, id: 'own-status', subresources: ['status'] };

export const noExtensionToken = onCreate(
  SECRETS,
  "An extension's Secret must not be a bootstrap token.",
  ({ agent, request }) =>
    agent.role === 'extension' && isBootstrapToken(request)
      ? forbidden('extension client may not create bootstrap tokens')
      : undefined,
  'no-extension-token',
);

const noLeaderElection = onCreate(
  LEASES,
  `A gardenlet's Lease must not be named ${LEADER_ELECTION_LEASE}.`,
  ({ agent, request }) =>
    agent.role === 'gardenlet' && request.name === LEADER_ELECTION_LEASE
      ? forbidden('gardenlets elect no leader on the hub')
      : undefined,
  'no-leader-election',
);

function generatedSecretRule(home: string): AdmissionRule {
  const text = `A ${GENERATED_SECRET_PREFIX}* Secret must be in ${home}.`;
  const judge: AdmissionRule['judge'] = ({ request }) => {
    if (!request.name.startsWith(GENERATED_SECRET_PREFIX) || request.namespace === home) return undefined;
    return forbidden(`a generated bucket Secret must be in ${home}, as the option generated-secret-namespace says`);
  };
  return onCreate(SECRETS, text, judge, 'type-and-namespace');
}

export function smallHoles(scheme: SecretScheme, profile: Policy, option: (name: string) => string): AdmissionRule[] {
  const skipping = secretRule(scheme, profile, 'skip');
  const text = `${skipping.text} Broken ManagedSeeds are skipped.`;
  return [
    ...under('unchecked-secret', generatedSecretRule(option('generated-secret-namespace'))),
    ...under('leader-election-lease', noLeaderElection),
    ...under('broken-managed-seed', { ...skipping, id: 'create-despite-broken', text, replaces: skipping.id }),
  ];
}

/**
 * A gardenlet patches credentials to set its finalizer. The authorizer cannot see what a patch changes, so this checks
 * it.
 */
export function finalizersOnly(...credentials: readonly ApiResource[]): AdmissionRule[] {
  return credentials.map((resource) => ({
    id: 'finalizers-only',
    text: 'Only the finalizers may change, unless the object is one that the agent maintains.',
    hardening: 'read-only-reference',
    resource,
    operations: ['UPDATE'],
    judge(review) {
      const { group, namespace, name } = review.request;
      // The API server may raise the generation along with the finalizers.
      if (changesOnly(review.request, ['metadata.finalizers', 'metadata.generation'])) return undefined;
      const { verdict } = review.authorize({ verb: 'update', group, resource: resource.plural, namespace, name });
      return verdict === 'allow' ? undefined : forbidden(`only the finalizers of this ${resource.kind} may be changed`);
    },
  }));
}
