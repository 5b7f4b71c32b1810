import { fail, optionalOf, type Optional, type Value } from '../values.js';
import type { Overloads } from './overloads.js';

// `or` and `orValue` do not always evaluate their argument, so they are in the compiler.

export const OPTIONALS: Overloads = {
  'optional.of(A): optional<A>': optionalOf,
  'optional.none(): optional<dyn>': () => optionalOf(undefined),
  'optional.ofNonZeroValue(A): optional<A>': (value: Value) => optionalOf(isZero(value) ? undefined : value),
  'optional<A>.hasValue(): bool': ({ value }: Optional) => value !== undefined,
  'optional<A>.value(): A': ({ value }: Optional) => (value === undefined ? fail('the optional is empty') : value),
};

function isZero(value: Value): boolean {
  if (typeof value !== 'object' || value === null) return !value && !Number.isNaN(value);
  if (value instanceof Map) return value.size === 0;
  return 'length' in value ? value.length === 0 : fail('no such overload');
}
