import type { SyncState } from '../../kube/informer/informer.js';
import type { Path } from '../graph/reach.js';
import { kindOf, type Vertex } from '../graph/vertex.js';
import { linksOf, type EdgeRule, type Link, type WatchedKind } from '../populator/edge-rules.js';
import type { GraphPopulator } from '../populator/populator.js';

/** The watched kinds that are not fully synced, by name. Empty while all is well. */
export type SyncStates = ReadonlyMap<string, SyncState>;

export const ALL_SYNCED: SyncStates = new Map();

export function allInState(kinds: readonly WatchedKind[], syncState: SyncState): SyncStates {
  return new Map(kinds.map(({ resource }) => [resource.kind, syncState]));
}

/** Tells whether what the graph shows can be trusted while some kinds are not synced. */
export class StalenessCheck {
  private readonly links: readonly Link[];

  constructor(
    watched: readonly WatchedKind[],
    private readonly populator: GraphPopulator,
  ) {
    this.links = linksOf(watched);
  }

  /** A path rests on the objects that declare its edges, and on what those looked up, found or not. */
  trustsPath(subject: Vertex, path: Path<EdgeRule>, syncStates: SyncStates): boolean {
    if (syncStates.size === 0) return true;
    if (path.length === 0) {
      return this.populator.graph.isOwner(subject)
        ? isKnown(kindOf(subject), syncStates)
        : this.trustsPresence(subject, syncStates);
    }
    return path.every(
      ({ owner }) =>
        isKnown(kindOf(owner), syncStates) &&
        this.populator
          .lookUpsOf(owner)
          .every(({ key, wasFound }) => (wasFound ? isKnown(kindOf(key), syncStates) : !syncStates.has(kindOf(key)))),
    );
  }

  /** The lack of a path rests on every kind that could declare a part of one. */
  trustsNoPath(subject: Vertex, syncStates: SyncStates): boolean {
    if (syncStates.size === 0) return true;
    const reached = new Set([kindOf(subject)]);
    for (const kind of reached) {
      for (const { from, to } of this.links) if (from.includes(kind)) to.forEach((next) => reached.add(next));
    }
    const kinds = this.kindsBehind(({ from }) => from.some((kind) => reached.has(kind)));
    return [kindOf(subject), ...kinds].every((kind) => isKnown(kind, syncStates));
  }

  trustsPresence(subject: Vertex, syncStates: SyncStates): boolean {
    return syncStates.size === 0 || this.kindsNaming(subject).every((kind) => isKnown(kind, syncStates));
  }

  /**
   * Some grants apply only when nothing refers to an object. One missed event could make that wrong, so every kind that
   * could refer to it needs a working watch, and no watched kind may be unserved.
   */
  trustsAbsence(subject: Vertex, syncStates: SyncStates): boolean {
    if (syncStates.size === 0) return true;
    return (
      ![...syncStates.values()].includes('unserved') && !this.kindsNaming(subject).some((kind) => syncStates.has(kind))
    );
  }

  private kindsNaming(subject: Vertex): string[] {
    const kind = kindOf(subject);
    return [kind, ...this.kindsBehind(({ from, to }) => from.includes(kind) || to.includes(kind))];
  }

  private kindsBehind(isRelevant: (link: Link) => boolean): string[] {
    const owners = new Set(this.links.filter(isRelevant).map(({ owner }) => owner));
    return [...owners].flatMap((owner) => [owner, ...this.populator.kindsLookedUpBy(owner)]);
  }
}

function isKnown(kind: string, syncStates: SyncStates): boolean {
  return syncStates.get(kind) !== 'unknown';
}
