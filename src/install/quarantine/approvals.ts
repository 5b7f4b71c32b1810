import type { Assessment } from '../../certificates/approver/judge.js';
import type { KubeClient } from '../../kube/client.js';
import { messageOf } from '../../kube/errors.js';
import { QUARANTINE_RULE, QUARANTINED } from '../../policy/quarantines.js';
import { storedQuarantine } from './store.js';

/** Asks the hub itself before each approval, and approves nothing without its answer. */
export function unlessQuarantined(client: KubeClient): (approval: Assessment) => Promise<Assessment> {
  return async (approval) => {
    const withheld = { ...approval, rule: QUARANTINE_RULE };
    try {
      const stored = await storedQuarantine(client, approval.agent ?? '');
      return stored ? { ...withheld, outcome: 'not-yet', reason: QUARANTINED } : approval;
    } catch (error) {
      return { ...withheld, outcome: 'unavailable', reason: messageOf(error) };
    }
  };
}
