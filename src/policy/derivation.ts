import type { Edge } from '../graph/graph.js';
import type { Vertex } from '../graph/vertex.js';
import type { Fields } from './fields.js';
import { isOversized, OBJECT_LIMIT, TOO_MANY_BYTES, TOO_MANY_EDGES } from './limits.js';
import { FailedExpression, SELF, type End, type Relation, type World } from './relations.js';

/** The edges that one object declares. */
export interface Derivation {
  readonly edges: readonly Edge<Relation>[];
  /** The vertices, or else the kinds, that the edges which are left out might have named. */
  readonly unsureOf: readonly string[];
  readonly failures: readonly string[];
  /** The limit that the object is past. It then has no edge at all. */
  readonly excess?: string;
}

export function derive(owner: Vertex, relations: readonly Relation[], object: Fields, world: World): Derivation {
  if (isOversized(object.value)) return pastLimit(relations, TOO_MANY_BYTES);
  const verticesAt = (end: Relation['from']): readonly Vertex[] => {
    const vertices = end === SELF ? [owner] : end.vertices(object, world);
    return vertices.length > 1 ? [...new Set(vertices)] : vertices;
  };
  const edges: Edge<Relation>[] = [];
  const failures: string[] = [];
  let unsureOf: string[] = [];
  for (const label of relations) {
    try {
      if (!label.when.every((condition) => condition.holds(object, world))) continue;
      const [targets, sources] = [verticesAt(label.to), verticesAt(label.from)];
      if (edges.length + sources.length * targets.length > OBJECT_LIMIT.edges)
        return pastLimit(relations, TOO_MANY_EDGES);
      for (const from of sources) for (const to of targets) edges.push({ from, to, owner, label });
    } catch (error) {
      if (!(error instanceof FailedExpression)) throw error;
      failures.push(`the edge ${label.id} is left out, as an expression failed: ${error.message}`);
      unsureOf = unsureOf.concat(...endsOf(label).map((end) => possiblyNamedBy(end, object, world)));
    }
  }
  return unsureOf.length > OBJECT_LIMIT.edges ? pastLimit(relations, TOO_MANY_EDGES) : { edges, unsureOf, failures };
}

function pastLimit(relations: readonly Relation[], excess: string): Derivation {
  const unsureOf = relations.flatMap(endsOf).flatMap(({ kinds }) => kinds);
  return { edges: [], unsureOf, failures: [`it gives no edge, as ${excess}`], excess };
}

function endsOf({ from, to }: Relation): End[] {
  return [from, to].filter((end) => end !== SELF);
}

function possiblyNamedBy(end: End, object: Fields, world: World): readonly string[] {
  try {
    return end.vertices(object, world);
  } catch {
    return end.kinds;
  }
}
