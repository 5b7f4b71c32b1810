import type { Edge, Graph } from '../graph/graph.js';
import { Reach, type Path } from '../graph/reach.js';
import type { Vertex } from '../graph/vertex.js';
import type { EdgeRule } from '../populator/edge-rules.js';
import type { EdgeLimit, Policy } from './policy.js';

/** Which limits apply: those of every mode, or those of the hardening rules too. */
type Level = 'plain' | 'hardened';

/** Finds the paths to an agent that justify a verb under the policy's limits. */
export class Paths {
  /** Follows every edge, whatever its limits. */
  readonly reach: Reach<EdgeRule>;

  private readonly isTarget: (vertex: Vertex) => boolean;
  private readonly limits: readonly EdgeLimit[];
  private readonly limitsByEdgeRule: ReadonlyMap<EdgeRule, readonly EdgeLimit[]>;
  private readonly hasPlainLimits: boolean;
  private readonly reaches = new Map<string, Reach<EdgeRule>>();

  constructor(
    private readonly graph: Graph<EdgeRule>,
    { agentKind, edgeLimits }: Policy,
  ) {
    const agentPrefix = `${agentKind}:`;
    this.isTarget = (vertex) => vertex.startsWith(agentPrefix);
    this.reach = new Reach(graph, { isTarget: this.isTarget });
    const limitsOf = (rule: EdgeRule): EdgeLimit[] => edgeLimits.filter(({ edgeRules }) => edgeRules.includes(rule));
    this.limits = edgeLimits;
    this.limitsByEdgeRule = new Map(
      edgeLimits.flatMap(({ edgeRules }) => edgeRules.map((one) => [one, limitsOf(one)])),
    );
    this.hasPlainLimits = edgeLimits.some(({ hardening }) => hardening === undefined);
  }

  /** Ignores hardening. The path over all edges is tried first, so that most requests share one cache. */
  path(from: Vertex, agent: Vertex, verb: string): Path<EdgeRule> | undefined {
    const path = this.reach.path(from, agent);
    const isStopped = path && this.hasPlainLimits && this.limitOnPath(path, verb, 'plain');
    return isStopped ? this.search(from, agent, verb, 'plain') : path;
  }

  hardenedPath(from: Vertex, agent: Vertex, verb: string): Path<EdgeRule> | undefined {
    return this.search(from, agent, verb, 'hardened');
  }

  /** The first limit that keeps this path from justifying the verb. */
  limitOnPath(path: Path<EdgeRule>, verb: string, level: Level = 'hardened'): EdgeLimit | undefined {
    for (const edge of path) {
      const limit = this.limitOn(edge, verb, edge === path[0], level);
      if (limit) return limit;
    }
    return undefined;
  }

  /** Whether a path through the edge can justify the verb under hardening. */
  permits(edge: Edge<EdgeRule>, verb: string, isFirstHop: boolean): boolean {
    return !this.limitOn(edge, verb, isFirstHop, 'hardened');
  }

  /** Follows the edges that pass the verb on. Verbs that the same limits stop share one, made when first needed. */
  reachFor(verb: string, level: Level = 'hardened'): Reach<EdgeRule> {
    const key = this.limits.map((limit) => Number(stops(limit, verb, false, level))).join('');
    let reach = this.reaches.get(key);
    if (!reach) {
      const follows = (edge: Edge<EdgeRule>): boolean => !this.limitOn(edge, verb, false, level);
      reach = new Reach(this.graph, { isTarget: this.isTarget, follows });
      this.reaches.set(key, reach);
    }
    return reach;
  }

  private search(from: Vertex, agent: Vertex, verb: string, level: Level): Path<EdgeRule> | undefined {
    const reach = this.reachFor(verb, level);
    const path = reach.path(from, agent);
    if (path) return path;
    for (const first of this.graph.edgesFrom(from)) {
      const onlyAsFirst = this.limitOn(first, verb, false, level) && !this.limitOn(first, verb, true, level);
      const rest = onlyAsFirst ? reach.path(first.to, agent) : undefined;
      if (rest) return [first, ...rest];
    }
    return undefined;
  }

  private limitOn(edge: Edge<EdgeRule>, verb: string, isFirstHop: boolean, level: Level): EdgeLimit | undefined {
    const limits = this.limitsByEdgeRule.get(edge.label);
    if (!limits) return undefined;
    for (const limit of limits) if (stops(limit, verb, isFirstHop, level) && (limit.when?.(edge) ?? true)) return limit;
    return undefined;
  }
}

function stops(limit: EdgeLimit, verb: string, isFirstHop: boolean, level: Level): boolean {
  if (level === 'plain' && limit.hardening !== undefined) return false;
  return !limit.verbs.includes(verb) || (!isFirstHop && limit.firstHopOnly === true);
}
