import type { FieldRead } from '../../core/populator/field-reads.js';
import type { ApiResource } from '../../kube/objects.js';
import type { Context } from '../compile/context.js';
import { referenceFieldsOf } from '../compile/ends.js';
import { parseTemplate, parseVertex, placeholdersOf } from '../compile/templates.js';
import type { Located, Location } from '../location.js';
import type { EntryOf } from '../schema.js';
import { grantsOf } from '../sections.js';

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
  const own = <T>(entries: Iterable<Located<T>>): Located<T>[] =>
    [...entries].filter(({ location }) => location.depth === sections.location.depth);
  const watches = [...sections.watch].map(([kind, watch]) => ({ ...watch, kind }));
  return [
    ...own(sections.edges).flatMap((entry) => readsOfEdge(entry, context)),
    ...own(sections.admission).flatMap((entry) => readsOfAdmissionRule(entry, context)),
    ...own(sections.alarms).flatMap((entry) => readsOfAlarm(entry, context)),
    ...own(grantsOf(sections)).flatMap((entry) => readsOfGrant(entry, context)),
    ...own(watches).flatMap(({ kind, required, defaults = {}, location }) => {
      const resource = context.kinds.resource(kind, location);
      return [
        ...listed(resource, required, location.at('required')),
        ...Object.entries(defaults).flatMap(([path, value]) =>
          (typeof value === 'string' ? [path] : Object.keys(value).map((key) => `${path}[${key}]`)).map((field) =>
            fieldRead(resource, field, location.at('defaults', path), 'string'),
          ),
        ),
      ];
    }),
  ];
}

function readsOfEdge(entry: Located<EntryOf<'edges'>>, context: Context): FieldRead[] {
  const { location } = entry;
  const resource = context.kinds.resource(entry.on, location);
  const ends = [...location.at('from').each(entry.from), ...location.at('to').each(entry.to)].flatMap(([end, at]) => {
    if (typeof end !== 'string') {
      return referenceFieldsOf(end, context, at).map((path) => fieldRead(resource, path, at.at('ref'), 'string'));
    }
    const { namespace, name } = parseVertex(end, context, at);
    return [namespace, name].flatMap(placeholdersOf).flatMap((placeholder) => {
      if (placeholder === 'name' || placeholder === 'namespace') return [];
      if (!placeholder.startsWith('variables.')) return fieldRead(resource, placeholder, at, 'string');
      return readsOfCel(placeholder, resource, context, at);
    });
  });
  const where = Object.entries(entry.where ?? {}).map(([path, value]) => {
    // The empty text alone asks for absence, which a field of any type can have.
    const type = value === true ? 'boolean' : [value].flat().some(Boolean) ? 'string' : undefined;
    return fieldRead(resource, path, location.at('where', path), type);
  });
  return [...ends, ...where, ...readsOfConditions(entry, resource, context)];
}

function readsOfAdmissionRule(entry: Located<EntryOf<'admission'>>, context: Context): FieldRead[] {
  const { kind, subresources = [], mayChange, requires, location } = entry;
  const resource = context.kinds.resource(kind, location);
  const isOfSubresource = !subresources.every((name) => SAME_KIND.includes(name));
  return [
    ...listed(resource, mayChange, location.at('mayChange')),
    ...readsOfCel(requires, resource, context, location.at('requires')),
  ].map((read) => ({ ...read, isOfSubresource }));
}

function readsOfAlarm(entry: Located<EntryOf<'alarms'>>, context: Context): FieldRead[] {
  const resource = context.kinds.resource(entry.on, entry.location);
  return [
    ...readsOfConditions(entry, resource, context),
    ...readsOfCel(entry.shares, resource, context, entry.location.at('shares')),
  ];
}

function readsOfGrant({ kind, fieldSelector, location }: Located<EntryOf<'grants'>>, context: Context): FieldRead[] {
  if (fieldSelector === undefined) return [];
  const resource = context.kinds.resource(kind, location);
  const [key = '', ...placeholders] = parseTemplate(fieldSelector.split('=')[0] ?? '', context, location);
  if (placeholders.length > 0 || SELECTOR_ALIASES.includes(`${resource.plural} ${key}`)) return [];
  return [fieldRead(resource, key, location.at('fieldSelector'))];
}

function readsOfConditions(
  entry: Located<Pick<EntryOf<'edges'>, 'when'>>,
  resource: ApiResource,
  context: Context,
): FieldRead[] {
  return entry.location
    .at('when')
    .each(entry.when)
    .flatMap(([condition, at]) =>
      typeof condition === 'string'
        ? readsOfCel(condition, resource, context, at)
        : readsOfCel(condition.expression, resource, context, at.at('expression')),
    );
}

function readsOfCel(
  source: string | undefined,
  resource: ApiResource,
  context: Context,
  location: Location,
): FieldRead[] {
  if (source === undefined) return [];
  const { reads, looksUp } = context.expressions.readsIn(source);
  const says: FieldRead['says'] = (problem, key) => locationOfKey(key, source, context, location).says(problem);
  const roots: (readonly [string, ApiResource])[] = [
    ['object', resource],
    ['oldObject', resource],
    ...looksUp.map((other) => [other.kind, other] as const),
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
function locationOfKey(key: string | undefined, source: string, { sections }: Context, location: Location): Location {
  const sources = new Map([[source, location]]);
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
      if (variable?.location.depth === location.depth)
        sources.set(variable.expression, variable.location.at('expression'));
    }
  }
  return location;
}

function listed(resource: ApiResource, paths: string[] | undefined, location: Location): FieldRead[] {
  return location.each(paths).map(([path, at]) => fieldRead(resource, path, at));
}

function fieldRead(resource: ApiResource, path: string, location: Location, type?: FieldRead['type']): FieldRead {
  return { resource, path, type, says: (problem) => location.says(problem) };
}
