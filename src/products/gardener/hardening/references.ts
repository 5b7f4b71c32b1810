import { kindOf, type Vertex } from '../../../graph/vertex.js';
import type { ApiResource } from '../../../kube/objects.js';
import { SECRETS } from '../../../kube/resources.js';
import type { Fields } from '../../../policy/fields.js';
import { FailedExpression, SELF, type Use, type WatchedKind } from '../../../policy/relations.js';
import { EMPTY_WORLD } from '../admission/judging.js';
import { GARDENLETS, MANAGED_SEEDS, SEEDS } from '../resources.js';

export interface Reference {
  readonly field: string;
  readonly target: Vertex;
  /** Stands for the most that the reference opens. */
  readonly verb: 'get' | 'patch' | 'update';
  /** It stands in a gardenlet's configuration that does not decode, and opens its target once anybody mends that. */
  readonly isDormant: boolean;
}

/** Where a kind that deploys a gardenlet embeds the Seed that this will register. */
const TEMPLATES = new Map([
  [MANAGED_SEEDS, 'spec.gardenlet.config.seedConfig'],
  [GARDENLETS, 'spec.config.seedConfig'],
]);

/** Reads references with the relations that make the graph, so that no field can be overlooked. */
export function referencesOf(watched: readonly WatchedKind[], resource: ApiResource, object: Fields): Reference[] {
  const template = TEMPLATES.get(resource);
  const [seed] = template === undefined ? [] : object.records(template);
  // What the embedded Seed names is opened to that seed, not to the writer.
  const references = (seed ? referencesOf(watched, SEEDS, seed) : []).map(({ field, target }): Reference => ({
    field: `${template ?? ''}.${field}`,
    target,
    verb: 'get',
    isDormant: false,
  }));
  const kind = watched.find((candidate) => candidate.resource.kind === resource.kind);
  if (!kind || kind.only?.matches(object.name) === false) return references;

  for (const relation of kind.relations) {
    const { from, when } = relation;
    // An end that follows from the object's name, or from the UID that the API server gives it, is not the writer's to choose.
    if (from === SELF || from.reads.every((path) => path === 'metadata.uid')) continue;
    const isDormant = !unlessFailed(() => when.every((condition) => condition.holds(object, EMPTY_WORLD)));
    // Elsewhere a condition says what sort of object a name means, so a relation that it stops names nothing.
    if (isDormant && template === undefined) continue;
    for (const target of unlessFailed(() => from.vertices(object, EMPTY_WORLD)) ?? []) {
      references.push({ field: relation.field, target, verb: verbOf(relation.use, target), isDormant });
    }
  }
  return references;
}

/** The seeds and Shoots to which an object's spec says that it belongs. */
export function holdersOf(watched: readonly WatchedKind[], resource: ApiResource, object: Fields): Vertex[] {
  const relations = watched.find((kind) => kind.resource.kind === resource.kind)?.relations ?? [];
  return relations.flatMap(({ from, to, field }) =>
    from === SELF && to !== SELF && field.startsWith('spec.')
      ? (unlessFailed(() => to.vertices(object, EMPTY_WORLD)) ?? [])
      : [],
  );
}

/** An expression that fails gives no edge in the graph either. */
function unlessFailed<T>(derive: () => T): T | undefined {
  try {
    return derive();
  } catch (error) {
    if (error instanceof FailedExpression) return undefined;
    throw error;
  }
}

function verbOf(use: Use, target: Vertex): Reference['verb'] {
  if (use === 'finalizers') return 'patch';
  return use === 'write' && kindOf(target) === SECRETS.kind ? 'update' : 'get';
}
