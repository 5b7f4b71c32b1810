import type { ApiResource } from '../kube/objects.js';
import type { FieldRead } from '../policy/field-reads.js';
import type { Inputs } from './cel/expressions.js';
import { INPUTS as ADMISSION_INPUTS } from './compile/admission.js';
import { ALARM_INPUTS, SHARED_TYPES } from './compile/alarms.js';
import type { Context } from './compile/context.js';
import { INPUTS as EDGE_INPUTS } from './compile/edges.js';
import { PLACEHOLDER_TYPES, referenceFieldsOf } from './compile/ends.js';
import { parseTemplate, parseVertex, placeholdersOf } from './compile/templates.js';
import type { Place, Placed } from './place.js';
import type { EntryOf } from './schema.js';

/** A write to any other subresource sends an object of another kind. */
const SAME_KIND = ['', 'status', 'approval', 'finalize', 'finalizers', 'ephemeralcontainers', 'resize'];
/** Kubernetes selects by these, though they are no fields. */
const SELECTOR_ALIASES = ['jobs status.successful', 'pods spec.host'];

/**
 * The fields that a profile's own file reads, under any options. Those of a built-in profile that it extends are left
 * out: tests hold them to their product, and a hub of an older release may rightly lack some.
 */
export function fieldReadsOf(context: Context): FieldRead[] {
  const { sections } = context;
  const own = <T>(entries: Iterable<Placed<T>>): Placed<T>[] =>
    [...entries].filter(({ place }) => place.depth === sections.place.depth);
  const exceptions = own(sections.hardening).flatMap(({ exceptions, place }) => place.at('exceptions').all(exceptions));
  const watches = [...sections.watch].map(([kind, watch]) => ({ ...watch, kind }));
  return [
    ...own(sections.edges).flatMap((entry) => readsOfEdge(entry, context)),
    ...own(sections.admission).flatMap((entry) => readsOfAdmissionRule(entry, context)),
    ...own(sections.alarms).flatMap((entry) => readsOfAlarm(entry, context)),
    ...[...own(sections.grants), ...exceptions].flatMap((entry) => readsOfGrant(entry, context)),
    ...own(watches).flatMap(({ kind, required, defaults = {}, place }) => {
      const resource = context.kinds.resource(kind, place);
      return [
        ...listed(resource, required, place.at('required')),
        ...Object.entries(defaults).flatMap(([path, value]) =>
          (typeof value === 'string' ? [path] : Object.keys(value).map((key) => `${path}[${key}]`)).map((field) =>
            fieldRead(resource, field, place.at('defaults', path), 'string'),
          ),
        ),
      ];
    }),
  ];
}

function readsOfEdge(entry: Placed<EntryOf<'edges'>>, context: Context): FieldRead[] {
  const { place } = entry;
  const resource = context.kinds.resource(entry.on, place);
  const ends = [...place.at('from').each(entry.from), ...place.at('to').each(entry.to)].flatMap(([end, at]) => {
    if (typeof end !== 'string') {
      return referenceFieldsOf(end, context, at).map((path) => fieldRead(resource, path, at.at('ref'), 'string'));
    }
    const { namespace, name } = parseVertex(end, context, at);
    return [namespace, name].flatMap(placeholdersOf).flatMap((placeholder) => {
      if (placeholder === 'name' || placeholder === 'namespace') return [];
      if (!placeholder.startsWith('variables.')) return fieldRead(resource, placeholder, at, 'string');
      return readsOfCel(placeholder, { resource, inputs: EDGE_INPUTS, types: PLACEHOLDER_TYPES }, context, at);
    });
  });
  const where = Object.entries(entry.where ?? {}).map(([path, value]) => {
    // The empty text alone asks for absence, which a field of any type can have.
    const type = value === true ? 'boolean' : [value].flat().some(Boolean) ? 'string' : undefined;
    return fieldRead(resource, path, place.at('where', path), type);
  });
  return [...ends, ...where, ...readsOfConditions(entry, { resource, inputs: EDGE_INPUTS }, context)];
}

function readsOfAdmissionRule(entry: Placed<EntryOf<'admission'>>, context: Context): FieldRead[] {
  const { kind, subresources = [], mayChange, requires, place } = entry;
  const resource = context.kinds.resource(kind, place);
  const isOfSubresource = !subresources.every((name) => SAME_KIND.includes(name));
  return [
    ...listed(resource, mayChange, place.at('mayChange')),
    ...readsOfCel(requires, { resource, inputs: ADMISSION_INPUTS }, context, place.at('requires')),
  ].map((read) => ({ ...read, isOfSubresource }));
}

function readsOfAlarm(entry: Placed<EntryOf<'alarms'>>, context: Context): FieldRead[] {
  const use = { resource: context.kinds.resource(entry.on, entry.place), inputs: ALARM_INPUTS };
  return [
    ...readsOfConditions(entry, use, context),
    ...readsOfCel(entry.shares, { ...use, types: SHARED_TYPES }, context, entry.place.at('shares')),
  ];
}

function readsOfGrant({ kind, fieldSelector, place }: Placed<EntryOf<'grants'>>, context: Context): FieldRead[] {
  if (fieldSelector === undefined) return [];
  const resource = context.kinds.resource(kind, place);
  const [key = '', ...placeholders] = parseTemplate(fieldSelector.split('=')[0] ?? '', context, place);
  if (placeholders.length > 0 || SELECTOR_ALIASES.includes(`${resource.plural} ${key}`)) return [];
  return [fieldRead(resource, key, place.at('fieldSelector'))];
}

/** How an expression is compiled, and what its `object` is. */
interface CelUse {
  readonly resource: ApiResource;
  readonly inputs: Inputs;
  readonly types?: string[];
}

function readsOfConditions(entry: Placed<Pick<EntryOf<'edges'>, 'when'>>, use: CelUse, context: Context): FieldRead[] {
  return entry.place
    .at('when')
    .each(entry.when)
    .flatMap(([condition, at]) =>
      typeof condition === 'string'
        ? readsOfCel(condition, use, context, at)
        : readsOfCel(condition.expression, use, context, at.at('expression')),
    );
}

function readsOfCel(source: string | undefined, use: CelUse, context: Context, place: Place): FieldRead[] {
  if (source === undefined) return [];
  const { reads, looksUp } = context.expressions.compile(source, use.inputs, place, use.types);
  const says: FieldRead['says'] = (problem, key) => placeOfKey(key, source, context, place).says(problem);
  const roots: (readonly [string, ApiResource])[] = [
    ['object', use.resource],
    ['oldObject', use.resource],
    ...looksUp.map((resource) => [resource.kind, resource] as const),
  ];
  return roots.flatMap(([root, resource]) =>
    reads.flatMap(({ root: read, path, sought = '' }) => {
      if (read !== root || path === '') return [];
      const isSought = /^[\w-]+$/.test(sought);
      return {
        resource,
        path: isSought ? path.replace(/\[\]\.\*$/, `[${sought}]`) : path,
        isSought,
        isCel: true,
        says,
      };
    }),
  );
}

/** The expression, or the variable that it uses, in which the key is written. */
function placeOfKey(key: string | undefined, source: string, { sections }: Context, place: Place): Place {
  const sources = new Map([[source, place]]);
  for (const [text, at] of sources) {
    if (
      text
        .replaceAll(/variables\.\w+/g, '')
        .split(/[^\w-]+/)
        .includes(key ?? '')
    )
      return at;
    for (const [, name = ''] of text.matchAll(/variables\.(\w+)/g)) {
      const variable = sections.variables.get(name);
      if (variable?.place.depth === place.depth) sources.set(variable.expression, variable.place.at('expression'));
    }
  }
  return place;
}

function listed(resource: ApiResource, paths: string[] | undefined, place: Place): FieldRead[] {
  return place.each(paths).map(([path, at]) => fieldRead(resource, path, at));
}

function fieldRead(resource: ApiResource, path: string, place: Place, type?: FieldRead['type']): FieldRead {
  return { resource, path, type, says: (problem) => place.says(problem) };
}
