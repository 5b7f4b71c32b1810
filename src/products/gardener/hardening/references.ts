import { kindOf, type Vertex } from '../../../graph/vertex.js';
import type { ApiResource } from '../../../kube/objects.js';
import { SECRETS } from '../../../kube/resources.js';
import type { Fields } from '../../../policy/fields.js';
import { SELF, type WatchedKind } from '../../../policy/relations.js';
import { EMPTY_WORLD } from '../admission/judging.js';
import { useOf, type Use } from '../edge-uses.js';
import { SEEDS } from '../resources.js';

export interface Reference {
  readonly field: string;
  readonly target: Vertex;
  /** Stands for the most that the reference opens. */
  readonly verb: 'get' | 'patch' | 'update';
  /** It stands in a gardenlet's configuration that does not decode, and opens its target once anybody mends that. */
  readonly isDormant: boolean;
}

export type ReferenceReader = (resource: ApiResource, object: Fields) => Reference[];

/**
 * Reads an object's references with the relations that make the graph, so that no field can be overlooked.
 * `templates` says where a kind embeds a Seed: what that Seed will refer to counts as well.
 */
export function referenceReader(
  watched: readonly WatchedKind[],
  templates: ReadonlyMap<ApiResource, string>,
): ReferenceReader {
  const read: ReferenceReader = (resource, object) => {
    const template = templates.get(resource);
    const [seed] = template === undefined ? [] : object.records(template);
    // What the embedded Seed names is opened to that seed, not to the writer.
    const references = (seed ? read(SEEDS, seed) : []).map(({ field, target }): Reference => ({
      field: `${template ?? ''}.${field}`,
      target,
      verb: 'get',
      isDormant: false,
    }));
    const kind = watched.find((candidate) => candidate.resource === resource);
    if (!kind || kind.only?.matches(object.name) === false) return references;

    for (const relation of kind.relations) {
      const { from, when } = relation;
      // An end that reads no field follows from the object's name, and is not the writer's to choose.
      if (from === SELF || from.reads.length === 0) continue;
      const isDormant = !when.every((guard) => guard.holds(object, EMPTY_WORLD));
      // Elsewhere a guard says what sort of object a name means, so a relation that it stops names nothing.
      if (isDormant && template === undefined) continue;
      for (const target of from.vertices(object, EMPTY_WORLD)) {
        references.push({ field: relation.field, target, verb: verbOf(useOf(relation), target), isDormant });
      }
    }
    return references;
  };
  return read;
}

/** The seeds and Shoots to which an object's spec says that it belongs. */
export function holdersOf(watched: readonly WatchedKind[], resource: ApiResource, object: Fields): Vertex[] {
  const relations = watched.find((kind) => kind.resource === resource)?.relations ?? [];
  return relations.flatMap(({ from, to, field }) =>
    from === SELF && to !== SELF && field.startsWith('spec.') ? to.vertices(object, EMPTY_WORLD) : [],
  );
}

function verbOf(use: Use, target: Vertex): Reference['verb'] {
  if (use === 'finalizers') return 'patch';
  return use === 'write' && kindOf(target) === SECRETS.kind ? 'update' : 'get';
}
