import { LookupError, resultOf, type AdmissionRule, type ReviewContext } from '../../../core/admission/rules.js';
import { qualifiedResource, type ApiResource } from '../../../kube/objects.js';
import { SECRETS } from '../../../kube/resources.js';
import { INTERNAL_SECRETS, SHOOT_STATES } from '../resources.js';

// Gardener admits the create of any object that exists, so that the API server answers "already exists".

// Looking these up would need the right to get them, with which seedgate could read the keys in them.
const NEVER_READ: readonly ApiResource[] = [SECRETS, INTERNAL_SECRETS, SHOOT_STATES];

export function checksExistence({ resource, operations }: AdmissionRule): boolean {
  return operations.includes('CREATE') && !NEVER_READ.includes(resource);
}

export function waivedIfExisting(rule: AdmissionRule): AdmissionRule {
  if (!checksExistence(rule)) return rule;
  return {
    ...rule,
    text: `${rule.text} If the name is taken, the request is left for the API server to refuse.`,
    waiver: { id: 'already-exists', applies: (review) => exists(review, rule.resource) },
  };
}

export function conflictIfExisting(rule: AdmissionRule): AdmissionRule {
  const { group, plural } = rule.resource;
  return {
    ...rule,
    id: 'create-or-conflict',
    text: `${rule.text} If not, and the name is taken, the answer is 409.`,
    replaces: rule.id,
    async judge(review) {
      const refusal = await resultOf(rule.judge, review);
      if (!refusal || !(await exists(review, rule.resource))) return refusal;
      const { name } = review.request;
      const message = `${qualifiedResource(plural, group)} ${JSON.stringify(name)} already exists`;
      return { code: 409, reason: 'AlreadyExists', message, details: { group, kind: plural, name } };
    },
  };
}

/** If the look-up fails, the object counts as absent, so the rule's own refusal stands. */
async function exists({ apiReader, request }: ReviewContext, resource: ApiResource): Promise<boolean> {
  try {
    return (await apiReader.get(resource, request)) !== undefined;
  } catch (error) {
    if (error instanceof LookupError) return false;
    throw error;
  }
}
