import type { Meter } from '../meter.js';
import { compare, equals, fail, int64, optionalOf, type CelMap, type Value } from '../values.js';
import { forEach, type Overloads } from './overloads.js';

export const LISTS: Overloads = {
  'size(list<A>): int': (list: Value[]) => BigInt(list.length),
  'list<A>.size(): int': (list: Value[]) => BigInt(list.length),
  'size(map<A, B>): int': (map: CelMap) => BigInt(map.size),
  'map<A, B>.size(): int': (map: CelMap) => BigInt(map.size),
  'list<A>.first(): optional<A>': (list: Value[]) => optionalOf(list[0]),
  'list<A>.last(): optional<A>': (list: Value[]) => optionalOf(list.at(-1)),
  'list<A>.indexOf(A): int': (list: Value[], a: Value, meter: Meter) =>
    BigInt(list.findIndex((b) => equals(a, b, meter))),
  'list<A>.lastIndexOf(A): int': (list: Value[], a: Value, meter: Meter) =>
    BigInt(list.findLastIndex((b) => equals(a, b, meter))),

  'list<A>.isSorted(): bool': (list: Value[], meter: Meter) =>
    list.every((entry, index) => compare(list[index - 1] ?? entry, entry, meter) <= 0),
  ...forEach([['min', -1] as const, ['max', 1] as const], ([name, sign]) => ({
    [`list<A>.${name}(): A`]: (list: Value[], meter: Meter) =>
      list.reduce(
        (best, entry) => (sign * compare(entry, best, meter) > 0 ? entry : best),
        list[0] ?? fail(`the list has no ${name}`),
      ),
  })),
  'list<int>.sum(): int': (list: bigint[]) => list.reduce((sum, entry) => int64(sum + entry), 0n),
  'list<double>.sum(): double': (list: number[]) => list.reduce((sum, entry) => sum + entry, 0),

  'sets.contains(list<A>, list<A>): bool': includesAll,
  'sets.equivalent(list<A>, list<A>): bool': (a: Value[], b: Value[], meter: Meter) =>
    includesAll(a, b, meter) && includesAll(b, a, meter),
  'sets.intersects(list<A>, list<A>): bool': (a: Value[], b: Value[], meter: Meter) =>
    a.some((entry) => includes(b, entry, meter)),
};

function includes(list: readonly Value[], value: Value, meter: Meter): boolean {
  meter.spend(1);
  return list.some((entry) => equals(entry, value, meter));
}

function includesAll(list: readonly Value[], values: readonly Value[], meter: Meter): boolean {
  return values.every((value) => includes(list, value, meter));
}
