import type { ASTNode } from '@marcbachmann/cel-js';
import type { Overload } from './environment.js';
import type { Evaluation } from './inputs.js';
import { failAt, located, refuse, type Step } from './steps.js';
import { BOOL, commonType, DYN, isOpen, nameOf, resultOf, typeOf, widestOf, type Type } from './types.js';
import { isOptional, keyOf, kindOf, optionalOf, type Value } from './values.js';

/** The types at load choose among the overloads, and the values choose among those that are left. */
export function compileCall(node: ASTNode, overloads: readonly Overload[], args: readonly Step[]): Step {
  const types = args.map(({ type }) => type);
  const candidates = overloads.flatMap((overload) => {
    const result = resultOf(overload.params, overload.result, types);
    return result ? { ...overload, result } : [];
  });
  if (candidates.length === 0) refuse(node, `no such overload for (${types.map(nameOf).join(', ')})`);
  return {
    type: widestOf(candidates.map(({ result }) => result)),
    run(evaluation) {
      evaluation.spend(1);
      const values = args.map(({ run }) => run(evaluation));
      for (const value of values)
        if (typeof value === 'string' || value instanceof Buffer) evaluation.spendOnText(value.length);
      const chosen = chosenBy(values, candidates, evaluation) ?? failAt(node, 'no such overload');
      try {
        return chosen.run(...values, evaluation);
      } catch (error) {
        throw located(error, node);
      }
    },
  };
}

function chosenBy(
  values: readonly Value[],
  overloads: readonly Overload[],
  evaluation: Evaluation,
): Overload | undefined {
  for (const overload of overloads) {
    let fitting = 0;
    for (const param of overload.params)
      if (fits(param, values[fitting] ?? null, evaluation)) fitting++;
      else break;
    if (fitting === values.length) return overload;
  }
  return undefined;
}

function fits(type: Type, value: Value, evaluation: Evaluation): boolean {
  if (isOpen(type)) return true;
  if (kindOf(value) !== type.name) return false;
  const [entryType = DYN] = type.params;
  if (!Array.isArray(value) || isOpen(entryType)) return true;
  evaluation.spend(value.length);
  return value.every((entry) => fits(entryType, entry, evaluation));
}

/** `a.b` and `a[b]`, their optional forms, and `has(a.b)`. After an optional, every selection is one. */
export function compileSelection(node: ASTNode, base: Step, key: Step, form: 'plain' | 'optional' | 'has'): Step {
  const followsOptional = base.type.name === 'optional';
  const container = followsOptional ? (base.type.params[0] ?? DYN) : base.type;
  const [keyType = DYN, entryType = DYN] =
    container.name === 'list' ? [typeOf('int'), ...container.params] : container.params;
  if (!['list', 'map', 'dyn'].includes(container.name) || !commonType(keyType, key.type))
    refuse(node, `${nameOf(container)} has no entries by ${nameOf(key.type)}`);
  if (entryType.name === 'optional') refuse(node, 'the entry is an optional');
  const isWrapped = form === 'optional' || followsOptional;
  return {
    type: form === 'has' ? BOOL : isWrapped ? typeOf('optional', entryType) : entryType,
    run(evaluation) {
      evaluation.spend(1);
      const value = base.run(evaluation);
      const mayBeAbsent = isOptional(value);
      // An empty optional and null have no entries.
      const from = (mayBeAbsent ? value.value : value) ?? null;
      const index = key.run(evaluation);
      if (typeof index === 'string') evaluation.spendOnText(index.length);
      const entry = from === null ? undefined : entryOf(from, index, node);
      if (form === 'has') return entry !== undefined;
      // Kubernetes does not take such an entry for an optional when it selects on.
      if (entry !== undefined && isOptional(entry)) failAt(node, 'the entry is an optional');
      if (form === 'optional' || mayBeAbsent) return optionalOf(entry);
      return entry === undefined ? failAt(node, Array.isArray(from) ? 'index out of range' : 'no such key') : entry;
    },
  };
}

function entryOf(from: Value, index: Value, node: ASTNode): Value | undefined {
  if (from instanceof Map) return from.get(keyOf(index));
  if (Array.isArray(from) && typeof keyOf(index) === 'bigint') return from[Number(index)];
  // Kubernetes would take the field for absent, and so give the default of an orValue for a malformed object.
  return failAt(node, 'it reads a field of a value that is no mapping');
}
