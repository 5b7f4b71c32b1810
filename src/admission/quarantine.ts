import { CLUSTER_ROLES } from '../kube/resources.js';
import { APPROVAL_PREFIX } from '../policy/approved-references.js';
import type { Authorizer } from '../policy/authorizer.js';
import { NOT_KNOWN, QUARANTINE_PREFIX, QUARANTINE_RULE, QUARANTINED } from '../policy/quarantines.js';
import type { AdmissionDecision } from './admitter.js';
import { CONFINE_WRITES } from './confine-writes.js';
import { forbiddenIf, type AdmissionRequest } from './rules.js';

/** Comes first at every webhook and in every mode. Undefined leaves the request to the webhook's own rules. */
export function quarantineRefusal(
  { profile, quarantines }: Authorizer,
  { caller, group, resource, name }: AdmissionRequest,
): AdmissionDecision | undefined {
  const agent = profile.identity.identify(caller);
  if (!agent || CONFINE_WRITES.exemptGroups.includes(group)) return undefined;
  const refusal = { verdict: 'deny', agent, rule: QUARANTINE_RULE, hardening: undefined } as const;
  if (quarantines.get(agent.name)) return { ...refusal, rejection: forbiddenIf(QUARANTINED) };
  const isRecord = [QUARANTINE_PREFIX, APPROVAL_PREFIX].some((prefix) => name.startsWith(prefix));
  if (group === CLUSTER_ROLES.group && resource === CLUSTER_ROLES.plural && isRecord) {
    return { ...refusal, rejection: forbiddenIf('no agent may write a quarantine or an approval') };
  }
  if (quarantines.areKnown()) return undefined;
  return { ...refusal, verdict: 'unavailable', rejection: { code: 503, message: NOT_KNOWN } };
}
