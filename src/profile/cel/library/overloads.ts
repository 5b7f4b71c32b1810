import type { Evaluation } from '../inputs.js';
import type { Value } from '../values.js';

/**
 * Functions by signature, such as `string.size(): int`, `size(list<A>): int` or `+(int, int): int`. Each is called
 * with its receiver, its arguments and the Evaluation. Text among the arguments is paid for; other work it counts itself.
 */
export type Overloads = Readonly<Record<string, (...args: never[]) => Value>>;

/** The same overloads for each of several types or operators. */
export function forEach<T>(entries: readonly T[], overloadsOf: (entry: T) => Overloads): Overloads {
  return Object.fromEntries(entries.flatMap((entry) => Object.entries(overloadsOf(entry))));
}

export type Implementation = (...args: (Value | Evaluation)[]) => Value;

export const ORDERED_TYPES = ['int', 'double', 'string', 'bool', 'bytes', 'duration', 'timestamp'];
