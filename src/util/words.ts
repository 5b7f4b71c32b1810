export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few of a list that may be long. */
export function abridged(entries: readonly string[], separator = '; '): string {
  const more = entries.length > ENTRIES_SHOWN ? [`and ${entries.length - ENTRIES_SHOWN} more`] : [];
  return [...entries.slice(0, ENTRIES_SHOWN), ...more].join(separator);
}

const ENTRIES_SHOWN = 4;
