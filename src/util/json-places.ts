// JSON.parse knows no positions, and the YAML parser needs a hundred times its time and memory to find them.

/** Where each object or list at the top ends. Whether the text is JSON is left to the parser. */
export function* endsOfValues(text: string): Generator<number> {
  let depth = 0;
  for (const [mark, index] of marksOf(text, 0)) {
    if (mark === '{' || mark === '[') depth++;
    else if ((mark === '}' || mark === ']') && --depth === 0) yield index + 1;
  }
}

/** Where the object or list under these keys starts, in the value that starts at `from`. */
export function offsetOf(text: string, from: number, keys: readonly (string | number)[]): number {
  // An object's entry is undefined until its key has come.
  const path: (string | number | undefined)[] = [];
  for (const [mark, index] of marksOf(text, from)) {
    const last = path.at(-1);
    if (mark === '{' || mark === '[') {
      if (path.length === keys.length && keys.every((key, level) => key === path[level])) return index;
      path.push(mark === '[' ? 0 : undefined);
    } else if (mark === '}' || mark === ']') {
      path.pop();
      if (path.length === 0) break;
    } else if (mark === ',') path[path.length - 1] = typeof last === 'number' ? last + 1 : undefined;
    else path[path.length - 1] ??= mark.slice(1, -1);
  }
  return from;
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let index = text.indexOf('\n'); index >= 0 && index < offset; index = text.indexOf('\n', index + 1)) line++;
  return line;
}

/** Brackets, commas and whole strings. */
function* marksOf(text: string, from: number): Generator<[string, number]> {
  for (let index = from; index < text.length; index++) {
    const start = index;
    if (text[index] === '"') {
      for (index++; index < text.length && text[index] !== '"';) index += text[index] === '\\' ? 2 : 1;
    } else if (!'{}[],'.includes(text.charAt(index))) continue;
    yield [text.slice(start, index + 1), start];
  }
}
