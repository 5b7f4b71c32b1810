import { parseCertificateRequest, type CertificateRequest } from '../../../certificates/request.js';
import type { AdmissionResult, AdmissionRule, ReviewContext } from '../../../core/admission/rules.js';
import { CERTIFICATE_SIGNING_REQUESTS, LEASES } from '../../../kube/resources.js';
import { messageOf } from '../../../util/errors.js';
import { GARDEN_NAMESPACE, LEADER_ELECTION_LEASE, SEED_LEASE_NAMESPACE } from '../names.js';
import { BASTIONS, MANAGED_SEEDS, SEEDS, SHOOT_STATES, SHOOTS } from '../resources.js';
import { requestedSeed, type ShapeTest } from '../seed-request.js';
import { backupRules } from './backups.js';
import { hostedHere } from './bootstrap.js';
import {
  forbidden,
  notOwnSeed,
  lookUp,
  requireObject,
  onCreate,
  requireOwnSeed,
  scheduledToCaller,
} from './judging.js';

const ownSeed = onCreate(SEEDS, "It must be the agent's own Seed.", (review) =>
  requireOwnSeed(review, review.request.name),
);

export const ownSeedUpdate: AdmissionRule = { ...ownSeed, id: 'update', operations: ['UPDATE'] };

/** The rules that are the same in every Gardener version. */
export const commonRules: readonly AdmissionRule[] = [
  ...backupRules,
  scheduledToCaller(BASTIONS),
  ownSeed,
  ownSeedUpdate,
  {
    id: 'delete',
    text: "It must be the agent's own Seed, or that of a ManagedSeed which the agent hosts and which is being deleted.",
    resource: SEEDS,
    operations: ['DELETE'],
    judge: (review) => (review.request.name === review.agent.name ? undefined : asParent(review)),
  },
  {
    id: 'create',
    text: "The Shoot of the same name must have the agent's seed as spec.seedName or status.seedName.",
    resource: SHOOT_STATES,
    operations: ['CREATE'],
    async judge(review) {
      const shoot = await requireObject(review, SHOOTS, review.request, 500);
      return requireOwnSeed(review, shoot.text('spec.seedName'), shoot.text('status.seedName'));
    },
  },
];

export const leaseRule: AdmissionRule = {
  id: 'create',
  text: `It must be ${SEED_LEASE_NAMESPACE}/<agent>, or named ${LEADER_ELECTION_LEASE}.`,
  resource: LEASES,
  operations: ['CREATE'],
  judge(review) {
    const { namespace, name } = review.request;
    if (name === LEADER_ELECTION_LEASE) return undefined;
    return namespace === SEED_LEASE_NAMESPACE ? requireOwnSeed(review, name) : notOwnSeed(review);
  },
};

export function signingRequestRule(shape: readonly ShapeTest[]): AdmissionRule {
  return {
    id: 'create',
    text: "It must ask for a client certificate of the agent's own gardenlet.",
    resource: CERTIFICATE_SIGNING_REQUESTS,
    operations: ['CREATE'],
    judge(review) {
      const [encoded = '', usages] = [review.object.text('spec.request'), review.object.texts('spec.usages[]')];
      let request: CertificateRequest;
      try {
        request = parseCertificateRequest(encoded);
      } catch (error) {
        return { code: 400, message: messageOf(error) };
      }
      const failed = shape.find((test) => !test.passes(request, usages));
      return failed
        ? forbidden(`can only create CSRs for seed clusters: ${failed.reason}`)
        : requireOwnSeed(review, requestedSeed(request));
    },
  };
}

async function asParent(review: ReviewContext): Promise<AdmissionResult> {
  const managedSeed = await lookUp(review, MANAGED_SEEDS, { namespace: GARDEN_NAMESPACE, name: review.request.name });
  if (!managedSeed) return notOwnSeed(review);
  if (!managedSeed.has('metadata.deletionTimestamp')) {
    return forbidden('object can only be deleted if corresponding ManagedSeed has a deletion timestamp');
  }
  return managedSeed.has('spec.shoot') ? hostedHere(review, managedSeed) : notOwnSeed(review);
}
