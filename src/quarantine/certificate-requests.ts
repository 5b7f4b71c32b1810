import type { ApprovalDecision } from '../certificates/approver/judge.js';
import type { KubeClient } from '../kube/client/client.js';
import { messageOf } from '../util/errors.js';
import { QUARANTINE_RULE, QUARANTINED } from './record.js';
import { storedQuarantine } from './store.js';

/** Holds back the certificate of a quarantined agent. It asks the hub each time, and approves nothing if that fails. */
export function unlessQuarantined(client: KubeClient): (approval: ApprovalDecision) => Promise<ApprovalDecision> {
  return async (approval) => {
    const withheld = { ...approval, rule: QUARANTINE_RULE };
    try {
      const stored = await storedQuarantine(client, approval.agent ?? '');
      return stored ? { ...withheld, verdict: 'not-yet', reason: QUARANTINED } : approval;
    } catch (error) {
      return { ...withheld, verdict: 'unavailable', reason: messageOf(error) };
    }
  };
}
