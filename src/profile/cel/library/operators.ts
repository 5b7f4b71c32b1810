import type { Meter } from '../meter.js';
import { compare, equals, fail, int64, keyOf, type CelMap, type Value } from '../values.js';
import { forEach, ORDERED_TYPES, type Overloads } from './overloads.js';

const ORDERED_PAIRS = [...ORDERED_TYPES.map((type) => `${type}, ${type}`), 'int, double', 'double, int'];

export const OPERATORS: Overloads = {
  '!(bool): bool': (a: boolean) => !a,
  '==(A, A): bool': equals,
  '!=(A, A): bool': (a: Value, b: Value, meter: Meter) => !equals(a, b, meter),
  ...forEach(ORDERED_PAIRS, (pair) => ({
    [`<(${pair}): bool`]: (a: Value, b: Value, meter: Meter) => compare(a, b, meter) < 0,
    [`<=(${pair}): bool`]: (a: Value, b: Value, meter: Meter) => compare(a, b, meter) <= 0,
    [`>(${pair}): bool`]: (a: Value, b: Value, meter: Meter) => compare(a, b, meter) > 0,
    [`>=(${pair}): bool`]: (a: Value, b: Value, meter: Meter) => compare(a, b, meter) >= 0,
  })),
  'in(A, list<A>): bool': (a: Value, list: Value[], meter: Meter) => list.some((b) => equals(a, b, meter)),
  'in(A, map<A, B>): bool': (key: Value, map: CelMap) => map.has(keyOf(key)),

  '+(string, string): string': (a: string, b: string) => a + b,
  '+(bytes, bytes): bytes': (a: Buffer, b: Buffer) => Buffer.concat([a, b]),
  '+(list<A>, list<A>): list<A>'(a: Value[], b: Value[], meter: Meter) {
    meter.spend(a.length + b.length);
    return a.concat(b);
  },

  '-(int): int': (a: bigint) => int64(-a),
  '+(int, int): int': (a: bigint, b: bigint) => int64(a + b),
  '-(int, int): int': (a: bigint, b: bigint) => int64(a - b),
  '*(int, int): int': (a: bigint, b: bigint) => int64(a * b),
  '/(int, int): int': quotient,
  '%(int, int): int': (a: bigint, b: bigint) => a - b * quotient(a, b),

  '-(double): double': (a: number) => -a,
  '+(double, double): double': (a: number, b: number) => a + b,
  '-(double, double): double': (a: number, b: number) => a - b,
  '*(double, double): double': (a: number, b: number) => a * b,
  '/(double, double): double': (a: number, b: number) => a / b,
};

function quotient(a: bigint, b: bigint): bigint {
  return b === 0n ? fail('division by zero') : int64(a / b);
}
