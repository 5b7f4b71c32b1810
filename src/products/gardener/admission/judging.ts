import {
  Refused,
  type AdmissionResult,
  type AdmissionRule,
  type Refusal,
  type ReviewContext,
} from '../../../core/admission/rules.js';
import type { HubView } from '../../../core/populator/edge-rules.js';
import { Fields } from '../../../core/populator/fields.js';
import { qualifiedResource, type ApiResource, type ObjectName } from '../../../kube/objects.js';

// Helpers for the rules of Gardener's SeedRestriction webhook. Status codes and messages are Gardener's.

/** A hub without objects, for finding the references that an object has by itself. */
export const EMPTY_HUB: HubView = { object: () => undefined, isPast: () => false };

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
  return onCreate(resource, text, (review) => requireOwnSeed(review, review.object.text('spec.seedName')));
}

export function forbidden(message: string): Refusal {
  return { code: 403, message };
}

export function invalid(message: string): Refusal {
  return { code: 422, message };
}

export function notOwnSeed({ agent }: ReviewContext): Refusal {
  return forbidden(`object does not belong to seed ${JSON.stringify(agent.name)}`);
}

/** Admits if any of these seed names is the caller's. */
export function requireOwnSeed(review: ReviewContext, ...seeds: readonly (string | undefined)[]): AdmissionResult {
  return seeds.includes(review.agent.name) ? undefined : notOwnSeed(review);
}

export function notFound({ kind, group }: ApiResource, name: string): string {
  return `${qualifiedResource(kind, group)} ${JSON.stringify(name)} not found`;
}

export async function lookUp(
  { apiReader }: ReviewContext,
  resource: ApiResource,
  name: ObjectName,
): Promise<Fields | undefined> {
  const found = await apiReader.get(resource, name);
  return found && new Fields(found);
}

/** Refuses the request with the code if there is no such object. */
export async function requireObject(
  review: ReviewContext,
  resource: ApiResource,
  name: ObjectName,
  code: 403 | 500,
): Promise<Fields> {
  const found = await lookUp(review, resource, name);
  if (!found) throw new Refused({ code, message: notFound(resource, name.name) });
  return found;
}

/** Admits if the object is scheduled to the caller's seed. */
export async function scheduledHere(
  review: ReviewContext,
  resource: ApiResource,
  name: ObjectName,
  code: 403 | 500,
): Promise<AdmissionResult> {
  return requireOwnSeed(review, (await requireObject(review, resource, name, code)).text('spec.seedName'));
}
