import type { Expression, Expressions, Inputs } from '../cel/expressions.js';
import type { Located, Location } from '../location.js';
import { valueProblem } from '../options.js';
import type { Plugin } from '../plugin.js';
import type { EntryOf } from '../schema.js';
import type { Sections } from '../sections.js';
import type { Kinds } from './kinds.js';
import { wordsOf } from './templates.js';

/** What every part of the compiler has at hand. */
export interface Context {
  readonly sections: Sections;
  readonly plugin: Plugin;
  readonly options: ReadonlyMap<string, string>;
  readonly kinds: Kinds;
  readonly expressions: Expressions;
}

type Optional = Located<Pick<EntryOf<'grants'>, 'if'>>;
type Settings = NonNullable<Optional['if']>;

/** Whether the options meet the entry's `if`. */
export function isChosen(context: Context, entry: Optional): boolean {
  return areSet(context, entry.if ?? {}, entry.location.at('if'));
}

/** Whether the options turn a need or a condition off. */
export function isWaived(context: Context, check: Located<{ waivedIf?: Settings | undefined }>): boolean {
  return check.waivedIf !== undefined && areSet(context, check.waivedIf, check.location.at('waivedIf'));
}

function areSet({ sections, options }: Context, settings: Settings, at: Location): boolean {
  const met = Object.entries(settings).map(([name, values]) => {
    const location = at.at(name);
    const option = location.find(sections.options, name, 'option');
    for (const [value] of location.each(values)) {
      const problem = valueProblem(option, value);
      if (problem) throw location.error(`the option ${problem}`);
    }
    return [values].flat().includes(options.get(name) ?? '');
  });
  return met.every(Boolean);
}

/** Compiles every entry, so that a mistake shows whatever the options are, and keeps those that they choose. */
export function compileChosen<Entry extends Optional, Compiled>(
  context: Context,
  entries: readonly Entry[],
  labelOf: (entry: Entry) => string | undefined,
  compile: (entry: Entry) => Compiled,
): (Compiled & { readonly entry: Entry })[] {
  const labels = new Set<string | undefined>();
  return entries.flatMap((entry) => {
    const compiled = compile(entry);
    if (!isChosen(context, entry)) return [];
    const label = labelOf(entry);
    if (label && labels.has(label)) throw entry.location.at('id').error(`there is another ${label}`);
    labels.add(label);
    return [{ ...compiled, entry }];
  });
}

/** The conditions of an entry. Each reads as its text, as that of the variable that it consists of, or as its CEL. */
export function conditionsOf(
  context: Context,
  entry: Located<Pick<EntryOf<'grants'>, 'when'>>,
  inputs: Inputs,
): { text: string; expression: Expression }[] {
  return entry.location
    .at('when')
    .each(entry.when)
    .flatMap(([condition, location]) => {
      const source = typeof condition === 'string' ? condition : condition.expression;
      const variable = context.sections.variables.get(/^variables\.(\w+)$/.exec(source)?.[1] ?? '');
      const text = typeof condition === 'string' ? variable?.text : condition.text;
      const expression = context.expressions.compile(source, inputs, location);
      if (typeof condition !== 'string' && isWaived(context, { ...condition, location })) return [];
      return {
        expression,
        text:
          text === undefined
            ? (variable?.expression ?? source).trim().replaceAll(/\s+/g, ' ')
            : wordsOf(text, context, location),
      };
    });
}
