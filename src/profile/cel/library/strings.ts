import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import type { Meter } from '../meter.js';
import { fail } from '../values.js';
import type { Overloads } from './overloads.js';

/** Their last text is a pattern, which must be written out so that it is compiled once, at load. */
export const TAKE_PATTERNS = ['matches', 'find', 'findAll'];

const SURROGATE = /[\ud800-\udfff]/;
/** Go's white space. JavaScript's has U+FEFF, and lacks U+0085. */
const SPACE = /\p{White_Space}/u;
/** RE2 takes about as long for one instruction as a search does for this many characters. */
const CHARACTERS_PER_INSTRUCTION = 5;

export const STRINGS: Overloads = {
  'size(string): int': sizeOf,
  'string.size(): int': sizeOf,
  'size(bytes): int': (bytes: Buffer) => BigInt(bytes.length),
  'bytes.size(): int': (bytes: Buffer) => BigInt(bytes.length),
  'string.startsWith(string): bool': (text: string, part: string) => text.startsWith(part),
  'string.endsWith(string): bool': (text: string, part: string) => text.endsWith(part),
  'string.contains(string): bool'(text: string, part: string, meter: Meter) {
    meter.spendOnSearch(text, part.length);
    return text.includes(part);
  },
  'string.indexOf(string): int': (text: string, part: string, meter: Meter) => indexOf(text, part, 0n, meter),
  'string.indexOf(string, int): int': indexOf,
  'string.lastIndexOf(string): int'(text: string, part: string, meter: Meter) {
    meter.spendOnSearch(text, part.length);
    return positionOf(text, text.lastIndexOf(part), meter);
  },
  'string.lastIndexOf(string, int): int'(text: string, part: string, from: bigint, meter: Meter) {
    meter.spendOnSearch(text, part.length);
    if (part !== '' && from >= sizeOf(text, meter)) return -1n;
    return positionOf(text, text.lastIndexOf(part, offsetOf(text, from, meter)), meter);
  },
  'string.charAt(int): string'(text: string, index: bigint, meter: Meter) {
    const code = text.codePointAt(offsetOf(text, index, meter));
    return code === undefined ? '' : String.fromCodePoint(code);
  },
  'string.substring(int): string': (text: string, from: bigint, meter: Meter) =>
    text.slice(offsetOf(text, from, meter)),
  'string.substring(int, int): string': (text: string, from: bigint, to: bigint, meter: Meter) =>
    from > to ? fail('index out of range') : text.slice(offsetOf(text, from, meter), offsetOf(text, to, meter)),
  'string.lowerAscii(): string': (text: string) => text.replaceAll(/[A-Z]+/g, (letters) => letters.toLowerCase()),
  'string.upperAscii(): string': (text: string) => text.replaceAll(/[a-z]+/g, (letters) => letters.toUpperCase()),
  'string.trim(): string'(text: string) {
    let [from, to] = [0, text.length];
    while (SPACE.test(text.charAt(from))) from++;
    while (to > from && SPACE.test(text.charAt(to - 1))) to--;
    return text.slice(from, to);
  },
  'string.split(string): list<string>': (text: string, part: string, meter: Meter) => split(text, part, -1n, meter),
  'string.split(string, int): list<string>': split,
  'string.replace(string, string): string': (text: string, part: string, by: string, meter: Meter) =>
    replace(text, part, by, -1n, meter),
  'string.replace(string, string, int): string': replace,
  'list<string>.join(): string': (texts: string[], meter: Meter) => join(texts, '', meter),
  'list<string>.join(string): string': join,

  'matches(string, string): bool': matches,
  'string.matches(string): bool': matches,
  'string.find(string): string': (text: string, source: string, meter: Meter) =>
    findAll(text, source, 1n, meter)[0] ?? '',
  'string.findAll(string): list<string>': (text: string, source: string, meter: Meter) =>
    findAll(text, source, -1n, meter),
  'string.findAll(string, int): list<string>': findAll,
};

// CEL counts code points, and JavaScript counts units of UTF-16.

function sizeOf(text: string, meter: Meter): bigint {
  return BigInt(charactersOf(text, meter).length);
}

function charactersOf(text: string, meter: Meter): string | string[] {
  if (!SURROGATE.test(text)) return text;
  meter.spend(text.length);
  return Array.from(text);
}

function offsetOf(text: string, position: bigint, meter: Meter): number {
  const characters = charactersOf(text, meter);
  if (position < 0 || position > characters.length) fail('index out of range');
  return typeof characters === 'string' ? Number(position) : characters.slice(0, Number(position)).join('').length;
}

function positionOf(text: string, offset: number, meter: Meter): bigint {
  return offset < 0 ? -1n : sizeOf(text.slice(0, offset), meter);
}

function indexOf(text: string, part: string, from: bigint, meter: Meter): bigint {
  meter.spendOnSearch(text, part.length);
  if (part !== '' && from >= sizeOf(text, meter)) return -1n;
  return positionOf(text, text.indexOf(part, offsetOf(text, from, meter)), meter);
}

/** With a limit, the last piece holds the rest. */
function split(text: string, part: string, limit: bigint, meter: Meter): string[] {
  meter.spendOnSearch(text, part.length);
  const pieces = part === '' ? Array.from(text) : text.split(part);
  meter.spend(pieces.length);
  if (limit < 0 || limit >= pieces.length) return pieces;
  const last = Number(limit) - 1;
  return last < 0 ? [] : [...pieces.slice(0, last), pieces.slice(last).join(part)];
}

function replace(text: string, part: string, by: string, limit: bigint, meter: Meter): string {
  const pieces = split(text, part, -1n, meter);
  // Empty text is found at both ends too.
  const all = part === '' ? ['', ...pieces, ''] : pieces;
  if (limit < 0 || limit >= all.length - 1) return join(all, by, meter);
  const count = Number(limit) + 1;
  return join(all.slice(0, count), by, meter) + part + all.slice(count).join(part);
}

function join(texts: readonly string[], separator: string, meter: Meter): string {
  meter.spendOnText(texts.reduce((length, text) => length + text.length + separator.length, 0));
  return texts.join(separator);
}

const patterns = new Map<string, Re2.RE2JS>();

/** Throws if RE2 does not take the pattern. The library is loaded only for a profile that has one. */
export function patternOf(source: string): Re2.RE2JS {
  const pattern = patterns.get(source) ?? (createRequire(import.meta.url)('re2js') as typeof Re2).RE2JS.compile(source);
  patterns.set(source, pattern);
  return pattern;
}

function matches(text: string, source: string, meter: Meter): boolean {
  const pattern = patternOf(source);
  meter.spendOnSearch(text, pattern.programSize() * CHARACTERS_PER_INSTRUCTION);
  return pattern.matcher(text).find();
}

function findAll(text: string, source: string, limit: bigint, meter: Meter): string[] {
  const pattern = patternOf(source);
  const matcher = pattern.matcher(text);
  const found: string[] = [];
  for (let end = -1; limit < 0 || found.length < limit; end = matcher.end()) {
    meter.spendOnSearch(text, pattern.programSize() * CHARACTERS_PER_INSTRUCTION);
    if (!matcher.find()) break;
    // Go leaves out an empty match right after another, and never finds one within a character.
    const isWithinCharacter = (text.codePointAt(matcher.end() - 1) ?? 0) > 0xffff;
    if (matcher.end() !== end && !isWithinCharacter) found.push(text.slice(matcher.start(), matcher.end()));
  }
  return found;
}
