import { LookupError, type Case } from '../../../admission/rules.js';
import { qualifiedResource, type ApiResource } from '../../../kube/objects.js';
import { SECRETS } from '../../../kube/resources.js';
import { judgementOf, type SeedRule } from '../admission/judging.js';
import type { Measure } from '../hardening/measure.js';
import { INTERNAL_SECRETS, SHOOT_STATES } from '../resources.js';

// Gardener admits the create of any object that exists, so that the API server answers "already exists".

// Nobody can be allowed to learn that these exist without being allowed to read the keys in them.
const NEVER_READ: readonly ApiResource[] = [SECRETS, INTERNAL_SECRETS, SHOOT_STATES];

export function checksExistence({ resource, operations = ['CREATE'] }: SeedRule): boolean {
  return operations.includes('CREATE') && !NEVER_READ.includes(resource);
}

export function waivedIfExisting(rule: SeedRule): SeedRule {
  if (!checksExistence(rule)) return rule;
  return {
    ...rule,
    text: `${rule.text} If the name is taken, the request is left for the API server to refuse.`,
    waiver: { id: 'already-exists', applies: (subject) => exists(subject, rule.resource) },
  };
}

export function existingObject(rules: readonly SeedRule[]): Measure {
  return {
    id: 'existing-object',
    text: 'A create is not admitted merely because the name is taken: if that object vanished before the write, an unchecked one would be stored. The agent is still told that it already exists.',
    admission: rules.filter(checksExistence).map(conflictIfExisting),
  };
}

function conflictIfExisting(rule: SeedRule): SeedRule {
  const { group, plural } = rule.resource;
  return {
    ...rule,
    id: 'create-or-conflict',
    text: `${rule.text} If not, and the name is taken, the answer is 409.`,
    replaces: rule.id,
    async check(subject) {
      const rejection = await judgementOf(rule.check, subject);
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
