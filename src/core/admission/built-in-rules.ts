import { isSameResource, type ApiResource } from '../../kube/objects.js';
import { SECRETS } from '../../kube/resources.js';
import { VERBS_OF, type Operation } from '../../kube/verbs.js';
import { textAt } from '../../util/json.js';
import { PathGrants } from '../authorizer/path-grants.js';
import type { Grant, Policy } from '../authorizer/policy.js';
import { hasSubresource, hasVerb } from '../authorizer/rule-table.js';
import { linksOf } from '../populator/edge-rules.js';
import { judgeNewReferences, type ProductReferences } from './new-references.js';
import { isExpendable, judgeOwners } from './owner-references.js';
import { ANY_SUBRESOURCE, forbiddenIf, type AdmissionResult, type AdmissionRule, type ReviewContext } from './rules.js';

// The rules that every profile has without writing any. They belong to hardening.

export const SELF_GRANTED_REFERENCE = 'self-granted-reference';

const ACCOUNT_TOKEN_TYPE = 'kubernetes.io/service-account-token';
const ACCOUNT_NAME = ['metadata', 'annotations', 'kubernetes.io/service-account.name'];

type Match = Pick<AdmissionRule, 'resource' | 'operations' | 'subresources'>;

/** `others` are the profile's own rules for agents. */
export function builtInRules(
  profile: Policy,
  others: readonly AdmissionRule[],
  product?: ProductReferences,
): AdmissionRule[] {
  const newReferences = judgeNewReferences(new PathGrants(profile), product);
  const links = linksOf(profile.watched);
  const resources = [...new Set(profile.rules.map(({ resource }) => resource))];
  const judged = resources.filter(({ group }) => !profile.facts?.groupsWithoutAdmission?.includes(group));
  return judged.flatMap((resource): AdmissionRule[] => {
    const grants = profile.rules.flatMap((rule) => (rule.resource === resource ? rule.hardenedGrants : []));
    const isWatched = profile.watched.some((kind) => isSameResource(kind.resource, resource));
    const leadsOn = links.some(({ from }) => from.includes(resource.kind));
    const ownerWrites = isExpendable(resource)
      ? []
      : granted(resource, leadsOn ? ['CREATE', 'UPDATE'] : 'UPDATE', grants, isWatched || isKubernetes(resource));
    return [
      ...(isWatched ? granted(resource, ['CREATE', 'UPDATE', 'DELETE'], grants, true) : []).map((match) => ({
        ...match,
        id: 'new-references',
        text: 'A new edge must open nothing that the agent does not hold, and lead to no other agent.',
        hardening: SELF_GRANTED_REFERENCE,
        judge: newReferences,
      })),
      ...ownerWrites.map((match) => ({
        ...match,
        id: 'owner-references',
        text: 'Only an agent that may delete the object may change its ownerReferences. A new owner that the agent could end must be one to which the object has an edge.',
        hardening: 'owner-reference',
        judge: judgeOwners(resource, others),
      })),
      ...(isSameResource(resource, SECRETS) ? granted(resource, ['CREATE', 'UPDATE'], grants, false) : []).map(
        (match) => ({
          ...match,
          id: 'account-token',
          text: `A Secret of type ${ACCOUNT_TOKEN_TYPE} must not be created, nor pointed at another account.`,
          hardening: 'unchecked-secret',
          judge: judgeAccountToken,
        }),
      ),
    ];
  });
}

/** The writes that the grants allow. Only an update changes the object through a subresource. */
function granted(
  resource: ApiResource,
  wanted: Operation | readonly Operation[],
  grants: readonly Grant[],
  withSubresources: boolean,
): Match[] {
  const allowing = (operation: Operation): Grant[] =>
    grants.filter((grant) => VERBS_OF[operation].some((verb) => hasVerb(grant, verb)));
  const operations = [wanted].flat().filter((one) => allowing(one).some((grant) => hasSubresource(grant, '')));
  const subresources = new Set(
    (withSubresources ? allowing('UPDATE') : []).flatMap((grant) =>
      grant.subresources === 'any' ? ANY_SUBRESOURCE : grant.subresources.filter(Boolean),
    ),
  );
  return [
    ...(operations.length > 0 ? [{ resource, operations }] : []),
    ...(subresources.size > 0 ? [{ resource, operations: ['UPDATE'] as const, subresources: [...subresources] }] : []),
  ];
}

/** Kubernetes fills such a Secret with the token of the account that it names. */
function judgeAccountToken({ object, request }: ReviewContext): AdmissionResult {
  if (object.text('type') !== ACCOUNT_TOKEN_TYPE) return undefined;
  if (!request.oldObject) return forbiddenIf(`the type must not be ${ACCOUNT_TOKEN_TYPE}`);
  const isSameAccount = textAt(request.object, ...ACCOUNT_NAME) === textAt(request.oldObject, ...ACCOUNT_NAME);
  return forbiddenIf(isSameAccount ? undefined : 'an agent may not point a token Secret at another account');
}

/** Unlike a CRD's, the subresources of Kubernetes' own kinds can change the metadata. */
function isKubernetes({ group }: ApiResource): boolean {
  return !group.includes('.') || group.endsWith('.k8s.io');
}
