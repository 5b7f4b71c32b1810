import { CLUSTER_ROLES } from '../kube/resources.js';
import type { Authorizer } from '../policy/authorizer.js';
import { NOT_READ_YET, QUARANTINE_PREFIX, QUARANTINE_RULE, QUARANTINED } from '../policy/quarantines.js';
import type { AdmissionDecision } from './admitter.js';
import { CONFINE_WRITES } from './confine-writes.js';
import { forbiddenIf, type AdmissionRequest } from './rules.js';

/** Has no rules of its own. It is there to be sent the writes that no other webhook is registered for. */
export const QUARANTINE_WEBHOOK = {
  webhook: { name: 'quarantine.admission.seedgate.local', path: '/webhooks/admission/quarantine' },
  admit: (): Promise<undefined> => Promise.resolve(undefined),
};

/** Comes first at every webhook and in every mode. Undefined leaves the request to the webhook's own rules. */
export function quarantineRefusal(
  { profile, quarantines }: Authorizer,
  { caller, group, resource, name }: AdmissionRequest,
): AdmissionDecision | undefined {
  const agent = profile.identity.identify(caller);
  if (!agent || CONFINE_WRITES.exemptGroups.includes(group)) return undefined;
  const refusal = { verdict: 'deny', agent, rule: QUARANTINE_RULE, hardening: undefined } as const;
  if (quarantines.get(agent.name)) return { ...refusal, rejection: forbiddenIf(QUARANTINED) };
  if (group === CLUSTER_ROLES.group && resource === CLUSTER_ROLES.plural && name.startsWith(QUARANTINE_PREFIX)) {
    return { ...refusal, rejection: forbiddenIf('no agent may place, change or lift a quarantine') };
  }
  if (quarantines.areKnown()) return undefined;
  return { ...refusal, verdict: 'unavailable', rejection: { code: 503, message: NOT_READ_YET } };
}
