import { Refused, type AdmissionRule, type Case, type Judgement, type Rejection } from '../../../admission/rules.js';
import { qualifiedResource, type ApiResource, type ObjectName } from '../../../kube/objects.js';
import { Fields } from '../../../policy/fields.js';
import type { World } from '../../../policy/relations.js';

// What all seed restriction rules are made of. Codes and messages are Gardener's.

/** For reading an object's own references, apart from any other object and the clock. */
export const EMPTY_WORLD: World = { object: () => undefined, isPast: () => false };

export function onCreate(
  resource: ApiResource,
  text: string,
  judge: AdmissionRule['judge'],
  id = 'create',
): AdmissionRule {
  return { id, text, resource, operations: ['CREATE'], judge };
}

export function scheduledToCaller(resource: ApiResource): AdmissionRule {
  const text = "spec.seedName must be the agent's seed.";
  return onCreate(resource, text, (subject) => own(subject, subject.object.text('spec.seedName')));
}

export function forbidden(message: string): Rejection {
  return { code: 403, message };
}

export function invalid(message: string): Rejection {
  return { code: 422, message };
}

export function foreign({ agent }: Case): Rejection {
  return forbidden(`object does not belong to seed ${JSON.stringify(agent.name)}`);
}

/** Admits if any of these seed names is the caller's. */
export function own(subject: Case, ...seeds: readonly (string | undefined)[]): Judgement {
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
  if (!found) throw new Refused({ code, message: notFound(resource, name.name) });
  return found;
}

/** Admits if the object is scheduled to the caller's seed. */
export async function scheduledHere(
  subject: Case,
  resource: ApiResource,
  name: ObjectName,
  code: 403 | 500,
): Promise<Judgement> {
  return own(subject, (await need(subject, resource, name, code)).text('spec.seedName'));
}
