import { parseTime } from '../../core/populator/fields.js';
import { isDnsLabel } from '../../kube/dns-label.js';
import type { Evaluation } from './inputs.js';
import { CONVERSIONS } from './library/conversions.js';
import { LISTS } from './library/lists.js';
import { OPERATORS } from './library/operators.js';
import { OPTIONALS } from './library/optionals.js';
import { forEach, type Implementation, type Overloads } from './library/overloads.js';
import { STRINGS } from './library/strings.js';
import { TIME } from './library/time.js';
import { DYN, parseTypes, type Type } from './types.js';
import { fail } from './values.js';

/** CEL functions by signature, such as `tokenName(string): string`. */
export type Functions = Readonly<Record<string, (...texts: string[]) => string | boolean>>;

export interface Overload {
  /** A receiver comes first. */
  readonly params: readonly Type[];
  readonly result: Type;
  readonly run: Implementation;
}

/** All that an expression can call, by names such as `size`, `.size`, `sets.contains` and `+`. */
export type Environment = ReadonlyMap<string, readonly Overload[]>;

export const NAMESPACES = ['hub', 'optional', 'sets'];

/** What a call costs that leaves CEL, to hash a name or look an object up. */
const STEPS_PER_CALL_OUT = 20;

export function environmentWith(functions: Functions, agentOf: (user: string) => string): Environment {
  const own: Overloads = {
    'hub.get(string, string): optional<dyn>': (kind: string, name: string, run: Evaluation) =>
      run.lookUp(kind, '', name),
    'hub.get(string, string, string): optional<dyn>': (
      kind: string,
      namespace: string,
      name: string,
      run: Evaluation,
    ) => run.lookUp(kind, namespace, name),
    'hub.isPast(string): bool': (text: string, { hub }: Evaluation) =>
      hub?.isPast(parseTime(text) ?? fail('isPast was given text that is not an RFC 3339 time')) === true,
    'isDnsLabel(string): bool': (text: string) => isDnsLabel(text),
    ...forEach(Object.entries({ 'hub.agentOf(string): string': agentOf, ...functions }), ([signature, call]) => ({
      [signature](...args: unknown[]) {
        (args.pop() as Evaluation).spend(STEPS_PER_CALL_OUT);
        return (call as Functions[string])(...(args as string[]));
      },
    })),
  };
  const environment = new Map<string, Overload[]>();
  for (const overloads of [OPERATORS, CONVERSIONS, STRINGS, LISTS, OPTIONALS, TIME, own]) {
    for (const [signature, run] of Object.entries(overloads)) {
      const [, owner = '', name = '', args = '', result = ''] = /^(?:(.+)\.)?(.+)\((.*)\): (.+)$/.exec(signature) ?? [];
      const [prefix, receiver] = NAMESPACES.includes(owner) ? [`${owner}.`, ''] : [owner && '.', owner];
      const overload = {
        params: parseTypes(`${receiver} ${args}`),
        result: parseTypes(result)[0] ?? DYN,
        run: run as Implementation,
      };
      environment.set(prefix + name, [...(environment.get(prefix + name) ?? []), overload]);
    }
  }
  return environment;
}
