import type { Meter } from './meter.js';

// CEL's values. An int is a bigint, and a double is a number.

export type Value =
  null | boolean | bigint | number | string | Buffer | Value[] | CelMap | Optional | Duration | Timestamp | TypeValue;

export type Key = boolean | bigint | string;
export type CelMap = Map<Key, Value>;

export interface Optional {
  readonly kind: 'optional';
  readonly value: Value | undefined;
}

export interface Duration {
  readonly kind: 'duration';
  readonly nanos: bigint;
}

export interface Timestamp {
  readonly kind: 'timestamp';
  /** Since the epoch. */
  readonly nanos: bigint;
  /** The offset that it was written with, such as `+02:00`. Kubernetes prints it with that. */
  readonly zone: string;
}

export interface TypeValue {
  readonly kind: 'type';
  readonly name: string;
}

/** One of CEL's errors, which `true || ...` passes over. Its message quotes no value: that may be a Secret's. */
export class CelError extends Error {}

export function fail(message: string): never {
  throw new CelError(message);
}

export function optionalOf(value: Value | undefined): Optional {
  // Kubernetes merges the two in some places, and not in others.
  if (value !== undefined && isOptional(value)) fail('an optional holds another');
  return { kind: 'optional', value };
}

export function isOptional(value: Value): value is Optional {
  return kindOf(value) === 'optional';
}

export function int64(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : fail('integer overflow');
}

/** The name of the value's type. */
export function kindOf(value: Value): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'number') return 'double';
  if (value === null) return 'null_type';
  if (value instanceof Map) return 'map';
  if (Array.isArray(value)) return 'list';
  return value instanceof Buffer ? 'bytes' : (value as Exclude<typeof value, Buffer>).kind;
}

/** A value as the key of a map or the index of a list. */
export function keyOf(value: Value): Key {
  if (typeof value === 'string' || typeof value === 'bigint' || typeof value === 'boolean') return value;
  return Number.isSafeInteger(value) ? BigInt(value as number) : fail('unsupported key');
}

/** Kubernetes rounds the int for `==`, but not for `in`. */
const ROUNDED = 'an integer of more than 53 bits is compared with a double';

export function equals(a: Value | undefined, b: Value | undefined, meter: Meter): boolean {
  meter.spend(1);
  if (typeof a === 'string' && typeof b === 'string') meter.spendOnText(Math.min(a.length, b.length));
  if (typeof a !== typeof b && isNumber(a) && isNumber(b))
    return Number(a) === Number(b) && (Number.isSafeInteger(Number(a)) || fail(ROUNDED));
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  if (kindOf(a) !== kindOf(b)) return false;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((entry, index) => equals(entry, b[index], meter));
  if (a instanceof Map && b instanceof Map) {
    if (a.size !== b.size) return false;
    for (const [key, entry] of a) if (!equals(entry, b.get(key), meter)) return false;
    return true;
  }
  if (isOptional(a) && isOptional(b)) return equals(a.value, b.value, meter);
  return 'name' in a && 'name' in b ? a.name === b.name : compare(a, b, meter) === 0;
}

/** Below zero if `a` comes first. */
export function compare(a: Value, b: Value, meter: Meter): number {
  meter.spend(1);
  if (isNumber(a) && isNumber(b)) {
    if (Number.isNaN(a) || Number.isNaN(b)) fail('NaN cannot be ordered');
    const [x, y] = typeof a === typeof b ? [a, b] : [Number(a), Number(b)];
    return x < y ? -1 : Number(x > y);
  }
  const kind = kindOf(a) === kindOf(b) ? kindOf(a) : '';
  if (kind === 'bool') return Number(a) - Number(b);
  if (kind === 'duration' || kind === 'timestamp') return Number((a as Duration).nanos - (b as Duration).nanos);
  if (kind !== 'string' && kind !== 'bytes') return fail('no such overload');
  // Kubernetes orders text by its UTF-8, and JavaScript by its UTF-16.
  const [x, y] = [a, b] as [string, string];
  meter.spendOnText(x.length + y.length);
  return Buffer.from(x).compare(Buffer.from(y));
}

function isNumber(value: Value | undefined): value is bigint | number {
  return typeof value === 'bigint' || typeof value === 'number';
}
