import { vertex } from '../../../graph/vertex.js';
import type { ApiResource } from '../../../kube/objects.js';
import type { Grant, Hardening } from '../../../policy/profile.js';
import type { Relation, WatchedKind } from '../../../policy/relations.js';
import { judgementOf, type SeedRule } from '../admission/judging.js';

/** All that closes one hole, in the authorizer and in admission. */
export interface Measure extends Hardening {
  readonly admission?: readonly SeedRule[];
  /**
   * Edges that only this measure's exceptions follow. They start at vertices of a kind that no rule serves,
   * so Gardener's answers, "has no vertex" among them, stay as they are.
   */
  readonly facts?: readonly { readonly resource: ApiResource; readonly relation: Relation }[];
}

/** Makes a grant ask about the vertex of another kind that has the requested object's name. */
export function asKind(kind: string): NonNullable<Grant['subject']> {
  return { text: `${kind}:<the requested name>`, kind, of: ({ namespace, name }) => vertex(kind, namespace, name) };
}

export function withFacts(watched: readonly WatchedKind[], measures: readonly Measure[]): WatchedKind[] {
  const facts = measures.flatMap((measure) => measure.facts ?? []);
  return watched.map((kind) => {
    const added = facts.filter(({ resource }) => resource === kind.resource).map(({ relation }) => relation);
    return { ...kind, relations: [...kind.relations, ...added] };
  });
}

export function admissionRulesOf({ id, admission = [] }: Measure): SeedRule[] {
  const naming = (rule: SeedRule): SeedRule => ({
    ...rule,
    async check(subject) {
      const rejection = await judgementOf(rule.check, subject);
      return rejection && { ...rejection, message: `refused by hardening rule ${id}: ${rejection.message}` };
    },
  });
  // A replacement mostly refuses what the ordinary rule does, and keeps its words.
  return admission.map((rule) => ({ ...(rule.replaces === undefined ? naming(rule) : rule), hardening: id }));
}
