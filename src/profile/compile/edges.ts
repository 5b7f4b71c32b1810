import type { ApiResource } from '../../kube/objects.js';
import { EVERYTHING } from '../../policy/fields.js';
import { SELF, type EdgeCondition, type Relation, type WatchedKind } from '../../policy/relations.js';
import { holds, pathsUnder, type Expression } from '../cel/expressions.js';
import type { Placed } from '../place.js';
import type { EntryOf } from '../schema.js';
import { labelOf } from '../sections.js';
import { compileChosen, conditionsOf, type Context } from './context.js';
import { compileDefaults } from './defaults.js';
import { wideningWaiverOf } from './edge-waivers.js';
import { compileEnd, type EdgeContext } from './ends.js';
import { checkedPath } from './templates.js';

type EdgeEntry = Placed<EntryOf<'edges'>>;

export interface CompiledEdge {
  readonly entry: EdgeEntry;
  readonly resource: ApiResource;
  /** One for each `from`. */
  readonly relations: readonly Relation[];
  readonly expressions: readonly Expression[];
  /** Those that give its ends, unless admission leaves the edge alone. */
  readonly checkedEnds: readonly Expression[];
}

export const INPUTS = { object: 'any', hub: 'any' } as const;

export function compileEdges(context: Context): CompiledEdge[] {
  return compileChosen(context, context.sections.edges, labelOf, (entry) => compileEdge(entry, context));
}

/** The kinds that declare edges, and those that an edge looks up. */
export function watchedKindsOf(edges: readonly CompiledEdge[], context: Context): WatchedKind[] {
  const { sections, plugin } = context;
  const expressions = edges.flatMap((edge) => edge.expressions);
  const resources = new Set([
    ...edges.map(({ resource }) => resource),
    ...expressions.flatMap(({ looksUp }) => looksUp),
  ]);
  for (const [kind, { place }] of sections.watch) {
    const isUsed =
      sections.edges.some(({ on }) => on === kind) || [...resources].some((resource) => resource.kind === kind);
    if (!isUsed) throw place.error(`no edge is declared by ${kind} or looks it up`);
  }
  return [...resources].map((resource) => {
    const watch = sections.watch.get(resource.kind);
    return {
      resource,
      relations: edges.flatMap((edge) => (edge.resource === resource ? edge.relations : [])),
      only: watch?.names && namesOnly(watch.names),
      required: watch?.place
        .at('required')
        .each(watch.required)
        .map(([path, place]) => checkedPath(path, place)),
      withDefaults: watch?.defaults && compileDefaults(watch.defaults, context, watch.place.at('defaults')),
      exposes: pathsUnder(
        resource.kind,
        expressions.flatMap(({ reads }) => reads),
      ),
      exposesToEnds: pathsUnder(
        resource.kind,
        edges.flatMap(({ checkedEnds }) => checkedEnds.flatMap(({ reads }) => reads)),
      ),
      updateOperation: plugin.histograms?.updateOperations.get(resource.kind),
    };
  });
}

function compileEdge(entry: EdgeEntry, context: Context): Omit<CompiledEdge, 'entry'> {
  const { use, place } = entry;
  if (entry.from === undefined && entry.to === undefined) throw place.error('needs from, to or both');
  const resource = context.kinds.resourceInGraph(entry.on, place.at('on'));
  const conditions = conditionsOf(context, entry, INPUTS);
  const expressions = conditions.map(({ expression }) => expression);
  const edgeContext: EdgeContext = {
    ...context,
    owner: resource,
    expression(source, at, types) {
      const expression = context.expressions.compile(source, INPUTS, at, types);
      expressions.push(expression);
      return expression;
    },
  };
  const when: EdgeCondition[] = [
    ...Object.entries(entry.where ?? {}).map(([path, value]) =>
      fieldIs(checkedPath(path, place.at('where', path)), value),
    ),
    ...conditions.map(({ text, expression }): EdgeCondition => ({
      text,
      reads: pathsUnder('object', expression.reads),
      holds: (object, world) => holds(expression, { object: object.value }, world),
    })),
  ];
  const to: Relation['to'] = entry.to === undefined ? SELF : compileEnd(entry.to, edgeContext, place.at('to'));
  const froms: Relation['from'][] = place
    .at('from')
    .each(entry.from)
    .map(([end, at]) => compileEnd(end, edgeContext, at));
  if (froms.length === 0) froms.push(SELF);
  const unchecked = wideningWaiverOf(entry, edgeContext);
  const relations = froms.map((from): Relation => {
    const [read = 'metadata.name'] = [from, to].flatMap((end) => (end === SELF ? [] : end.reads));
    const field = entry.field ?? read.replace(`.${EVERYTHING}`, '');
    return { id: entry.id, from, to, when, use, field, unchecked };
  });
  return { resource, relations, expressions, checkedEnds: unchecked ? [] : expressions.slice(conditions.length) };
}

/** The empty text among the values stands for an absent field. */
function fieldIs(path: string, value: string | string[] | true): EdgeCondition {
  const values = [value].flat();
  return {
    text: `${path} is ${values.map((one) => one || 'empty').join(' or ')}`,
    reads: [path],
    holds(object) {
      if (value === true) return object.isTrue(path);
      const texts = object.texts(path);
      if (texts.length > 0) return texts.some((text) => values.includes(text));
      return values.includes('') && object.isBlank(path);
    },
  };
}

function namesOnly(patterns: readonly string[]): WatchedKind['only'] {
  return {
    text: `named ${patterns.join(' or ')}`,
    matches: (name) =>
      patterns.some((pattern) =>
        pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name.endsWith(pattern.slice(1)),
      ),
  };
}
