import type { Edge } from '../core/graph/graph.js';
import { kindOf, partsOf, type Vertex } from '../core/graph/vertex.js';
import type { EdgeRule } from '../core/populator/edge-rules.js';
import { namespacedName } from '../kube/objects.js';
import type { Hop, QueryContext } from '../query/context.js';
import { forEachPaced } from '../util/paced.js';

/** `out` is toward the agents. */
export type Side = 'in' | 'out';

export interface PictureNode {
  readonly id: string;
  readonly kind: string;
  readonly label: string;
  readonly isAgent: boolean;
  /** For a node that stands for many neighbours of one kind: whose they are. */
  readonly fold?: { readonly of: string; readonly side: Side };
}

export interface PictureEdge {
  readonly from: string;
  readonly to: string;
  /** Empty where it is not known. */
  readonly fields: string[];
  /** `lit` is on the path of an allow. `rule` is no edge of the graph, but stands for an allow that needs none. */
  readonly look: 'plain' | 'lit' | 'rule';
}

export interface Picture {
  readonly centre: string;
  readonly nodes: PictureNode[];
  readonly edges: PictureEdge[];
  /** Some objects further out were not drawn. */
  readonly partial: boolean;
}

export const MAX_PATHS = 6;
const MAX_OF_A_KIND = 4;
const MAX_NODES = 40;

/** A few dozen nodes around one object, however large the graph. */
export class PictureBuilder {
  private readonly nodes = new Map<string, PictureNode>();
  private readonly edges = new Map<string, PictureEdge>();
  private partial = false;

  constructor(
    private readonly context: QueryContext,
    private readonly centre: Vertex,
  ) {
    this.addVertex(centre);
  }

  /** Call first: a traced path is never folded away. */
  trace(path: readonly Pick<Hop, 'from' | 'to' | 'field'>[], look: PictureEdge['look']): this {
    for (const { from, to, field } of path) {
      this.addVertex(from as Vertex);
      this.addVertex(to as Vertex);
      this.addEdge(from, to, field, look);
    }
    return this;
  }

  /** Adds what lies up to `depth` edges away on one side. */
  async spread(side: Side, depth: number): Promise<this> {
    const distances = new Map([[this.centre, 0]]);
    for (const [key, distance] of distances) {
      if (distance === depth) break;
      for (const [kind, neighbours] of await neighboursByKind(this.context, key, side)) {
        const hidden = [...neighbours.keys()].filter((neighbour) => !this.nodes.has(neighbour));
        const folds = hidden.length > MAX_OF_A_KIND;
        if (hidden.length > 0 && distance > 0 && this.nodes.size >= MAX_NODES) this.partial = true;
        else if (folds) this.addFold(key, side, kind, hidden.length, hidden.length < neighbours.size);
        else for (const neighbour of hidden) this.addVertex(neighbour);

        for (const [neighbour, edges] of neighbours) {
          if (!this.nodes.has(neighbour)) continue;
          for (const { from, to, label } of edges) this.addEdge(from, to, label.field);
          if (!distances.has(neighbour)) distances.set(neighbour, distance + 1);
        }
      }
    }
    return this;
  }

  picture(): Picture {
    return {
      centre: this.centre,
      nodes: [...this.nodes.values()],
      edges: [...this.edges.values()],
      partial: this.partial,
    };
  }

  private addVertex(key: Vertex): void {
    const { kind, ...name } = partsOf(key);
    this.nodes.set(key, {
      id: key,
      kind,
      label: namespacedName(name),
      isAgent: kind === this.context.profile.agentKind,
    });
  }

  private addFold(of: Vertex, side: Side, kind: string, count: number, areOthers: boolean): void {
    const id = JSON.stringify([of, side, kind]);
    const label = `${count.toLocaleString('en')} ${areOthers ? 'more' : 'objects'}`;
    this.nodes.set(id, { id, kind, label, isAgent: false, fold: { of, side } });
    if (side === 'out') this.addEdge(of, id, '');
    else this.addEdge(id, of, '');
  }

  private addEdge(from: string, to: string, field: string, look: PictureEdge['look'] = 'plain'): void {
    const key = JSON.stringify([from, to]);
    const edge = this.edges.get(key) ?? { from, to, fields: [], look };
    if (field !== '' && !edge.fields.includes(field)) edge.fields.push(field);
    this.edges.set(key, edge);
  }
}

export async function neighboursByKind(
  { authorizer }: QueryContext,
  key: Vertex,
  side: Side,
): Promise<Map<string, Map<Vertex, Edge<EdgeRule>[]>>> {
  const { graph } = authorizer.populator;
  const kinds = new Map<string, Map<Vertex, Edge<EdgeRule>[]>>();
  await forEachPaced(side === 'out' ? graph.edgesFrom(key) : graph.edgesInto(key), (edge) => {
    const neighbour = side === 'out' ? edge.to : edge.from;
    const kind = kindOf(neighbour);
    const neighbours = kinds.get(kind) ?? new Map<Vertex, Edge<EdgeRule>[]>();
    kinds.set(kind, neighbours.set(neighbour, [...(neighbours.get(neighbour) ?? []), edge]));
  });
  return kinds;
}
