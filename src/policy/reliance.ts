import type { Path } from '../graph/reach.js';
import { kindOf, type Vertex } from '../graph/vertex.js';
import type { Doubt } from '../kube/informer.js';
import type { Landscape } from './landscape.js';
import { linksOf, type Link, type Relation, type WatchedKind } from './relations.js';

/** The watched kinds that cannot be taken at their word, by name. Empty while all is well. */
export type Doubts = ReadonlyMap<string, Doubt>;

export const NO_DOUBTS: Doubts = new Map();

export function doubting(kinds: readonly WatchedKind[], doubt: Doubt): Doubts {
  return new Map(kinds.map(({ resource }) => [resource.kind, doubt]));
}

/** Tells which findings in the graph still stand when some kinds are in doubt. */
export class Reliance {
  private readonly links: readonly Link[];

  constructor(
    watched: readonly WatchedKind[],
    private readonly landscape: Landscape,
  ) {
    this.links = linksOf(watched);
  }

  /** A path rests on the objects that declare its edges, and on what those looked up, found or not. */
  trustsPath(subject: Vertex, path: Path<Relation>, doubts: Doubts): boolean {
    if (doubts.size === 0) return true;
    if (path.length === 0) {
      return this.landscape.graph.isOwner(subject)
        ? isKnown(kindOf(subject), doubts)
        : this.trustsPresence(subject, doubts);
    }
    return path.every(
      ({ owner }) =>
        isKnown(kindOf(owner), doubts) &&
        this.landscape
          .lookUpsOf(owner)
          .every(({ key, wasFound }) => (wasFound ? isKnown(kindOf(key), doubts) : !doubts.has(kindOf(key)))),
    );
  }

  /** The lack of a path rests on every kind that could declare a part of one. */
  trustsNoPath(subject: Vertex, doubts: Doubts): boolean {
    if (doubts.size === 0) return true;
    const reached = new Set([kindOf(subject)]);
    for (const kind of reached) {
      for (const { from, to } of this.links) if (from.includes(kind)) to.forEach((next) => reached.add(next));
    }
    const kinds = this.kindsBehind(({ from }) => from.some((kind) => reached.has(kind)));
    return [kindOf(subject), ...kinds].every((kind) => isKnown(kind, doubts));
  }

  trustsPresence(subject: Vertex, doubts: Doubts): boolean {
    return doubts.size === 0 || this.kindsNaming(subject).every((kind) => isKnown(kind, doubts));
  }

  /** An allow for want of an object needs more than recent data. A hub that lacks any kind is not whole at all. */
  trustsAbsence(subject: Vertex, doubts: Doubts): boolean {
    if (doubts.size === 0) return true;
    return ![...doubts.values()].includes('unserved') && !this.kindsNaming(subject).some((kind) => doubts.has(kind));
  }

  private kindsNaming(subject: Vertex): string[] {
    const kind = kindOf(subject);
    return [kind, ...this.kindsBehind(({ from, to }) => from.includes(kind) || to.includes(kind))];
  }

  private kindsBehind(isRelevant: (link: Link) => boolean): string[] {
    const owners = new Set(this.links.filter(isRelevant).map(({ owner }) => owner));
    return [...owners].flatMap((owner) => [owner, ...this.landscape.kindsLookedUpBy(owner)]);
  }
}

function isKnown(kind: string, doubts: Doubts): boolean {
  return doubts.get(kind) !== 'unknown';
}
