// Control codes that a terminal would obey, and marks that reorder or break a line.
// eslint-disable-next-line no-control-regex
const UNPRINTABLE = /[\u0000-\u001f\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const UNPRINTABLE_IN_JSON = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

function escape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** One line that a terminal shows and does not act on. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escape);
}

/** The same JSON values, with the characters escaped that JSON itself lets through. */
export function printableJson(json: string): string {
  // Every decision passes here, and telling plain ASCII by its length is faster than a search.
  if (Buffer.byteLength(json) === json.length && !json.includes('\u007f')) return json;
  return json.replace(UNPRINTABLE_IN_JSON, escape);
}
