import { relate, SELF, type End, type Guard, type Relation } from '../../policy/relations.js';

/** What a real gardenlet does with a referenced object. Gardener's edges all weigh the same; only hardening asks. */
export type Use = 'read' | 'finalizers' | 'write';

const uses = new WeakMap<Relation, Use>();

export function useOf(relation: Relation): Use {
  return uses.get(relation) ?? 'write';
}

export function usedFor(use: Use, relation: Relation): Relation {
  uses.set(relation, use);
  return relation;
}

export function forReading(target: End, ...when: readonly Guard[]): Relation {
  return usedFor('read', relate(target, SELF, ...when));
}

/** The gardenlet reads the target and keeps a finalizer on it. */
export function forFinalizers(target: End): Relation {
  return usedFor('finalizers', relate(target, SELF));
}
