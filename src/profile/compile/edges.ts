import { SELF, type EdgeCondition, type EdgeRule, type WatchedKind } from '../../core/populator/edge-rules.js';
import { EVERYTHING } from '../../core/populator/fields.js';
import type { ApiResource } from '../../kube/objects.js';
import { holds, pathsUnder, type Expression } from '../cel/expressions.js';
import type { Located } from '../location.js';
import type { EntryOf } from '../schema.js';
import { labelOf } from '../sections.js';
import { compileChosen, conditionsOf, type Context } from './context.js';
import { compileDefaults } from './defaults.js';
import { waiversOf } from './edge-waivers.js';
import { compileEnd, type EdgeContext } from './ends.js';
import { checkedPath } from './templates.js';

type EdgeEntry = Located<EntryOf<'edges'>>;

export interface CompiledEdge {
  readonly entry: EdgeEntry;
  readonly resource: ApiResource;
  /** One for each `from`. */
  readonly edgeRules: readonly EdgeRule[];
  readonly expressions: readonly Expression[];
  /** Those that give its ends, unless admission leaves the edge alone. */
  readonly checkedEnds: readonly Expression[];
}

const INPUTS = { object: 'any', hub: 'any' } as const;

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
  for (const [kind, { location }] of sections.watch) {
    const isUsed =
      sections.edges.some(({ on }) => on === kind) || [...resources].some((resource) => resource.kind === kind);
    if (!isUsed) throw location.error(`no edge is declared by ${kind} or looks it up`);
  }
  return [...resources].map((resource) => {
    const watch = sections.watch.get(resource.kind);
    return {
      resource,
      edgeRules: edges.flatMap((edge) => (edge.resource === resource ? edge.edgeRules : [])),
      only: watch?.names && namesOnly(watch.names),
      required: watch?.location
        .at('required')
        .each(watch.required)
        .map(([path, location]) => checkedPath(path, location)),
      withDefaults: watch?.defaults && compileDefaults(watch.defaults, context, watch.location.at('defaults')),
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
  const { use, location } = entry;
  if (entry.from === undefined && entry.to === undefined) throw location.error('needs from, to or both');
  const resource = context.kinds.resourceInGraph(entry.on, location.at('on'));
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
      fieldIs(checkedPath(path, location.at('where', path)), value),
    ),
    ...conditions.map(({ text, expression }): EdgeCondition => ({
      text,
      reads: pathsUnder('object', expression.reads),
      holds: (object, hub) => holds(expression, { object: object.value }, hub),
    })),
  ];
  const to: EdgeRule['to'] = entry.to === undefined ? SELF : compileEnd(entry.to, edgeContext, location.at('to'));
  const froms: EdgeRule['from'][] = location
    .at('from')
    .each(entry.from)
    .map(([end, at]) => compileEnd(end, edgeContext, at));
  if (froms.length === 0) froms.push(SELF);
  const { unchecked, anyNamespace } = waiversOf(entry, edgeContext);
  const edgeRules = froms.map((from): EdgeRule => {
    const [read = 'metadata.name'] = [from, to].flatMap((end) => (end === SELF ? [] : end.reads));
    const field = entry.field ?? read.replace(`.${EVERYTHING}`, '');
    return { id: entry.id, from, to, when, use, field, unchecked, anyNamespace };
  });
  return { resource, edgeRules, expressions, checkedEnds: unchecked ? [] : expressions.slice(conditions.length) };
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
