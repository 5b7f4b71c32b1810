import type { Keys, SourceDocument } from '../util/source-document.js';
import { describeProblem } from '../util/versioned-file.js';

/** Where in which file something is written. */
export class Location {
  constructor(
    private readonly document: SourceDocument,
    /** How many files lie under this one, by `extends`. */
    readonly depth = 0,
    private readonly path: Keys = [],
  ) {}

  at(...keys: Keys): Location {
    return new Location(this.document, this.depth, [...this.path, ...keys]);
  }

  says(message: string): string {
    return describeProblem(this.document, { path: this.path, message });
  }

  error(message: string): Error {
    return new Error(this.says(message));
  }

  /** The values of a key that takes one or a list. */
  each<T>(given: T | T[] | undefined): [T, Location][] {
    if (given === undefined) return [];
    return Array.isArray(given) ? given.map((value, index) => [value, this.at(index)]) : [[given, this]];
  }

  /** The mappings of a list, each with its location. */
  all<T>(list: T[] | undefined): Located<T>[] {
    return this.each(list).map(([entry, location]) => ({ ...entry, location }));
  }

  /** Resolves a name that is written here. */
  find<T>(known: ReadonlyMap<string, T>, name: string, what: string): T {
    const found = known.get(name);
    if (found !== undefined) return found;
    throw this.error(`there is no ${what} ${name}; there are: ${[...known.keys()].join(', ') || 'none'}`);
  }
}

export type Located<T> = T & { readonly location: Location };
