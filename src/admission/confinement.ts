import type { Agent } from '../policy/profile.js';
import type { AdmissionRule, AdmissionWebhook, Case } from './rules.js';

// Admission rules that hold an agent to its own cluster where the authorizer sees no name and no content.

/** Why the write is refused, or undefined to admit it. */
export type Objection = string | undefined | Promise<string | undefined>;

export interface Confinement extends Omit<AdmissionRule, 'judge'> {
  readonly objection: (subject: Case, agent: Agent) => Objection;
}

export function confinementRule({ objection, ...rule }: Confinement): AdmissionRule {
  return {
    ...rule,
    async judge(subject) {
      const message = subject.agent && (await objection(subject, subject.agent));
      return message === undefined ? undefined : { code: 403, reason: 'Forbidden', message };
    },
  };
}

export function confiningWebhook(
  confinements: readonly Confinement[],
  reads: AdmissionWebhook['reads'] = [],
): AdmissionWebhook {
  return {
    name: 'agent-restriction.admission.seedgate.local',
    path: '/webhooks/admission/seedrestriction',
    callers: 'agents',
    reads,
    rules: confinements.map(confinementRule),
    // The authorizer has judged such a request already, and there is nothing to add.
    unmatched: () => undefined,
  };
}
