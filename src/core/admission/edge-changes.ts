import { isDeepStrictEqual } from 'node:util';
import { isKubeObject, type KubeObject } from '../../kube/objects.js';
import type { Edge } from '../graph/graph.js';
import { vertex, type Vertex } from '../graph/vertex.js';
import { derive, type Derivation } from '../populator/derivation.js';
import { lookedUp, SELF, type EdgeRule, type HubView, type WatchedKind } from '../populator/edge-rules.js';
import { Fields } from '../populator/fields.js';
import { vertexOf, type GraphPopulator } from '../populator/populator.js';

/** What one write would do to the graph. */
export interface EdgeChange {
  /** The vertex of the written object. */
  readonly key: Vertex;
  readonly isCreate: boolean;
  /** The kept fields of the written object, and its edges as the graph would have them. */
  readonly before: Version;
  readonly after: Version;
  /** All edges that the object, and the objects that look it up, would declare. Dormant ones are among them. */
  readonly edges: readonly Edge<EdgeRule>[];
  /** Those of them that are new, or were dormant and no longer are. */
  readonly added: readonly Edge<EdgeRule>[];
  /** Objects from which a checked edge would newly take one of its ends, and which name none yet. */
  readonly awaited: readonly Vertex[];
  /** The changed fields from which other objects' edges take their ends, now or once such an object is made. */
  readonly changedEnds: readonly string[];
}

interface Version extends Derivation {
  readonly kept: KubeObject | undefined;
}

interface Declared extends Version {
  /** Edges whose conditions do not hold now. The clock or somebody else's write can wake them. */
  readonly dormant: readonly Edge<EdgeRule>[];
  readonly awaited: readonly Vertex[];
}

const NOTHING: Declared = { kept: undefined, edges: [], unsureOf: [], failures: [], dormant: [], awaited: [] };

/** Undefined if the write changes no field that the graph keeps. */
export function edgeChangeOf(
  populator: GraphPopulator,
  kind: WatchedKind,
  { object, oldObject }: { object: unknown; oldObject: unknown },
): EdgeChange | undefined {
  const keptOf = (sent: unknown): KubeObject | undefined =>
    isKubeObject(sent) ? populator.trim(kind, sent) : undefined;
  const [oldKept, kept] = [keptOf(oldObject), keptOf(object)];
  const named = kept ?? oldKept;
  if (!named || isDeepStrictEqual(oldKept, kept)) return undefined;

  const key = vertexOf(kind.resource, named);
  const dependents = populator.dependentsOf(key).filter((dependent) => dependent.key !== key);
  const declaredWith = (written: KubeObject | undefined): [Declared, ...Declared[]] => {
    const find = (other: Vertex): KubeObject | undefined => (other === key ? written : populator.objectAt(other));
    return [
      written ? declaredBy(key, kind, written, find, populator.now()) : NOTHING,
      ...dependents.map((other) => declaredBy(other.key, other.kind, other.object, find, populator.now())),
    ];
  };
  const [before, after] = [declaredWith(oldKept), declaredWith(kept)];
  return {
    key,
    isCreate: oldObject === undefined,
    before: before[0],
    after: after[0],
    edges: after.flatMap(({ edges, dormant }) => [...edges, ...dormant]),
    added: after.flatMap(({ edges, dormant }, index) => {
      const old = before[index] ?? NOTHING;
      return [...without(edges, old.edges), ...without(dormant, [...old.edges, ...old.dormant])];
    }),
    awaited: after[0].awaited.filter((other) => !before[0].awaited.includes(other)),
    changedEnds: (kind.exposesToEnds ?? []).filter((path) => {
      const [oldValues, values] = [oldKept, kept].map((one) => new Fields(one).values(path.replace(/\.\*$/, '')));
      return values?.some((value) => !oldValues?.some((old) => isDeepStrictEqual(old, value)));
    }),
  };
}

/** Compares by ends and edge rule, since a name that one rule holds harmlessly may open much through another. */
export function without(edges: readonly Edge<EdgeRule>[], others: readonly Edge<EdgeRule>[]): Edge<EdgeRule>[] {
  const known = new Map<EdgeRule, Set<string>>();
  const endsOf = ({ from, to }: Edge<EdgeRule>): string => JSON.stringify([from, to]);
  for (const edge of others) known.set(edge.label, (known.get(edge.label) ?? new Set<string>()).add(endsOf(edge)));
  return edges.filter((edge) => !known.get(edge.label)?.has(endsOf(edge)));
}

function declaredBy(
  owner: Vertex,
  { edgeRules }: WatchedKind,
  kept: KubeObject,
  find: (key: Vertex) => KubeObject | undefined,
  now: number,
): Declared {
  const object = new Fields(kept);
  const hubAt = (time: number, lookUps: Vertex[] = []): HubView => ({
    object({ kind }, namespace, name) {
      const key = vertex(kind, namespace, name);
      const found = find(key);
      lookUps.push(key);
      return found && lookedUp(key, new Fields(found));
    },
    isPast: (other) => other < time,
  });
  const current = derive(owner, edgeRules, object, hubAt(now));

  const inForce = [...new Set(current.edges.map(({ label }) => label))];
  const possible = edgeRules
    .filter((label) => label.unchecked === undefined && !inForce.some((other) => areAlternatives(label, other)))
    .map((label) => {
      const lookUps: Vertex[] = [];
      return { label, lookUps, ...derive(owner, [{ ...label, when: [] }], object, hubAt(Infinity, lookUps)) };
    });
  const awaited = possible.flatMap(({ edges, lookUps }) => lookUps.filter((key) => edges.length === 0 || !find(key)));
  const dormant = possible.flatMap(({ label, edges }) => edges.map((edge) => ({ ...edge, label })));
  const excess = [current, ...possible].find((derived) => derived.excess)?.excess;
  return { ...current, kept, excess, dormant: without(dormant, current.edges), awaited };
}

/** Whether both read one name, and their conditions only say which kind it is of, as `spec.ref.kind` does. */
function areAlternatives(one: EdgeRule, other: EdgeRule): boolean {
  const kindsOf = ({ from, to }: EdgeRule): unknown => [from, to].map((end) => end !== SELF && end.kinds);
  const conditionsOf = ({ when }: EdgeRule): string[] => when.flatMap(({ reads }) => reads);
  return (
    one.field === other.field &&
    conditionsOf(one).length > 0 &&
    isDeepStrictEqual(conditionsOf(one), conditionsOf(other)) &&
    !isDeepStrictEqual(kindsOf(one), kindsOf(other))
  );
}
