import { isUtf8 } from 'node:buffer';
import { fail, int64, kindOf, type Value } from '../values.js';
import { forEach, ORDERED_TYPES, type Overloads } from './overloads.js';

export const CONVERSIONS: Overloads = {
  ...forEach([...ORDERED_TYPES, 'dyn'], (type) => ({ [`${type}(${type}): ${type}`]: (value: Value) => value })),
  'type(dyn): type': (value: Value) => ({ kind: 'type', name: kindOf(value) }),
  'int(double): int': (value: number) =>
    Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : fail('integer overflow'),
  'int(string): int': (text: string) =>
    /^[+-]?(?=\d)0*([1-9]\d{0,18})?$/.test(text) ? int64(BigInt(text)) : fail('the text is no int'),
  'double(int): double': (value: bigint) => Number(value),
  'double(string): double': parseDouble,
  'bool(string): bool': (text: string) =>
    /^(1|t|T|true|True|TRUE)$/.test(text) || (!/^(0|f|F|false|False|FALSE)$/.test(text) && fail('the text is no bool')),
  'bytes(string): bytes': (text: string) => Buffer.from(text),
  'string(bool): string': (value: boolean) => String(value),
  'string(int): string': (value: bigint) => String(value),
  'string(double): string': formatDouble,
  'string(bytes): string': (bytes: Buffer) => (isUtf8(bytes) ? bytes.toString() : fail('the bytes are not UTF-8')),
};

function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  const isDecimal = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return isDecimal && Number.isFinite(Number(text)) ? Number(text) : fail('the text is no double');
}

/** As Go's %g. */
function formatDouble(value: number): string {
  if (Math.abs(value) === Infinity) return value > 0 ? '+Inf' : '-Inf';
  if (Object.is(value, -0)) return '-0';
  const isPlain = !value || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6);
  return isPlain ? String(value) : value.toExponential().replace(/(?<=e.)\d$/, '0$&');
}
