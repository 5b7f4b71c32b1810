import { MultiDirectedGraph } from 'graphology';
import type { Vertex } from './vertex.js';

export interface Edge<Label> {
  readonly from: Vertex;
  readonly to: Vertex;
  /** The object that declares this edge. Only a change to that object removes it. */
  readonly owner: Vertex;
  readonly label: Label;
}

export interface GraphListener<Label> {
  /** Called after each edge is added or removed. */
  edgeChanged(edge: Edge<Label>): void;
  /** Called once all edges of an owner have been swapped. */
  settled(): void;
}

interface StoredEdge<Label> extends Edge<Label> {
  /** Its key in graphology. The edge of a leaf has none. */
  key: string | undefined;
}

// One shared object, where graphology would allocate an empty one for each vertex.
const NO_ATTRIBUTES = Object.freeze({});
// Graphology stores neighbours as properties of plain objects. With names as keys, V8 runs out of shapes for plain
// objects, and every request's headers and body then take twice as long. Numbers are stored apart, large ones sparsely.
const FIRST_NODE = 1_000_000;

/**
 * A directed graph whose edges belong to owners. A vertex exists while it is an owner or has an edge.
 *
 * Three vertices in four are leaves, such as a Shoot's key pair: their one edge leads to the object that names them.
 * A leaf enters graphology, where it takes four times the memory, only once it gets another edge or becomes an owner.
 */
export class Graph<Label> {
  private readonly graph = new MultiDirectedGraph<object, StoredEdge<Label>>();
  private readonly nodes = new Map<Vertex, string>();
  private readonly leaves = new Map<Vertex, StoredEdge<Label>>();
  private readonly freeNodes: string[] = [];
  private readonly edgesByOwner = new Map<Vertex, StoredEdge<Label>[]>();
  private readonly listeners: GraphListener<Label>[] = [];
  private edgesMade = 0;

  get vertexCount(): number {
    return this.graph.order + this.leaves.size;
  }

  get edgeCount(): number {
    return this.graph.size + this.leaves.size;
  }

  has(key: Vertex): boolean {
    return this.nodes.has(key) || this.leaves.has(key);
  }

  /** Whether the vertex is a known object, rather than a name that others refer to. */
  isOwner(key: Vertex): boolean {
    return this.edgesByOwner.has(key);
  }

  vertices(): Vertex[] {
    return [...this.nodes.keys(), ...this.leaves.keys()];
  }

  outDegree(key: Vertex): number {
    const node = this.nodes.get(key);
    return node ? this.graph.outDegree(node) : Number(this.leaves.has(key));
  }

  edgeCountOf(owner: Vertex): number {
    return this.edgesByOwner.get(owner)?.length ?? 0;
  }

  edgesFrom(key: Vertex): Edge<Label>[] {
    const node = this.nodes.get(key);
    if (node) return this.graph.mapOutEdges(node, (_, edge) => edge);
    const edge = this.leaves.get(key);
    return edge ? [edge] : [];
  }

  edgesInto(key: Vertex): Edge<Label>[] {
    const node = this.nodes.get(key);
    if (!node) return [];
    const ofLeaves = this.edgesByOwner.get(key)?.filter((edge) => this.leaves.get(edge.from) === edge) ?? [];
    return ofLeaves.concat(this.graph.mapInEdges(node, (_, edge) => edge));
  }

  edgesBetween(from: Vertex, to: Vertex): Edge<Label>[] {
    const [source, target] = [this.nodes.get(from), this.nodes.get(to)];
    if (!source) return this.edgesFrom(from).filter((edge) => edge.to === to);
    return target ? this.graph.mapOutEdges(source, target, (_, edge) => edge) : [];
  }

  listen(listener: GraphListener<Label>): void {
    this.listeners.push(listener);
  }

  /** Makes these the owner's only edges. Edges that it already had are left untouched. */
  declare(owner: Vertex, edges: readonly Omit<Edge<Label>, 'owner'>[]): void {
    const previous = this.edgesByOwner.get(owner) ?? [];
    const stale = new Set(previous);
    const current = new Set<StoredEdge<Label>>();
    const known = new EdgeIndex(previous);
    this.ensure(owner);
    this.edgesByOwner.set(owner, previous);
    for (const { from, to, label } of edges) {
      const edge = known.find(from, to, label) ?? known.add(this.add(from, to, owner, label));
      stale.delete(edge);
      current.add(edge);
    }
    for (const edge of stale) this.remove(edge);
    this.edgesByOwner.set(owner, [...current]);
    for (const listener of this.listeners) listener.settled();
  }

  /** Removes the owner's edges, but not those that others declare to or from it. */
  withdraw(owner: Vertex): void {
    for (const edge of this.edgesByOwner.get(owner) ?? []) this.remove(edge);
    this.edgesByOwner.delete(owner);
    this.dropIfUnused(owner);
    for (const listener of this.listeners) listener.settled();
  }

  private add(from: Vertex, to: Vertex, owner: Vertex, label: Label): StoredEdge<Label> {
    const edge: StoredEdge<Label> = { from, to, owner, label, key: undefined };
    this.edgesByOwner.get(owner)?.push(edge);
    if (to === owner && !this.has(from)) this.leaves.set(from, edge);
    else this.store(edge);
    for (const listener of this.listeners) listener.edgeChanged(edge);
    return edge;
  }

  private store(edge: StoredEdge<Label>): void {
    const [source, target] = [this.ensure(edge.from), this.ensure(edge.to)];
    edge.key = this.graph.addDirectedEdgeWithKey((this.edgesMade++).toString(36), source, target, edge);
  }

  private remove(edge: StoredEdge<Label>): void {
    if (edge.key === undefined) this.leaves.delete(edge.from);
    else this.graph.dropEdge(edge.key);
    for (const listener of this.listeners) listener.edgeChanged(edge);
    this.dropIfUnused(edge.from);
    this.dropIfUnused(edge.to);
  }

  private ensure(key: Vertex): string {
    const known = this.nodes.get(key);
    if (known) return known;
    const node = this.graph.addNode(this.freeNodes.pop() ?? FIRST_NODE + this.nodes.size, NO_ATTRIBUTES);
    this.nodes.set(key, node);
    const ofLeaf = this.leaves.get(key);
    this.leaves.delete(key);
    if (ofLeaf) this.store(ofLeaf);
    return node;
  }

  private dropIfUnused(key: Vertex): void {
    const node = this.nodes.get(key);
    if (!node || this.isOwner(key) || this.graph.degree(node) > 0) return;
    this.graph.dropNode(node);
    this.nodes.delete(key);
    this.freeNodes.push(node);
  }
}

/** Finds an owner's edge by its ends without a scan, since one object may declare thousands. */
class EdgeIndex<Label> {
  private readonly bySource = new Map<Vertex, StoredEdge<Label>[]>();

  constructor(edges: readonly StoredEdge<Label>[]) {
    for (const edge of edges) this.add(edge);
  }

  find(from: Vertex, to: Vertex, label: Label): StoredEdge<Label> | undefined {
    return this.bySource.get(from)?.find((edge) => edge.to === to && edge.label === label);
  }

  add(edge: StoredEdge<Label>): StoredEdge<Label> {
    const siblings = this.bySource.get(edge.from);
    if (siblings) siblings.push(edge);
    else this.bySource.set(edge.from, [edge]);
    return edge;
  }
}
