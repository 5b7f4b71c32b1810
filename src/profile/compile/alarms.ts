import { FailedExpression, type Alarm, type WatchedKind } from '../../core/populator/edge-rules.js';
import { holds, pathsUnder } from '../cel/expressions.js';
import { labelOf } from '../sections.js';
import { compileChosen, conditionsOf, type Context } from './context.js';
import { wordsOf } from './templates.js';

const INPUTS = { object: 'any', oldObject: 'any' } as const;
const SHARED_TYPES = ['list<string>', 'list'];

/** Gives the watched kinds their alarms, and adds the kinds that are watched for alarms alone. */
export function withAlarms(watched: readonly WatchedKind[], context: Context): WatchedKind[] {
  const kinds = new Map(watched.map((kind) => [kind.resource, kind]));
  const compiled = compileChosen(context, context.sections.alarms, labelOf, (entry) => {
    const { id, location } = entry;
    const when = conditionsOf(context, entry, INPUTS).map(({ expression }) => expression);
    const shared =
      entry.shares === undefined
        ? undefined
        : context.expressions.compile(entry.shares, { object: 'any' }, location.at('shares'), SHARED_TYPES);
    const reads = [...when, shared].flatMap((expression) => expression?.reads ?? []);
    const alarm: Alarm = {
      id,
      text: wordsOf(entry.text, context, location.at('text')),
      cure: wordsOf(entry.cure, context, location.at('cure')),
      quiet: entry.quiet ?? false,
      reads: ['metadata.uid', ...pathsUnder('object', reads), ...pathsUnder('oldObject', reads)],
      holds: (object, oldObject) => when.every((expression) => holds(expression, { object, oldObject })),
      shares: shared && ((object): string[] => textsOf(shared.evaluate({ object }))),
    };
    return { alarm, resource: context.kinds.resourceInGraph(entry.on, location.at('on')) };
  });
  for (const { alarm, resource } of compiled) {
    const kind = kinds.get(resource) ?? { resource, edgeRules: [] };
    kinds.set(resource, { ...kind, alarms: [...(kind.alarms ?? []), alarm] });
  }
  return [...kinds.values()];
}

function textsOf(value: unknown): string[] {
  if (Array.isArray(value) && value.every((entry) => typeof entry === 'string')) return value;
  throw new FailedExpression('it gives no list of texts');
}
