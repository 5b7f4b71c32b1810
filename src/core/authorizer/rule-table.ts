import type { ApiResource } from '../../kube/objects.js';
import { NAMESPACES } from '../../kube/resources.js';
import type { ResourceAttributes } from '../../kube/reviews.js';
import { vertex, type Vertex } from '../graph/vertex.js';
import type { Agent, Grant, ResourceRule } from './policy.js';

/** A profile's rules, indexed for look-up. */
export class RuleTable {
  private readonly byPlural = new Map<string, ResourceRule[]>();

  constructor(rules: readonly ResourceRule[]) {
    for (const rule of rules) {
      const known = this.byPlural.get(rule.resource.plural) ?? [];
      this.byPlural.set(rule.resource.plural, rule.role === undefined ? [...known, rule] : [rule, ...known]);
    }
  }

  find(group: string, plural: string, { role, distrustedBy }: Agent): ResourceRule | undefined {
    const found = this.byPlural
      .get(plural)
      ?.find((rule) => rule.resource.group === group && (rule.role ?? role) === role);
    if (!found || distrustedBy === undefined) return found;
    return {
      ...found,
      grants: found.grants.map((grant) => ({ ...grant, withdrawnBy: distrustedBy })),
      hardenedGrants: [],
    };
  }
}

/** Whether the grant speaks of this request at all, the graph aside. */
export function covers(grant: Grant, asked: ResourceAttributes, agent: Agent): boolean {
  return (
    hasVerb(grant, asked.verb) &&
    hasSubresource(grant, asked.subresource) &&
    (grant.needs === undefined || grant.subject !== undefined || asked.name !== '') &&
    (grant.when?.holds(asked, agent) ?? true)
  );
}

export function hasVerb({ verbs }: Grant, verb: string): boolean {
  return verbs === 'any' || verbs.includes(verb);
}

export function hasSubresource({ subresources }: Grant, subresource: string): boolean {
  return subresources === 'any' || subresources.includes(subresource);
}

/** Whether the grant holds for every agent and object. */
export function isUnconditional({ when, needs }: Grant): boolean {
  return when === undefined && needs === undefined;
}

export function requestedVertex({ kind }: ApiResource, asked: ResourceAttributes): Vertex {
  // A request for a Namespace carries its name as the namespace too.
  return vertex(kind, kind === NAMESPACES.kind ? '' : asked.namespace, asked.name);
}
