import type { ResourceAttributes } from '../../kube/reviews.js';
import { STANDARD_VERBS } from '../../kube/verbs.js';
import { linksOf } from '../populator/edge-rules.js';
import type { Grant, Policy } from './policy.js';

type Request = Pick<ResourceAttributes, 'verb' | 'group' | 'resource' | 'subresource'>;

/** Stands for all the verbs, or subresources, that no grant names. */
const OTHER = 'other';
const EVERY_VERB = [...STANDARD_VERBS.filter((verb) => verb !== 'deletecollection'), OTHER];
const NO_VERBS: ReadonlySet<string> = new Set();

/** What a path to an agent is worth under hardening, by the kind of vertex at which it starts. */
export class PathGrants {
  private readonly requests = new Map<string, Map<string, (Request | undefined)[]>>();
  private readonly behind = new Map<string, Set<string>>();

  constructor({ rules, watched }: Pick<Policy, 'rules' | 'watched'>) {
    for (const { resource, hardenedGrants } of rules) {
      for (const grant of hardenedGrants.filter(({ needs }) => needs === 'path')) {
        const kind = grant.subject?.kind ?? resource.kind;
        const byVerb = this.requests.get(kind) ?? new Map<string, (Request | undefined)[]>();
        this.requests.set(kind, byVerb);
        for (const verb of grant.verbs === 'any' ? EVERY_VERB : grant.verbs) {
          const requests = subresourcesOf(grant).map((subresource) =>
            grant.subject ? undefined : { verb, group: resource.group, resource: resource.plural, subresource },
          );
          byVerb.set(verb, [...(byVerb.get(verb) ?? []), ...requests]);
        }
      }
    }
    const links = linksOf(watched);
    for (const [start, byVerb] of this.requests) {
      const after = (kind: string): string[] => links.flatMap(({ from, to }) => (from.includes(kind) ? to : []));
      const reached = new Set(after(start));
      for (const kind of reached) {
        after(kind).forEach((next) => reached.add(next));
        this.behind.set(kind, new Set([...this.verbsBehind(kind), ...byVerb.keys()]));
      }
    }
  }

  verbsOn(kind: string): Iterable<string> {
    return this.requests.get(kind)?.keys() ?? NO_VERBS;
  }

  /** The verbs of all kinds from which edges can lead to this one. */
  verbsBehind(kind: string): Iterable<string> {
    return this.behind.get(kind) ?? NO_VERBS;
  }

  /** What a path allows on its first object. Undefined stands for a grant that is about other objects. */
  requestsOn(kind: string, verb: string): readonly (Request | undefined)[] {
    return this.requests.get(kind)?.get(verb) ?? [];
  }
}

function subresourcesOf({ subresources }: Grant): readonly string[] {
  return subresources === 'any' ? ['', OTHER] : subresources;
}
