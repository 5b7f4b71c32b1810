import type { Edge, Graph } from '../graph/graph.js';
import { Reach, type Path } from '../graph/reach.js';
import type { Vertex } from '../graph/vertex.js';
import type { EdgeRule } from '../populator/edge-rules.js';
import type { EdgeLimit, Policy } from './policy.js';

interface Limit extends EdgeLimit {
  /** The id of the hardening rule that it belongs to. */
  readonly hardening?: string;
}

/** Paths to agents: over all edges, over those whose use allows a verb, or over those that hardening leaves to it. */
export class Paths {
  readonly reach: Reach<EdgeRule>;
  readonly hardened: LimitedPaths;

  private readonly byUse: LimitedPaths | undefined;

  constructor(graph: Graph<EdgeRule>, { agentKind, useLimits, hardening }: Policy) {
    const agentPrefix = `${agentKind}:`;
    const isTarget = (key: Vertex): boolean => key.startsWith(agentPrefix);
    const limits = hardening.flatMap(({ id, edgeLimits }) => edgeLimits.map((limit) => ({ ...limit, hardening: id })));
    this.reach = new Reach(graph, { isTarget });
    this.hardened = new LimitedPaths(graph, isTarget, [...limits, ...useLimits]);
    this.byUse = useLimits.length > 0 ? new LimitedPaths(graph, isTarget, useLimits) : undefined;
  }

  path(from: Vertex, agent: Vertex, verb: string): Path<EdgeRule> | undefined {
    const path = this.reach.path(from, agent);
    return path && this.byUse?.limitOnPath(path, verb) ? this.byUse.path(from, agent, verb) : path;
  }
}

class LimitedPaths {
  private readonly limitsByEdgeRule: ReadonlyMap<EdgeRule, readonly Limit[]>;
  private readonly reaches = new Map<string, Reach<EdgeRule>>();

  constructor(
    private readonly graph: Graph<EdgeRule>,
    private readonly isTarget: (vertex: Vertex) => boolean,
    private readonly limits: readonly Limit[],
  ) {
    const limitsOf = (edgeRule: EdgeRule): Limit[] => limits.filter(({ edgeRules }) => edgeRules.includes(edgeRule));
    this.limitsByEdgeRule = new Map(limits.flatMap(({ edgeRules }) => edgeRules.map((one) => [one, limitsOf(one)])));
  }

  path(from: Vertex, agent: Vertex, verb: string): Path<EdgeRule> | undefined {
    const reach = this.reachFor(verb);
    const path = reach.path(from, agent);
    if (path) return path;
    for (const first of this.graph.edgesFrom(from)) {
      const onlyAsFirst = this.limitOn(first, verb, false) && !this.limitOn(first, verb, true);
      const rest = onlyAsFirst ? reach.path(first.to, agent) : undefined;
      if (rest) return [first, ...rest];
    }
    return undefined;
  }

  /** A limit under which this path does not justify the verb. */
  limitOnPath(path: Path<EdgeRule>, verb: string): Limit | undefined {
    for (const edge of path) {
      const limit = this.limitOn(edge, verb, edge === path[0]);
      if (limit) return limit;
    }
    return undefined;
  }

  /** Whether a path through the edge can justify the verb. */
  permits(edge: Edge<EdgeRule>, verb: string, isFirstHop: boolean): boolean {
    return !this.limitOn(edge, verb, isFirstHop);
  }

  private limitOn(edge: Edge<EdgeRule>, verb: string, isFirstHop: boolean): Limit | undefined {
    return this.limitsByEdgeRule
      .get(edge.label)
      ?.find(
        (limit) => (!limit.verbs.includes(verb) || (limit.firstHopOnly && !isFirstHop)) && (limit.when?.(edge) ?? true),
      );
  }

  /** Over the edges that pass the verb on. Made on first need, and shared by the verbs that every limit treats alike. */
  reachFor(verb: string): Reach<EdgeRule> {
    const treatment = this.limits.map((limit) => Number(limit.verbs.includes(verb))).join('');
    let reach = this.reaches.get(treatment);
    if (!reach) {
      reach = new Reach(this.graph, { isTarget: this.isTarget, follows: (edge) => !this.limitOn(edge, verb, false) });
      this.reaches.set(treatment, reach);
    }
    return reach;
  }
}
