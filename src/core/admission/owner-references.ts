import { isDeepStrictEqual } from 'node:util';
import { splitApiVersion, type ApiResource } from '../../kube/objects.js';
import { CORE_EVENTS, EVENTS, LEASES } from '../../kube/resources.js';
import type { ResourceAttributes } from '../../kube/reviews.js';
import { VERBS_OF } from '../../kube/verbs.js';
import { listAt, textAt } from '../../util/json.js';
import { vertex } from '../graph/vertex.js';
import { Fields } from '../populator/fields.js';
import {
  forbiddenIf,
  matches,
  resultOf,
  type AdmissionResult,
  type AdmissionRule,
  type ReviewContext,
} from './rules.js';

// The garbage collector deletes an object whose owners are gone, so choosing its owners is as good as deleting it.

/** Whoever may update one of these can void it anyway. Heartbeats so need no admission. */
export function isExpendable({ group, plural }: ApiResource): boolean {
  return [LEASES, EVENTS, CORE_EVENTS].some((other) => other.group === group && other.plural === plural);
}

/** `rules` are the profile's own, which a deletion would have to pass. */
export function judgeOwners(resource: ApiResource, rules: readonly AdmissionRule[]): AdmissionRule['judge'] {
  return async (review): Promise<AdmissionResult> => {
    const { object, oldObject, subresource, namespace, name } = review.request;
    const [owners = [], oldOwners = []] = [object, oldObject].map((one) => listAt(one, 'metadata', 'ownerReferences'));
    if (isDeepStrictEqual(owners, oldOwners)) return undefined;
    const target = { group: resource.group, resource: resource.plural, namespace, name };
    const writes = oldObject ? VERBS_OF.UPDATE.map((verb) => ({ verb, subresource })) : [{ verb: 'create', name: '' }];
    if (writes.some((write) => review.authorize({ ...target, ...write }).grant?.setsOwners)) return undefined;
    if (oldObject && !(await mayDelete(review, target, rules)))
      return forbiddenIf('an agent may change the ownerReferences only of an object that it may delete');

    // An object in the graph can move to another agent, and an owner that stays behind would still decide its end.
    const key = vertex(resource.kind, resource.namespaced ? namespace : '', name);
    const edges = [...review.authorizer.populator.graph.edgesFrom(key), ...(review.edgeChange()?.edges ?? [])];
    const neighbours = edges.flatMap(({ from, to }) => (from === key ? to : []));
    if (neighbours.length === 0) return undefined;
    for (const owner of owners.filter((one) => !oldOwners.some((old) => isDeepStrictEqual(old, one)))) {
      const [kind, ownerName = ''] = [textAt(owner, 'kind'), textAt(owner, 'name')];
      const { group } = splitApiVersion(textAt(owner, 'apiVersion') ?? '');
      const { rules: granted } = review.authorizer.profile;
      const type = granted.find((rule) => rule.resource.kind === kind && rule.resource.group === group)?.resource;
      const home = type?.namespaced ? namespace : '';
      if (!type || neighbours.includes(vertex(type.kind, home, ownerName))) continue;
      const asked = { group, resource: type.plural, namespace: home, name: ownerName };
      const verbs = ['create', 'delete', ...(isExpendable(type) ? VERBS_OF.UPDATE : [])];
      if (verbs.some((verb) => review.authorize({ ...asked, verb }).verdict === 'allow'))
        return forbiddenIf(`by ending that ${type.kind}, the agent could delete this object after it has moved away`);
    }
    return undefined;
  };
}

async function mayDelete(
  review: ReviewContext,
  target: Partial<ResourceAttributes>,
  rules: readonly AdmissionRule[],
): Promise<boolean> {
  const { grant } = review.authorize({ ...target, verb: 'delete' });
  if (!grant || grant.needs === 'absence') return false;
  const request = { ...review.request, operation: 'DELETE', subresource: '', object: undefined };
  for (const rule of rules.filter((one) => matches(one, request))) {
    if (await resultOf(rule.judge, { ...review, request, object: new Fields(undefined) })) return false;
  }
  return true;
}
