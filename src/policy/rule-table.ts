import { vertex, type Vertex } from '../graph/vertex.js';
import type { ApiResource } from '../kube/objects.js';
import { NAMESPACES } from '../kube/resources.js';
import type { ResourceAttributes } from '../kube/reviews.js';
import type { Agent, Grant, Profile, ResourceRule } from './profile.js';

export interface TableGrant extends Grant {
  /** How decisions name the grant. */
  readonly name: string;
  /** The id of the hardening rule under which this grant no longer suffices. */
  readonly withdrawnBy: string | undefined;
}

export interface TableRule extends ResourceRule {
  readonly grants: readonly TableGrant[];
  /** What is left under hardening, exceptions included. */
  readonly hardenedGrants: readonly TableGrant[];
}

/** A profile's rules, indexed for look-up and joined with its hardening. */
export class RuleTable {
  readonly rules: readonly TableRule[];

  private readonly byPlural = new Map<string, TableRule[]>();

  constructor(profile: Profile) {
    this.rules = profile.rules.map((rule) => withHardening(rule, profile));
    for (const rule of this.rules) {
      const { plural } = rule.resource;
      const known = this.byPlural.get(plural) ?? [];
      this.byPlural.set(plural, rule.role === undefined ? [...known, rule] : [rule, ...known]);
    }
  }

  find(group: string, plural: string, { role, distrustedBy }: Agent): TableRule | undefined {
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

function withHardening(rule: ResourceRule, { hardening }: Profile): TableRule {
  const isThis = ({ resource }: { resource: ApiResource }): boolean =>
    resource.group === rule.resource.group && resource.plural === rule.resource.plural;
  const enter = (grant: Grant, withdrawnBy?: string): TableGrant => ({
    // Spelled out so that all grants have one shape, which keeps the decision loop fast.
    id: grant.id,
    verbs: grant.verbs,
    subresources: grant.subresources,
    when: grant.when,
    needs: grant.needs,
    subject: grant.subject,
    name: `${rule.resource.plural}/${grant.id}`,
    withdrawnBy,
  });
  const withdrawerOf = ({ id }: Grant): string | undefined =>
    hardening.find(({ withdraws }) => withdraws.some((entry) => isThis(entry) && entry.grant === id))?.id;

  const grants = rule.grants.map((grant) => enter(grant, withdrawerOf(grant)));
  const exceptions = hardening.flatMap((entry) => entry.exceptions).filter(isThis);
  const kept = grants.filter((grant) => grant.withdrawnBy === undefined);
  return { ...rule, grants, hardenedGrants: [...kept, ...exceptions.map(({ grant }) => enter(grant))] };
}
