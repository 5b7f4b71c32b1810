import type { AdmissionRule, Case, Judgement, Rejection } from '../../../admission/rules.js';
import { qualifiedResource, type ApiResource, type ObjectName } from '../../../kube/objects.js';
import { Fields } from '../../../policy/fields.js';
import type { Agent } from '../../../policy/profile.js';
import type { World } from '../../../policy/relations.js';

// What all seed restriction rules are made of. Codes and messages are Gardener's.

export interface SeedCase extends Case {
  readonly agent: Agent;
}

export type Check = (subject: SeedCase) => Judgement | Promise<Judgement>;

export interface SeedRule extends Omit<AdmissionRule, 'judge' | 'operations'> {
  /** CREATE, unless given. */
  readonly operations?: AdmissionRule['operations'];
  readonly check: Check;
}

/** For reading an object's own references, apart from any other object and the clock. */
export const EMPTY_WORLD: World = { object: () => undefined, isPast: () => false };

/** Ends a check that needs an object which does not exist. */
class Missing extends Error {
  constructor(readonly rejection: Rejection) {
    super(rejection.message);
  }
}

export function admissionRule({ check, operations = ['CREATE'], ...rule }: SeedRule): AdmissionRule {
  return {
    ...rule,
    operations,
    judge({ agent, ...subject }) {
      if (!agent) throw new Error('the seed restriction judges agents only');
      return judgementOf(check, { ...subject, agent });
    },
  };
}

export async function judgementOf(check: Check, subject: SeedCase): Promise<Judgement> {
  try {
    return await check(subject);
  } catch (error) {
    if (error instanceof Missing) return error.rejection;
    throw error;
  }
}

export function forbidden(message: string): Rejection {
  return { code: 403, message };
}

export function invalid(message: string): Rejection {
  return { code: 422, message };
}

export function foreign({ agent }: SeedCase): Rejection {
  return forbidden(`object does not belong to seed ${JSON.stringify(agent.name)}`);
}

/** Admits if any of these seed names is the caller's. */
export function own(subject: SeedCase, ...seeds: readonly (string | undefined)[]): Judgement {
  return seeds.includes(subject.agent.name) ? undefined : foreign(subject);
}

export function notFound({ kind, group }: ApiResource, name: string): string {
  return `${qualifiedResource(kind, group)} ${JSON.stringify(name)} not found`;
}

export async function lookUp({ lookups }: Case, resource: ApiResource, name: ObjectName): Promise<Fields | undefined> {
  const found = await lookups.get(resource, name);
  return found && new Fields(found);
}

/** Refuses the request with the code if there is no such object. */
export async function need(subject: Case, resource: ApiResource, name: ObjectName, code: 403 | 500): Promise<Fields> {
  const found = await lookUp(subject, resource, name);
  if (!found) throw new Missing({ code, message: notFound(resource, name.name) });
  return found;
}

/** Admits if the object is scheduled to the caller's seed. */
export async function scheduledHere(
  subject: SeedCase,
  resource: ApiResource,
  name: ObjectName,
  code: 403 | 500,
): Promise<Judgement> {
  return own(subject, (await need(subject, resource, name, code)).text('spec.seedName'));
}
