import type { Edge } from '../graph/graph.js';
import type { Vertex } from '../graph/vertex.js';
import { FailedExpression, SELF, type EdgeRule, type Endpoint, type HubView } from './edge-rules.js';
import type { Fields } from './fields.js';
import { isOversized, OBJECT_LIMIT, TOO_MANY_BYTES, TOO_MANY_EDGES } from './limits.js';

/** The edges that one object declares. */
export interface Derivation {
  readonly edges: readonly Edge<EdgeRule>[];
  /** The vertices, or else the kinds, that the edges which are left out might have named. */
  readonly unsureOf: readonly string[];
  readonly failures: readonly string[];
  /** The limit that the object is past. It then has no edge at all. */
  readonly excess?: string;
}

export function derive(owner: Vertex, edgeRules: readonly EdgeRule[], object: Fields, hub: HubView): Derivation {
  if (isOversized(object.value)) return pastLimit(edgeRules, TOO_MANY_BYTES);
  const verticesAt = (end: EdgeRule['from']): readonly Vertex[] => {
    const vertices = end === SELF ? [owner] : end.vertices(object, hub);
    return vertices.length > 1 ? [...new Set(vertices)] : vertices;
  };
  const edges: Edge<EdgeRule>[] = [];
  const failures: string[] = [];
  let unsureOf: string[] = [];
  for (const label of edgeRules) {
    try {
      if (!label.when.every((condition) => condition.holds(object, hub))) continue;
      const [targets, sources] = [verticesAt(label.to), verticesAt(label.from)];
      if (edges.length + sources.length * targets.length > OBJECT_LIMIT.edges)
        return pastLimit(edgeRules, TOO_MANY_EDGES);
      for (const from of sources) for (const to of targets) edges.push({ from, to, owner, label });
    } catch (error) {
      if (!(error instanceof FailedExpression)) throw error;
      failures.push(`the edge ${label.id} is left out, as an expression failed: ${error.message}`);
      unsureOf = unsureOf.concat(...endsOf(label).map((end) => possiblyNamedBy(end, object, hub)));
    }
  }
  return unsureOf.length > OBJECT_LIMIT.edges ? pastLimit(edgeRules, TOO_MANY_EDGES) : { edges, unsureOf, failures };
}

function pastLimit(edgeRules: readonly EdgeRule[], excess: string): Derivation {
  const unsureOf = edgeRules.flatMap(endsOf).flatMap(({ kinds }) => kinds);
  return { edges: [], unsureOf, failures: [`it gives no edge, as ${excess}`], excess };
}

function endsOf({ from, to }: EdgeRule): Endpoint[] {
  return [from, to].filter((end) => end !== SELF);
}

function possiblyNamedBy(end: Endpoint, object: Fields, hub: HubView): readonly string[] {
  try {
    return end.vertices(object, hub);
  } catch {
    return end.kinds;
  }
}
