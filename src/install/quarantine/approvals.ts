import type { Logger } from 'pino';
import type { Assessment } from '../../certificates/approver/judge.js';
import type { KubeClient } from '../../kube/client.js';
import { hasStatus, messageOf } from '../../kube/errors.js';
import { QUARANTINE_PREFIX, QUARANTINE_RULE, QUARANTINED, QUARANTINES } from '../../policy/quarantines.js';

/** Asks the hub itself before each approval. Only a lack of permission, as under older RBAC, passes for no quarantine. */
export function unlessQuarantined(client: KubeClient, log: Logger): (approval: Assessment) => Promise<Assessment> {
  return async (approval) => {
    const withheld = { ...approval, rule: QUARANTINE_RULE };
    try {
      const stored = await client.get(QUARANTINES.resource, { name: QUARANTINE_PREFIX + (approval.agent ?? '') });
      return stored ? { ...withheld, outcome: 'not-yet', reason: QUARANTINED } : approval;
    } catch (error) {
      if (!hasStatus(error, 403)) return { ...withheld, outcome: 'unavailable', reason: messageOf(error) };
      log.warn({ agent: approval.agent }, 'missing permission to get clusterroles, so a quarantine would not be seen');
      return approval;
    }
  };
}
