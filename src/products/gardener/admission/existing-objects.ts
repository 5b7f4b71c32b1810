import { judgementOf, LookupError, type AdmissionRule, type Case } from '../../../admission/rules.js';
import { qualifiedResource, type ApiResource } from '../../../kube/objects.js';
import { SECRETS } from '../../../kube/resources.js';
import { INTERNAL_SECRETS, SHOOT_STATES } from '../resources.js';

// Gardener admits the create of any object that exists, so that the API server answers "already exists".

// Nobody can be allowed to learn that these exist without being allowed to read the keys in them.
const NEVER_READ: readonly ApiResource[] = [SECRETS, INTERNAL_SECRETS, SHOOT_STATES];

export function checksExistence({ resource, operations }: AdmissionRule): boolean {
  return operations.includes('CREATE') && !NEVER_READ.includes(resource);
}

export function waivedIfExisting(rule: AdmissionRule): AdmissionRule {
  if (!checksExistence(rule)) return rule;
  return {
    ...rule,
    text: `${rule.text} If the name is taken, the request is left for the API server to refuse.`,
    waiver: { id: 'already-exists', applies: (subject) => exists(subject, rule.resource) },
  };
}

export function conflictIfExisting(rule: AdmissionRule): AdmissionRule {
  const { group, plural } = rule.resource;
  return {
    ...rule,
    id: 'create-or-conflict',
    text: `${rule.text} If not, and the name is taken, the answer is 409.`,
    replaces: rule.id,
    async judge(subject) {
      const rejection = await judgementOf(rule.judge, subject);
      if (!rejection || !(await exists(subject, rule.resource))) return rejection;
      const { name } = subject.request;
      const message = `${qualifiedResource(plural, group)} ${JSON.stringify(name)} already exists`;
      return { code: 409, reason: 'AlreadyExists', message, details: { group, kind: plural, name } };
    },
  };
}

/** A look-up that fails leaves the rule's own refusal standing. */
async function exists({ lookups, request }: Case, resource: ApiResource): Promise<boolean> {
  try {
    return (await lookups.get(resource, request)) !== undefined;
  } catch (error) {
    if (error instanceof LookupError) return false;
    throw error;
  }
}
