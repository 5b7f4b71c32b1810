import type { ASTNode } from '@marcbachmann/cel-js';
import type { Evaluation } from './inputs.js';
import { InvalidExpression, textOf } from './syntax.js';
import { BOOL, commonType, nameOf, type Type } from './types.js';
import { CelError, fail, type Value } from './values.js';

// What the parts of the compiler share.

/** A part of an expression, checked and ready to run. */
export interface Step<T extends Value = Value> {
  readonly type: Type;
  readonly run: (evaluation: Evaluation) => T;
}

/** Making and catching an error takes about as long as this many steps. */
const STEPS_PER_ERROR = 100;

export function refuse(node: ASTNode, problem: string): never {
  throw new InvalidExpression(`${problem} at ${textOf(node)}`);
}

export function failAt(node: ASTNode, problem: string): never {
  return fail(`${problem} at ${textOf(node)}`);
}

/** Says where a function has failed. */
export function located(error: unknown, node: ASTNode): unknown {
  if (error instanceof CelError) error.message += ` at ${textOf(node)}`;
  return error;
}

export function asCondition({ type, run }: Step, node: ASTNode): Step<boolean>['run'] {
  if (!commonType(type, BOOL)) refuse(node, `found ${nameOf(type)}, where bool is needed`);
  return (evaluation) => {
    const value = run(evaluation);
    return typeof value === 'boolean' ? value : failAt(node, 'neither true nor false');
  };
}

/** For `&&`, `||`, `all` and `exists`, where an error counts only if no other part decides. */
export function attempt(condition: Step<boolean>['run'], evaluation: Evaluation): boolean | CelError {
  try {
    return condition(evaluation);
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    evaluation.spend(STEPS_PER_ERROR);
    return error;
  }
}
