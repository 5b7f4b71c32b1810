import { KubeClient } from '../../kube/client.js';
import { messageOf } from '../../kube/errors.js';
import { checkAdmission } from './admission.js';
import { checkAggregated } from './aggregated.js';
import { checkAlarms } from './alarms.js';
import { checkApprover } from './approver.js';
import { checkAuthorizers } from './authorizers.js';
import { checkBypasses } from './bypasses.js';
import { checkCache } from './cache.js';
import { checkConfinedWrites } from './confined-writes.js';
import { limit, unchecked, type Check, type Examination, type Finding } from './examination.js';
import { checkKinds, checkPermissions } from './reads.js';
import { checkWebhook } from './webhook.js';

const CHECKS = {
  permissions: checkPermissions,
  kinds: checkKinds,
  webhook: checkWebhook,
  authorizers: checkAuthorizers,
  cache: checkCache,
  admission: checkAdmission,
  aggregated: checkAggregated,
  writes: checkConfinedWrites,
  approver: checkApprover,
  bypasses: checkBypasses,
  alarms: checkAlarms,
  product: async ({ client, profile }) => (await profile.facts?.limitsOn?.(client))?.map(limit) ?? [],
} satisfies Record<string, Check>;

export type CheckName = keyof typeof CHECKS;
export type Diagnosis = { readonly check: CheckName } & Finding;

/** Throws only if the hub cannot be reached at all. */
export async function examine(
  subject: Omit<Examination, 'client'>,
  checks = Object.keys(CHECKS) as CheckName[],
): Promise<Diagnosis[]> {
  const client = new KubeClient(subject.credentials);
  try {
    await client.call({ method: 'GET', path: '/api' }).catch((cause: unknown) => {
      throw new Error(`cannot talk to ${subject.credentials.server}: ${messageOf(cause)}`, { cause });
    });
    const diagnoses: Diagnosis[] = [];
    // One after another, as the check of the cache counts calls to the webhook.
    for (const check of checks) {
      const findings = await CHECKS[check]({ ...subject, client }).catch((error: unknown) => [
        unchecked(messageOf(error)),
      ]);
      diagnoses.push(...findings.map((finding) => ({ check, ...finding })));
    }
    return diagnoses;
  } finally {
    client.close();
  }
}
