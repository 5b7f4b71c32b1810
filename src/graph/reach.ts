import { LRUCache } from 'lru-cache';
import { Fan } from './fan.js';
import type { Edge, Graph } from './graph.js';
import type { Vertex } from './vertex.js';

export type Path<Label> = readonly Edge<Label>[];

export interface ReachOptions<Label> {
  readonly isTarget: (vertex: Vertex) => boolean;
  /** Which edges a path may use. The answer for an edge must never change. */
  readonly follows?: (edge: Edge<Label>) => boolean;
  readonly cacheSize?: number;
  /** The number of outgoing edges from which a vertex is indexed as a fan. */
  readonly fanDegree?: number;
}

interface Route<Label> {
  readonly end: Vertex;
  readonly path: Path<Label>;
}

/** Everything that a vertex reaches without passing through a fan. */
interface Surroundings<Label> {
  readonly targets: readonly Route<Label>[];
  readonly fans: readonly Route<Label>[];
}

const CACHE_SIZE = 50_000;
// Below this a search costs some tens of microseconds, less than the request that asks for it.
const FAN_DEGREE = 32;
// Without it, each question and each change would walk the whole of a long chain or cycle.
const MAX_DEPTH = 32;
const NONE: readonly never[] = [];

/**
 * Answers which targets a vertex reaches, and how.
 *
 * Searches stop at fans and their results are cached. A changed edge drops the entries of just the vertices
 * that lead to it, and stops at fans too, where one successor is looked at again. So neither a question nor a
 * change ever walks the thousands of objects that share a vertex, and no entry needs a time limit.
 *
 * A search follows at most MAX_DEPTH edges, and a path passes through at most that many fans.
 */
export class Reach<Label> {
  readonly statistics = { hits: 0, misses: 0 };

  private readonly cache: LRUCache<Vertex, Surroundings<Label>>;
  private readonly fans = new Map<Vertex, Fan>();
  private readonly outdatedFans = new Set<Fan>();
  private readonly isTarget: (vertex: Vertex) => boolean;
  private readonly follows: (edge: Edge<Label>) => boolean;
  private readonly fanDegree: number;

  constructor(
    private readonly graph: Graph<Label>,
    options: ReachOptions<Label>,
  ) {
    this.isTarget = options.isTarget;
    this.follows = options.follows ?? (() => true);
    this.fanDegree = options.fanDegree ?? FAN_DEGREE;
    this.cache = new LRUCache({ max: options.cacheSize ?? CACHE_SIZE });
    graph.listen({ edgeChanged: (edge) => this.invalidate(edge), settled: () => this.mendFans() });
  }

  get cachedVertices(): number {
    return this.cache.size;
  }

  /** A path from one vertex to a target, if there is any. An existing target reaches itself by an empty one. */
  path(from: Vertex, target: Vertex): Path<Label> | undefined {
    if (from === target) return this.graph.has(from) ? NONE : undefined;
    const { targets, fans } = this.surroundings(from);
    const direct = pathTo(target, targets);
    if (direct || fans.length === 0) return direct;
    for (const [fan, route] of this.fansBehind(fans)) {
      const successors = fan.towardTarget.get(target);
      if (successors) return this.extend(route, successors, target, 'targets');
    }
    return undefined;
  }

  targets(from: Vertex): Set<Vertex> {
    if (!this.graph.has(from)) return new Set();
    const { targets, fans } = this.surroundings(from);
    const reached = new Set(targets.map((route) => route.end));
    for (const [fan] of this.fansBehind(fans)) {
      for (const target of fan.towardTarget.keys()) reached.add(target);
    }
    return reached;
  }

  /** Every vertex with a path to the target, the target included. Lazy, so that it can be paced, and not cached. */
  *sources(target: Vertex): Generator<Vertex> {
    const found = new Set(this.graph.has(target) ? [target] : []);
    for (const current of found) {
      for (const edge of this.graph.edgesInto(current)) if (this.follows(edge)) found.add(edge.from);
      yield current;
    }
  }

  private surroundings(from: Vertex): Surroundings<Label> {
    const cached = this.cache.get(from);
    if (cached) {
      this.statistics.hits++;
      return cached;
    }
    // Names that nothing refers to stay out of the cache, so that a flood of them cannot evict what is in use.
    if (!this.graph.has(from)) return { targets: NONE, fans: NONE };
    this.statistics.misses++;
    const found = this.search(from);
    this.cache.set(from, found);
    return found;
  }

  private search(from: Vertex): Surroundings<Label> {
    const targets: Route<Label>[] = [];
    const fans: Route<Label>[] = [];
    const paths = new Map<Vertex, Path<Label>>([[from, NONE]]);
    for (const [end, path] of paths) {
      if (this.isTarget(end)) targets.push({ end, path });
      if (this.isFan(end)) {
        fans.push({ end, path });
        continue;
      }
      if (path.length === MAX_DEPTH) continue;
      for (const edge of this.graph.edgesFrom(end)) {
        if (!paths.has(edge.to) && this.follows(edge)) paths.set(edge.to, path.concat(edge));
      }
    }
    // Copies drop the spare capacity of a grown array, which is most of its size.
    return { targets: targets.slice(), fans: fans.length === 0 ? NONE : fans.slice() };
  }

  /** The given fans and all that lie behind them, each with the route that leads to it. */
  private *fansBehind(nearest: readonly Route<Label>[]): Generator<[Fan, Route<Label>]> {
    const routes = new Map(nearest.map((route) => [route.end, { route, depth: 1 }]));
    for (const { route, depth } of routes.values()) {
      const fan = this.fans.get(route.end) ?? this.index(route.end);
      yield [fan, route];
      if (depth === MAX_DEPTH) continue;
      for (const [end, successors] of fan.towardFan) {
        if (routes.has(end)) continue;
        routes.set(end, { route: { end, path: this.extend(route, successors, end, 'fans') }, depth: depth + 1 });
      }
    }
  }

  /** Continues the route to a fan through one of its successors. */
  private extend(toFan: Route<Label>, successors: Set<Vertex>, end: Vertex, among: 'targets' | 'fans'): Path<Label> {
    const [successor] = successors;
    const step = successor && this.step(toFan.end, successor);
    const rest = step && pathTo(end, this.surroundings(step.to)[among]);
    if (!step || !rest) throw new Error(`the index of ${toFan.end} disagrees with the graph`);
    return [...toFan.path, step, ...rest];
  }

  private index(key: Vertex): Fan {
    const fan = new Fan(this.graph.edgesFrom(key).flatMap((edge) => (this.follows(edge) ? [edge.to] : [])));
    this.fans.set(key, fan);
    this.mend(fan);
    return fan;
  }

  // Done with each change, so that a long run of changes leaves no pile of work for the next question.
  private mendFans(): void {
    for (const fan of this.outdatedFans) this.mend(fan);
    this.outdatedFans.clear();
  }

  private mend(fan: Fan): void {
    for (const successor of fan.outdated) {
      const { targets, fans } = this.search(successor);
      fan.set(successor, { targets: endsOf(targets), fans: endsOf(fans) });
    }
  }

  private outdate(fan: Fan | undefined, successor: Vertex): void {
    if (!fan) return;
    fan.outdated.add(successor);
    this.outdatedFans.add(fan);
  }

  private invalidate(edge: Edge<Label>): void {
    const { from, to } = edge;
    const degree = this.graph.outDegree(from);
    if (degree < this.fanDegree) this.fans.delete(from);
    const fan = this.fans.get(from);
    if (fan && this.step(from, to)) this.outdate(fan, to);
    else fan?.set(to, undefined);
    // Searches end at a fan, so its edges matter to them only when it has just become one or ceased to be one.
    if (degree > this.fanDegree || (this.cache.size === 0 && this.fans.size === 0)) return;

    const affected = new Map([[from, 0]]);
    for (const [current, depth] of affected) {
      this.cache.delete(current);
      for (const incoming of this.graph.edgesInto(current)) {
        if (!this.follows(incoming)) continue;
        if (this.isFan(incoming.from)) this.outdate(this.fans.get(incoming.from), current);
        else if (depth < MAX_DEPTH && !affected.has(incoming.from)) affected.set(incoming.from, depth + 1);
      }
    }
  }

  private step(from: Vertex, to: Vertex): Edge<Label> | undefined {
    return this.graph.edgesBetween(from, to).find(this.follows);
  }

  private isFan(key: Vertex): boolean {
    return this.graph.outDegree(key) >= this.fanDegree;
  }
}

function pathTo<Label>(end: Vertex, routes: readonly Route<Label>[]): Path<Label> | undefined {
  return routes.find((route) => route.end === end)?.path;
}

function endsOf<Label>(routes: readonly Route<Label>[]): readonly Vertex[] {
  return routes.length === 0 ? NONE : routes.map((route) => route.end);
}
