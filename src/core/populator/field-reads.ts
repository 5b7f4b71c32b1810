import type { ApiResource } from '../../kube/objects.js';
import { lookUpField, type FieldLookup, type KindSchema, type Step } from '../../kube/schemas.js';
import { EACH, EVERYTHING, stepsOf } from './fields.js';

/** A field that a profile file reads. One that no object can have would pass for absent, and could so open access. */
export interface FieldRead {
  readonly resource: ApiResource;
  readonly path: string;
  /** The type without which the profile would find no value there. */
  readonly type?: 'string' | 'boolean' | undefined;
  /** CEL takes the size of a text, and loops over the keys of a mapping, as it does with a list. */
  readonly isCel?: boolean;
  /** The last key is what CEL's `in` seeks, which in a list is a value and no field. */
  readonly isSought?: boolean;
  /** The object is a subresource's, such as a TokenRequest, which the kind's schema does not describe. */
  readonly isOfSubresource?: boolean;
  /** The problem, after the file and the line in which `key` is written. */
  says(problem: string, key?: string): string;
}

export interface FieldCheck {
  readonly errors: readonly string[];
  /** The reads that no schema describes. */
  readonly unchecked: readonly FieldRead[];
}

export const SCHEMA_AWAITED = "the hub has not yet published this kind's schema, to check the profile against";

const MAX_SHOWN = 10;
const TYPES = new Map([
  ['array', 'a list'],
  ['boolean', 'true or false'],
  ['integer', 'a number'],
  ['number', 'a number'],
  ['object', 'a mapping'],
  ['string', 'text'],
]);

export function checkFields(
  reads: readonly FieldRead[],
  schemaOf: (resource: ApiResource) => KindSchema | undefined,
): FieldCheck {
  const schemas = new Map(kindsReadBy(reads).map((resource) => [resource, schemaOf(resource)]));
  const [errors, unchecked] = [new Set<string>(), [] as FieldRead[]];
  for (const read of reads) {
    const steps = stepsOf(read.path).flatMap((step) => (step === EVERYTHING ? [] : [step === EACH ? null : step]));
    const lookup = lookUpField(read.isOfSubresource ? undefined : schemas.get(read.resource), steps);
    const error = errorOf(read, steps, lookup);
    if (error !== undefined) errors.add(error);
    if (lookup.result === 'undescribed') unchecked.push(read);
  }
  return { errors: [...errors], unchecked };
}

/** Throws with one line for each unknown field. Returns the reads that no schema describes. */
export function requireFields(...given: Parameters<typeof checkFields>): readonly FieldRead[] {
  const { errors, unchecked } = checkFields(...given);
  if (errors.length === 0) return unchecked;
  const more = errors.length > MAX_SHOWN ? [`and ${errors.length - MAX_SHOWN} more`] : [];
  throw new Error([...errors.slice(0, MAX_SHOWN), ...more].join('\n'));
}

export function kindsReadBy(reads: readonly FieldRead[] = []): ApiResource[] {
  return [...new Set(reads.map(({ resource }) => resource))];
}

/** One sentence for all of them, or none. */
export function describeUnchecked(reads: readonly FieldRead[]): string[] {
  const kinds = kindsReadBy(reads).map((resource) => {
    const paths = reads.flatMap((read) => (read.resource === resource ? read.path.replace(/(\[\])?(\.\*)?$/, '') : []));
    const [first = '', ...others] = new Set(paths);
    return `${resource.kind} (${first}${others.length > 0 ? ` and ${others.length} more` : ''})`;
  });
  return kinds.length > 0
    ? [`the profile's fields are not checked where no schema describes them: ${kinds.join(', ')}`]
    : [];
}

function errorOf(read: FieldRead, steps: readonly Step[], lookup: FieldLookup): string | undefined {
  if (lookup.result === 'undescribed') return undefined;
  const { kind } = read.resource;
  const type = TYPES.get(lookup.type ?? '');
  if (lookup.result === 'found') {
    if (!read.type || !type || read.type === lookup.type) return undefined;
    const hint = lookup.type === 'array' ? '; write [] for its entries' : '';
    return read.says(`${pathOf(steps)} of ${kind} is ${type}, where ${TYPES.get(read.type) ?? ''} is needed${hint}`);
  }
  const [parent, step] = [pathOf(steps.slice(0, lookup.at)), steps[lookup.at] ?? undefined];
  if (step === undefined && read.isCel) return undefined;
  if (read.isSought && lookup.type === 'array' && lookup.at === steps.length - 1) return undefined;
  const known = lookup.fields.toSorted().join(', ') || 'none';
  const hint =
    lookup.type === 'object' && step !== undefined
      ? `${parent || 'it'} has: ${known}`
      : `${parent || 'it'} is ${type ?? lookup.type}`;
  return read.says(`${kind} has no field ${pathOf(steps.slice(0, lookup.at + 1))}; ${hint}`, step);
}

function pathOf(steps: readonly Step[]): string {
  const written = steps.map((step) => (step !== null && /^[\w-]+$/.test(step) ? `.${step}` : `[${step ?? ''}]`));
  return written.join('').replace(/^\./, '');
}
