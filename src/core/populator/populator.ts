import type { EventHandler } from '../../kube/informer/store.js';
import type { ApiResource, KubeObject, ObjectName } from '../../kube/objects.js';
import { Graph } from '../graph/graph.js';
import { kindOf, vertex, type Vertex } from '../graph/vertex.js';
import { derive } from './derivation.js';
import { lookedUp, pathsKeptOf, type EdgeRule, type HubView, type WatchedKind } from './edge-rules.js';
import { Fields, trimmer } from './fields.js';

export interface PopulatorOptions {
  /** Wall-clock time in milliseconds. */
  readonly now?: () => number;
  readonly warn?: (object: Vertex, problems: readonly string[]) => void;
}

interface Entry {
  readonly key: Vertex;
  readonly kind: WatchedKind;
  readonly object: KubeObject;
  dependsOn: readonly Vertex[] | undefined;
  unsureOf: readonly string[] | undefined;
}

/**
 * Keeps the graph a pure function of the current objects and the clock: an object's edges are derived
 * again whenever it changes, an object that they looked up changes, or a time that they compared passes.
 */
export class GraphPopulator {
  readonly graph = new Graph<EdgeRule>();
  readonly now: () => number;

  private readonly entriesByKind = new Map<string, Map<Vertex, Entry>>();
  private readonly dependents = new Map<Vertex, Set<Entry>>();
  private readonly kindsLookedUp = new Map<string, Set<string>>();
  /** The vertices, or else the kinds, that an edge might have named had its expression not failed. */
  private readonly unsure = new Map<string, Set<Entry>>();
  private readonly timeBound = new Set<Entry>();
  /** The stretch of time in which every comparison with the clock still has the answer that it had. */
  private steady = { after: -Infinity, until: Infinity };
  private readonly trimmers = new Map<WatchedKind, (object: KubeObject) => KubeObject>();

  constructor(private readonly options: PopulatorOptions = {}) {
    this.now = options.now ?? Date.now;
  }

  /** Applies the changes of one kind to the graph. It expects objects that have passed through `trim`. */
  handlerFor(kind: WatchedKind): EventHandler {
    return { onUpsert: (object) => this.upsert(kind, object), onDelete: (object) => this.remove(kind, object) };
  }

  upsert(kind: WatchedKind, object: KubeObject): void {
    const key = vertexOf(kind.resource, object);
    const entries = this.entriesOf(kind.resource.kind);
    const entry = { key, kind, object, dependsOn: undefined, unsureOf: undefined };
    this.forgetInputs(entries.get(key));
    entries.set(key, entry);
    for (const affected of [entry, ...(this.dependents.get(key) ?? [])]) this.derive(affected);
  }

  remove(kind: WatchedKind, object: KubeObject): void {
    const key = vertexOf(kind.resource, object);
    const entries = this.entriesOf(kind.resource.kind);
    this.forgetInputs(entries.get(key));
    entries.delete(key);
    this.graph.withdraw(key);
    for (const dependent of [...(this.dependents.get(key) ?? [])]) this.derive(dependent);
  }

  /** The fields that are kept of an object. Undefined for one that the kind ignores. */
  trim(kind: WatchedKind, object: KubeObject): KubeObject | undefined {
    if (kind.only?.matches(object.metadata.name) === false) return undefined;
    const trim = this.trimmers.get(kind) ?? trimmer(pathsKeptOf(kind));
    this.trimmers.set(kind, trim);
    return trim(object);
  }

  /** Call before reading the graph. There is no timer that could fire late, and a clock set back is followed too. */
  catchUpWithClock(): void {
    if (this.timeBound.size === 0) return;
    const now = this.now();
    if (now > this.steady.after && now <= this.steady.until) return;
    this.steady = { after: -Infinity, until: Infinity };
    for (const entry of [...this.timeBound]) this.derive(entry);
  }

  /** The last moment at which the clock leaves the edges as `catchUpWithClock` found them. */
  get steadyUntil(): number {
    return this.timeBound.size === 0 ? Infinity : this.steady.until;
  }

  /** Whether the graph lacks the vertex, and no edge that could not be derived might have named it. */
  lacks(key: Vertex): boolean {
    return !this.graph.has(key) && (this.unsure.size === 0 || !(this.unsure.has(key) || this.unsure.has(kindOf(key))));
  }

  /** The other objects on which this one's edges depend. */
  lookUpsOf(owner: Vertex): { key: Vertex; wasFound: boolean }[] {
    const entryOf = (key: Vertex): Entry | undefined => this.entriesOf(kindOf(key)).get(key);
    return (entryOf(owner)?.dependsOn ?? []).map((key) => ({ key, wasFound: entryOf(key) !== undefined }));
  }

  /** The objects whose edges depend on this one. */
  dependentsOf(key: Vertex): Pick<Entry, 'key' | 'kind' | 'object'>[] {
    return [...(this.dependents.get(key) ?? [])];
  }

  /** The kinds that any object of this kind has looked up. */
  kindsLookedUpBy(kind: string): Iterable<string> {
    return this.kindsLookedUp.get(kind) ?? [];
  }

  /** The kept fields of the objects of one kind. */
  objectsOf({ kind }: ApiResource): KubeObject[] {
    return [...this.entriesOf(kind).values()].map(({ object }) => object);
  }

  objectNamed({ kind }: ApiResource, { namespace = '', name }: ObjectName): KubeObject | undefined {
    return this.objectAt(vertex(kind, namespace, name));
  }

  objectAt(key: Vertex): KubeObject | undefined {
    return this.entriesByKind.get(kindOf(key))?.get(key)?.object;
  }

  private entriesOf(kind: string): Map<Vertex, Entry> {
    const entries = this.entriesByKind.get(kind) ?? new Map<Vertex, Entry>();
    this.entriesByKind.set(kind, entries);
    return entries;
  }

  private derive(entry: Entry): void {
    // A kind without edge rules is watched only for others to look up, and has no vertices of its own.
    if (entry.kind.edgeRules.length === 0) return;
    this.forgetInputs(entry);
    const problems = new Set<string>();
    const object = new Fields(entry.object, (problem) => problems.add(problem));
    for (const path of entry.kind.required ?? []) if (!object.has(path)) object.warn(path, 'is missing');
    const { edges, unsureOf, failures } = derive(
      entry.key,
      entry.kind.edgeRules,
      object,
      this.hubViewOf(entry, problems),
    );
    for (const failure of failures) problems.add(failure);
    if (unsureOf.length > 0) entry.unsureOf = unsureOf;
    for (const key of unsureOf) enlist(this.unsure, key, entry);
    this.graph.declare(entry.key, edges);
    if (problems.size > 0) this.options.warn?.(entry.key, [...problems]);
  }

  private hubViewOf(entry: Entry, problems: Set<string>): HubView {
    return {
      object: (resource, namespace, name) => {
        const key = vertex(resource.kind, namespace, name);
        entry.dependsOn = (entry.dependsOn ?? []).concat(key);
        enlist(this.dependents, key, entry);
        enlist(this.kindsLookedUp, entry.kind.resource.kind, resource.kind);
        const found = this.entriesOf(resource.kind).get(key);
        return found && lookedUp(key, new Fields(found.object, (problem) => problems.add(`in ${key}, ${problem}`)));
      },
      isPast: (time) => {
        this.timeBound.add(entry);
        const isPast = time < this.now();
        if (isPast) this.steady.after = Math.max(this.steady.after, time);
        else this.steady.until = Math.min(this.steady.until, time);
        return isPast;
      },
    };
  }

  private forgetInputs(entry: Entry | undefined): void {
    if (!entry) return;
    this.timeBound.delete(entry);
    for (const key of entry.dependsOn ?? []) delist(this.dependents, key, entry);
    for (const key of entry.unsureOf ?? []) delist(this.unsure, key, entry);
    entry.dependsOn = entry.unsureOf = undefined;
  }
}

function enlist<Key, Member>(lists: Map<Key, Set<Member>>, key: Key, member: Member): void {
  lists.set(key, (lists.get(key) ?? new Set<Member>()).add(member));
}

function delist<Key, Member>(lists: Map<Key, Set<Member>>, key: Key, member: Member): void {
  const members = lists.get(key);
  members?.delete(member);
  if (members?.size === 0) lists.delete(key);
}

export function vertexOf(resource: ApiResource, { metadata }: KubeObject): Vertex {
  return vertex(resource.kind, resource.namespaced ? (metadata.namespace ?? '') : '', metadata.name);
}
