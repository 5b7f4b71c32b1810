// Users' text enters an expression only through these functions, and only as a string literal.

/** Printable ASCII on one line, whatever the text holds. */
export function celString(text: string): string {
  return `"${text.replace(/["\\]|[^ -~]/gu, escape)}"`;
}

export function celList(texts: readonly string[]): string {
  return `[${texts.map(celString).join(', ')}]`;
}

/**
 * An optional that is empty where the path breaks. Indexing takes any key, where `a.b` takes only identifiers that CEL
 * has not reserved. `dyn` keeps the type checker from warning that a typed object is indexed.
 */
export function celField(variable: string, path: readonly string[]): string {
  return `dyn(${variable})${path.map((key) => `[?${celString(key)}]`).join('')}`;
}

export function allOf(conditions: readonly string[]): string {
  return conditions.length === 0 ? 'true' : conditions.join(' &&\n');
}

export function anyOf(conditions: readonly string[]): string {
  return conditions.length === 0 ? 'false' : conditions.map((condition) => `(${condition})`).join(' ||\n');
}

function escape(character: string): string {
  if (character === '"' || character === '\\') return `\\${character}`;
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  return hex.length <= 4 ? `\\u${hex.padStart(4, '0')}` : `\\U${hex.padStart(8, '0')}`;
}
