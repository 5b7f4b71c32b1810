import { isRecord } from '../../util/json.js';
import { printableJson } from '../../util/printable.js';

/** kube-apiserver passes on names and selectors of any length. Logged whole, a few would fill the buffer. */
const MAX_RECORD_BYTES = 16 * 1024;

// Twice the longest name that an object can have.
const MAX_TEXT_BYTES = 512;
const MAX_LIST_BYTES = 2_048;

export function isTooLong(line: string): boolean {
  return line.length * 3 > MAX_RECORD_BYTES && Buffer.byteLength(line) > MAX_RECORD_BYTES;
}

export function clipped(entry: object): object {
  return { ...clipFields(entry), clipped: true };
}

function clipFields(fields: object): object {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, clip(value)]));
}

function clip(value: unknown): unknown {
  if (typeof value === 'string') return clipText(value.slice(0, MAX_TEXT_BYTES));
  if (isRecord(value)) return clipFields(value);
  if (!Array.isArray(value)) return value;
  const kept: unknown[] = [];
  let length = 0;
  for (const entry of value) {
    const shortened = clip(entry);
    length += writtenBytes(shortened) + 1;
    if (length > MAX_LIST_BYTES) break;
    kept.push(shortened);
  }
  return kept;
}

function clipText(text: string): string {
  const bytes = writtenBytes(text) - '""'.length;
  return bytes > MAX_TEXT_BYTES ? clipText(text.slice(0, Math.floor((text.length * MAX_TEXT_BYTES) / bytes))) : text;
}

/** The size in the log, where an escaped character takes six bytes. */
function writtenBytes(value: unknown): number {
  return Buffer.byteLength(printableJson(JSON.stringify(value)));
}
