import type { Vertex } from './vertex.js';

/** What lies behind one successor of a fan-out: the targets, and the other fan-outs, that it leads to. */
export interface Destinations {
  readonly targets: readonly Vertex[];
  readonly fanouts: readonly Vertex[];
}

/**
 * An index of a vertex with many successors: through which of them each target or further fan-out is reached.
 * A change behind one successor is mended by looking at that successor alone.
 */
export class FanoutIndex {
  readonly towardTarget = new Map<Vertex, Set<Vertex>>();
  readonly towardFanout = new Map<Vertex, Set<Vertex>>();
  /** Successors that must be looked at again before the index is used. */
  readonly outdated: Set<Vertex>;

  private readonly destinationsBySuccessor = new Map<Vertex, Destinations>();

  constructor(successors: Iterable<Vertex>) {
    this.outdated = new Set(successors);
  }

  /** Undefined destinations remove the successor. */
  set(successor: Vertex, destinations: Destinations | undefined): void {
    const previous = this.destinationsBySuccessor.get(successor);
    for (const target of previous?.targets ?? []) unlink(this.towardTarget, target, successor);
    for (const fanout of previous?.fanouts ?? []) unlink(this.towardFanout, fanout, successor);
    for (const target of destinations?.targets ?? []) link(this.towardTarget, target, successor);
    for (const fanout of destinations?.fanouts ?? []) link(this.towardFanout, fanout, successor);
    if (destinations) this.destinationsBySuccessor.set(successor, destinations);
    else this.destinationsBySuccessor.delete(successor);
    this.outdated.delete(successor);
  }
}

function link(index: Map<Vertex, Set<Vertex>>, destination: Vertex, successor: Vertex): void {
  index.set(destination, (index.get(destination) ?? new Set<Vertex>()).add(successor));
}

function unlink(index: Map<Vertex, Set<Vertex>>, destination: Vertex, successor: Vertex): void {
  const successors = index.get(destination);
  successors?.delete(successor);
  if (successors?.size === 0) index.delete(destination);
}
