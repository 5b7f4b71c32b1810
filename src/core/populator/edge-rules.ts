import type { ApiResource, KubeObject } from '../../kube/objects.js';
import type { Vertex } from '../graph/vertex.js';
import type { Fields } from './fields.js';
import { isOversized } from './limits.js';

/** All that an edge may depend on beyond its own object. What is asked here is tracked, and changes to it followed. */
export interface HubView {
  /** Another watched object, trimmed to the fields that its kind keeps. */
  object(resource: ApiResource, namespace: string, name: string): Fields | undefined;
  isPast(time: number): boolean;
}

/** One end of an edge rule: the vertices that an object names. */
export interface Endpoint {
  readonly text: string;
  /** Every kind of vertex that `vertices` can give. It tells which questions can rest on the declaring kind. */
  readonly kinds: readonly string[];
  /** The paths that `vertices` reads; no others are kept. The first is shown as the field that declares the edge. */
  readonly reads: readonly string[];
  vertices(object: Fields, hub: HubView): readonly Vertex[];
}

export interface EdgeCondition {
  readonly text: string;
  readonly reads: readonly string[];
  holds(object: Fields, hub: HubView): boolean;
}

/** Thrown by an end or condition that cannot tell. There is then no edge, and what it might name is not known to be absent. */
export class FailedExpression extends Error {}

/** An oversized object has lost its fields, which must not be taken for absent ones. */
export function lookedUp(key: Vertex, found: Fields): Fields {
  if (isOversized(found.value)) throw new FailedExpression(`${key} is too large`);
  return found;
}

/** What an agent does with the objects that an edge leads from. */
export const USES = ['read', 'finalizers', 'write'] as const;
export type Use = (typeof USES)[number];

/** The end that is the declaring object itself. */
export const SELF = 'self';

/** Edges point toward the agent: whoever reaches `to` also reaches `from`. */
export interface EdgeRule {
  /** The id of its entry in the profile. One entry may give several rules. */
  readonly id: string;
  readonly from: Endpoint | typeof SELF;
  readonly to: Endpoint | typeof SELF;
  readonly when: readonly EdgeCondition[];
  readonly field: string;
  readonly use: Use;
  /** Why an agent's write may add such an edge, whatever it opens. */
  readonly unchecked?: string | undefined;
  /** Why it is safe that an end can name any namespace. Only the reference shows it. */
  readonly anyNamespace?: string | undefined;
}

export interface WatchedKind {
  readonly resource: ApiResource;
  readonly edgeRules: readonly EdgeRule[];
  /** Objects of other names are ignored altogether. */
  readonly only?: { readonly text: string; matches(name: string): boolean };
  /** Paths that every sound object has. One that lacks any is warned about. */
  readonly required?: readonly string[];
  /** Fills in what the API server would, for an object from a file. */
  readonly withDefaults?: <T extends object>(object: T) => T;
  /** Paths that edge rules of other kinds read through the HubView. */
  readonly exposes?: readonly string[];
  /** Those of them from which an edge that admission checks takes one of its ends. */
  readonly exposesToEnds?: readonly string[];
  readonly alarms?: readonly Alarm[];
  /** What the graph update histogram calls an add or update of this kind, if not `CreateOrUpdate`. */
  readonly updateOperation?: string;
}

export function pathsReadBy({ from, to, when }: EdgeRule): string[] {
  return [from, to, ...when].flatMap((part) => (part === SELF ? [] : part.reads));
}

export function pathsKeptOf(kind: WatchedKind): string[] {
  return [...pathsForEdgesOf(kind), ...(kind.alarms ?? []).flatMap(({ reads }) => reads)];
}

export function needsOnlyMetadata(kind: WatchedKind): boolean {
  return pathsKeptOf(kind).every((path) => path.startsWith('metadata.'));
}

export function pathsForEdgesOf({ edgeRules, required = [], exposes = [] }: WatchedKind): string[] {
  return [...edgeRules.flatMap(pathsReadBy), ...required, ...exposes];
}

/** All edges that one edge rule can give, as kinds. */
export interface Link {
  readonly owner: string;
  readonly from: readonly string[];
  readonly to: readonly string[];
}

export function linksOf(watched: readonly WatchedKind[]): Link[] {
  return watched.flatMap(({ resource: { kind: owner }, edgeRules }) => {
    const kindsAt = (end: EdgeRule['from']): readonly string[] => (end === SELF ? [owner] : end.kinds);
    return edgeRules.map(({ from, to }) => ({ owner, from: kindsAt(from), to: kindsAt(to) }));
  });
}

/** A state of an object that no webhook can refuse, and that somebody must hear of. */
export interface Alarm {
  readonly id: string;
  readonly text: string;
  readonly cure: string;
  /** No danger, so only the doctor mentions it. */
  readonly quiet: boolean;
  readonly reads: readonly string[];
  /** `oldObject` is the object as this process first saw it. Throws FailedExpression, as `shares` does. */
  holds(object: KubeObject, oldObject: KubeObject): boolean;
  /** If given, the alarm also needs another object of the kind to have one of these texts. */
  readonly shares?: ((object: KubeObject) => readonly string[]) | undefined;
}
