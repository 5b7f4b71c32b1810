import type { AdmissionRequest, AdmissionWebhook, Judgement } from '../../../admission/rules.js';
import type { ApiResource } from '../../../kube/objects.js';
import { BACKUP_BUCKETS, BACKUP_ENTRIES, MANAGED_SEEDS, SEEDS, SHOOTS } from '../resources.js';
import { admissionRule, type SeedRule } from './judging.js';

export interface SeedRestriction {
  readonly rules: readonly SeedRule[];
  /** The kinds that these rules get, beyond those that every version does. */
  readonly gets: readonly ApiResource[];
  /** Answers a request for a resource that no rule is about. */
  readonly otherResource: (request: AdmissionRequest) => Judgement;
}

export function seedRestriction({ rules, gets, otherResource }: SeedRestriction): AdmissionWebhook {
  const gotten = new Set([BACKUP_BUCKETS, BACKUP_ENTRIES, MANAGED_SEEDS, SEEDS, SHOOTS, ...gets]);
  return {
    name: 'seed-restriction.gardener.cloud',
    path: '/webhooks/admission/seedrestriction',
    callers: 'agents',
    rules: rules.map(admissionRule),
    reads: [...gotten].map((resource) => ({ resource, verb: 'get' })),
    unmatched(request) {
      const isRestricted = rules.some(
        ({ resource, hardening }) =>
          !hardening && resource.group === request.group && resource.plural === request.resource,
      );
      if (!isRestricted) return otherResource(request);
      const [what, value] = request.subresource
        ? ['subresource', request.subresource]
        : ['operation', request.operation];
      return { code: 400, message: `unexpected ${what}: ${JSON.stringify(value)}` };
    },
  };
}
