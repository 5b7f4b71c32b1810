import type { AdmissionRule, Case, Judgement } from '../../../admission/rules.js';
import { parseCertificateRequest, type CertificateRequest } from '../../../certificates/request.js';
import { messageOf } from '../../../kube/errors.js';
import { CERTIFICATE_SIGNING_REQUESTS, LEASES } from '../../../kube/resources.js';
import { GARDEN_NAMESPACE, LEADER_ELECTION_LEASE, SEED_LEASE_NAMESPACE } from '../names.js';
import { BASTIONS, MANAGED_SEEDS, SEEDS, SHOOT_STATES, SHOOTS } from '../resources.js';
import { requestedSeed, type ShapeTest } from '../seed-request.js';
import { backupRules } from './backups.js';
import { hostedHere } from './bootstrap.js';
import { forbidden, foreign, lookUp, need, onCreate, own, scheduledToCaller } from './judging.js';

const ownSeed = onCreate(SEEDS, "It must be the agent's own Seed.", (subject) => own(subject, subject.request.name));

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
    judge: (subject) => (subject.request.name === subject.agent.name ? undefined : asParent(subject)),
  },
  {
    id: 'create',
    text: "The Shoot of the same name must have the agent's seed as spec.seedName or status.seedName.",
    resource: SHOOT_STATES,
    operations: ['CREATE'],
    async judge(subject) {
      const shoot = await need(subject, SHOOTS, subject.request, 500);
      return own(subject, shoot.text('spec.seedName'), shoot.text('status.seedName'));
    },
  },
];

export const leaseRule: AdmissionRule = {
  id: 'create',
  text: `It must be ${SEED_LEASE_NAMESPACE}/<agent>, or named ${LEADER_ELECTION_LEASE}.`,
  resource: LEASES,
  operations: ['CREATE'],
  judge(subject) {
    const { namespace, name } = subject.request;
    if (name === LEADER_ELECTION_LEASE) return undefined;
    return namespace === SEED_LEASE_NAMESPACE ? own(subject, name) : foreign(subject);
  },
};

export function signingRequestRule(shape: readonly ShapeTest[]): AdmissionRule {
  return {
    id: 'create',
    text: "It must ask for a client certificate of the agent's own gardenlet.",
    resource: CERTIFICATE_SIGNING_REQUESTS,
    operations: ['CREATE'],
    judge(subject) {
      const [encoded = '', usages] = [subject.object.text('spec.request'), subject.object.texts('spec.usages[]')];
      let request: CertificateRequest;
      try {
        request = parseCertificateRequest(encoded);
      } catch (error) {
        return { code: 400, message: messageOf(error) };
      }
      const failed = shape.find((test) => !test.passes(request, usages));
      return failed
        ? forbidden(`can only create CSRs for seed clusters: ${failed.reason}`)
        : own(subject, requestedSeed(request));
    },
  };
}

async function asParent(subject: Case): Promise<Judgement> {
  const managedSeed = await lookUp(subject, MANAGED_SEEDS, { namespace: GARDEN_NAMESPACE, name: subject.request.name });
  if (!managedSeed) return foreign(subject);
  if (!managedSeed.has('metadata.deletionTimestamp')) {
    return forbidden('object can only be deleted if corresponding ManagedSeed has a deletion timestamp');
  }
  return managedSeed.has('spec.shoot') ? hostedHere(subject, managedSeed) : foreign(subject);
}
