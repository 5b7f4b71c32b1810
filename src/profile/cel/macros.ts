import type { ASTNode } from '@marcbachmann/cel-js';
import type { Evaluation } from './inputs.js';
import { asCondition, attempt, failAt, refuse, type Step } from './steps.js';
import type { Binding } from './syntax.js';
import { BOOL, commonType, DYN, nameOf, typeOf, type Type } from './types.js';
import { isOptional, optionalOf, type CelError, type Key, type Optional, type Value } from './values.js';

/** Compiles the bodies of a macro, given the types of its names. Their values go into `slots`. */
export type CompileBodies = (types: readonly Type[]) => { slots: number[]; bodies: Step[] };

const OPTIONAL = typeOf('optional', DYN);

export function compileMacro(node: ASTNode, binding: Binding, source: Step, compileBodies: CompileBodies): Step {
  const { macro } = binding;
  if (macro !== 'bind' && !macro.startsWith('opt')) return compileLoop(node, binding, source, compileBodies);
  const optional = macro === 'bind' ? undefined : asOptional(source, node);
  const { slots, bodies } = compileBodies([optional ? (source.type.params[0] ?? DYN) : source.type]);
  const [[slot], [body]] = [slots as [number], bodies as [Step]];
  const run = macro === 'optFlatMap' ? asOptional(body, node) : body.run;
  return {
    type: macro === 'optMap' ? typeOf('optional', body.type) : body.type,
    run(evaluation) {
      evaluation.spend(1);
      const value = optional ? optional(evaluation).value : source.run(evaluation);
      if (value === undefined) return optionalOf(undefined);
      evaluation.slots[slot] = value;
      return macro === 'optMap' ? optionalOf(run(evaluation)) : run(evaluation);
    },
  };
}

/** `or` and `orValue`, which evaluate their argument only for an empty optional. */
export function compileDefault(node: ASTNode, method: string, receiver: Step, fallback: Step): Step {
  const optional = asOptional(receiver, node);
  const isOr = method === 'or';
  const valueType = receiver.type.params[0] ?? DYN;
  const otherwise = isOr ? asOptional(fallback, node) : fallback.run;
  return {
    type:
      commonType(isOr ? typeOf('optional', valueType) : valueType, fallback.type) ??
      refuse(node, `${nameOf(fallback.type)} is no default for ${nameOf(receiver.type)}`),
    run(evaluation) {
      evaluation.spend(1);
      const first = optional(evaluation);
      if (first.value === undefined) return otherwise(evaluation);
      return isOr ? first : first.value;
    },
  };
}

function asOptional({ type, run }: Step, node: ASTNode): Step<Optional>['run'] {
  if (!commonType(type, OPTIONAL)) refuse(node, `found ${nameOf(type)}, where an optional is needed`);
  return (evaluation) => {
    const value = run(evaluation);
    return isOptional(value) ? value : failAt(node, 'no such overload');
  };
}

function compileLoop(node: ASTNode, { macro, names }: Binding, source: Step, compileBodies: CompileBodies): Step {
  const { name, params } = source.type;
  if (!['list', 'map', 'dyn'].includes(name)) refuse(node, `found ${nameOf(source.type)}, where a list is needed`);
  const [keyType = DYN, valueType = DYN] = name === 'list' ? [typeOf('int'), ...params] : params;
  // One name stands for the entries of a list, or the keys of a map. Two stand for the index or key, and the value.
  const entryType = name === 'list' ? valueType : keyType;
  const { slots, bodies } = compileBodies(names.length === 1 ? [entryType] : [keyType, valueType]);
  const [first, second] = slots as [number, number?];
  const [filter, last] = [bodies[0], bodies.at(-1)] as [Step, Step];

  /** Goes on until `visit` returns true, and tells whether it did. */
  function some(evaluation: Evaluation, visit: (first: Value) => boolean): boolean {
    const values = source.run(evaluation);
    const isList = Array.isArray(values);
    if (!isList && !(values instanceof Map)) failAt(node, 'no such overload');
    evaluation.spend(1);
    for (const [key, value] of values.entries()) {
      evaluation.spend(1);
      const named = !isList ? key : second === undefined ? value : BigInt(key);
      evaluation.slots[first] = named;
      if (second !== undefined) evaluation.slots[second] = value;
      if (visit(named)) return true;
    }
    return false;
  }

  const isTransform = ['map', 'transformList', 'transformMap'].includes(macro);
  const holds = isTransform && bodies.length === 1 ? (): boolean => true : asCondition(filter, node);

  /** The first name and the result, for each entry that passes the filter. */
  function collect(evaluation: Evaluation): { entries: Value[]; results: Value[] } {
    const [entries, results]: [Value[], Value[]] = [[], []];
    some(evaluation, (entry) => {
      if (!holds(evaluation)) return false;
      entries.push(entry);
      if (isTransform) results.push(last.run(evaluation));
      return false;
    });
    return { entries, results };
  }

  switch (macro) {
    case 'all':
    case 'exists': {
      const decisive = macro === 'exists';
      const run = (evaluation: Evaluation): boolean => {
        let error: CelError | undefined;
        const isDecided = some(evaluation, () => {
          const outcome = attempt(holds, evaluation);
          if (typeof outcome !== 'boolean') error ??= outcome;
          return outcome === decisive;
        });
        if (!isDecided && error) throw error;
        return isDecided === decisive;
      };
      return { type: BOOL, run };
    }
    case 'exists_one':
    case 'existsOne':
      return { type: BOOL, run: (evaluation) => collect(evaluation).entries.length === 1 };
    case 'filter':
      return { type: typeOf('list', entryType), run: (evaluation) => collect(evaluation).entries };
    case 'transformMap':
      return {
        type: typeOf('map', keyType, last.type),
        run(evaluation) {
          const { entries, results } = collect(evaluation);
          return new Map(results.map((result, index) => [entries[index] as Key, result]));
        },
      };
    default:
      return { type: typeOf('list', last.type), run: (evaluation) => collect(evaluation).results };
  }
}
