import { isDeepStrictEqual } from 'node:util';
import { textAt, type KubeObject } from './objects.js';
import { forEachPaced } from './paced.js';
import { isUpTo } from './versions.js';
import type { WatchEvent } from './watch-events.js';

export interface MirrorHandlers {
  /** The part of an object worth keeping, its name and namespace included. Undefined ignores the object. */
  readonly trim: (object: KubeObject) => KubeObject | undefined;
  /** Called when the kept part is new or has changed. */
  readonly put: (kept: KubeObject) => void;
  readonly remove: (kept: KubeObject) => void;
}

/** Shows every object of a kind, and returns the version at which it read them. */
export type List = (visit: (object: KubeObject) => void) => Promise<string>;

/** Ignored objects have one too, so that a list of versions can be compared with the mirror. */
interface Entry {
  readonly version: string | undefined;
  readonly kept: KubeObject | undefined;
}

const SLICE_MS = 10;

/** The trimmed objects of one kind. Events may arrive while a list runs: for each object, the newer of the two counts. */
export class Mirror {
  /** The number of objects kept. */
  size = 0;
  /** The version of the last list, which makes every event up to it old news. */
  listedAt: string | undefined;

  private readonly entries = new Map<string, Entry>();
  private eventsDuringList: Map<string, string> | undefined;

  constructor(private readonly handlers: MirrorHandlers) {}

  *values(): Generator<KubeObject> {
    for (const { kept } of this.entries.values()) if (kept) yield kept;
  }

  update(object: KubeObject): void {
    this.apply(keyOf(object), this.entryOf(object));
  }

  delete(object: KubeObject): void {
    this.apply(keyOf(object), undefined);
  }

  follow(event: WatchEvent): void {
    if (event.type === 'BOOKMARK' || isUpTo(event.resourceVersion, this.listedAt)) return;
    this.eventsDuringList?.set(keyOf(event.object), event.resourceVersion);
    if (event.type === 'DELETED') this.delete(event.object);
    else this.update(event.object);
  }

  /** A failed list changes nothing, unless the mirror was empty: then nobody relies on it, and it fills as it reads. */
  replace(list: List): Promise<void> {
    const isFirst = this.listedAt === undefined && this.entries.size === 0;
    return this.duringList(async (events) => {
      const listed = new Map<string, Entry | undefined>();
      const version = await list((object) => {
        const [key, entry] = [keyOf(object), this.entryOf(object)];
        listed.set(key, entry);
        if (isFirst && !events.has(key)) this.apply(key, entry);
      });
      this.listedAt = version;
      for (const key of this.entries.keys()) if (!listed.has(key)) listed.set(key, undefined);
      // A large difference goes in slices so that answers keep flowing. Each object still changes in one step.
      await forEachPaced(listed, ([key, entry]) => hasNewer(events, key, version) || this.apply(key, entry), SLICE_MS);
    });
  }

  /** Whether a list of metadata shows the same objects and versions. `settle` gives events on their way time to arrive. */
  agreesWith(list: List, settle: () => Promise<void>): Promise<boolean> {
    return this.duringList(async (events) => {
      const listed = new Map<string, string | undefined>();
      const version = await list((object) => listed.set(keyOf(object), versionOf(object)));
      const differs = (key: string): boolean =>
        this.entries.get(key)?.version !== listed.get(key) && !hasNewer(events, key, version);
      const agrees = (): boolean => ![...listed.keys(), ...this.entries.keys()].some(differs);
      if (!agrees()) await settle();
      if (!agrees()) return false;
      this.listedAt = version;
      return true;
    });
  }

  private async duringList<T>(work: (events: ReadonlyMap<string, string>) => Promise<T>): Promise<T> {
    this.eventsDuringList = new Map();
    try {
      return await work(this.eventsDuringList);
    } finally {
      this.eventsDuringList = undefined;
    }
  }

  // Reuses what is known where nothing differs, so that a list does not hold a second copy of every object.
  private entryOf(object: KubeObject): Entry {
    const [known, kept] = [this.entries.get(keyOf(object))?.kept, this.handlers.trim(object)];
    return { version: versionOf(object), kept: isDeepStrictEqual(kept, known) ? known : kept };
  }

  // The handler runs first: if it throws, the next list finds the same difference again.
  private apply(key: string, entry: Entry | undefined): void {
    const [known, kept] = [this.entries.get(key)?.kept, entry?.kept];
    if (kept && kept !== known) this.handlers.put(kept);
    else if (!kept && known) this.handlers.remove(known);
    this.size += Number(kept !== undefined) - Number(known !== undefined);
    if (entry) this.entries.set(key, entry);
    else this.entries.delete(key);
  }
}

function hasNewer(events: ReadonlyMap<string, string>, key: string, version: string): boolean {
  return events.has(key) && !isUpTo(events.get(key), version);
}

function versionOf({ metadata }: KubeObject): string | undefined {
  return textAt(metadata, 'resourceVersion');
}

export function keyOf({ metadata: { namespace, name } }: KubeObject): string {
  return JSON.stringify([namespace ?? '', name]);
}
