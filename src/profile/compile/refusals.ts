import { forAgent, type Grant, type RefusalRule } from '../../core/authorizer/policy.js';
import { covers, hasSubresource, hasVerb } from '../../core/authorizer/rule-table.js';
import type { ApiResource } from '../../kube/objects.js';
import type { ResourceAttributes } from '../../kube/reviews.js';

/** What an agent is told when the graph does not show what a grant needs. */
export interface NeedRefusal {
  readonly id: string;
  readonly text: string;
}

/** Words a resource's refusals from its grants. */
export function refusalsFrom(
  resource: ApiResource,
  told: readonly { grant: Grant; whenUnmet: NeedRefusal | undefined }[],
): RefusalRule[] {
  const grants = told.map(({ grant }) => grant);
  const target = (subresource: string): string => resource.plural + (subresource && `/${subresource}`);
  const withVerb = ({ verb, subresource }: ResourceAttributes): Grant[] =>
    grants.filter((grant) => hasVerb(grant, verb) && hasSubresource(grant, subresource));

  const parts = new Set(grants.flatMap(({ subresources }) => (subresources === 'any' ? ['', '*'] : subresources)));
  const offers = [...parts].flatMap((subresource) => {
    const verbs = new Set(grants.flatMap((grant) => (hasSubresource(grant, subresource) ? grant.verbs : [])));
    return verbs.size === 0 ? [] : `${[...verbs].join(', ')} ${target(subresource)}`;
  });
  const wrongVerb: RefusalRule = {
    id: 'wrong-verb',
    applies: (asked) => withVerb(asked).length === 0,
    reason: () =>
      offers.length > 0 ? `an agent may only ${offers.join('; ')}` : `an agent may not use ${resource.plural}`,
  };
  const outOfScope: RefusalRule = {
    id: 'out-of-scope',
    applies: () => true,
    reason(asked, agent) {
      const scopes = new Set(withVerb(asked).map(({ when }) => forAgent(when?.text ?? 'by name', agent.name)));
      return `this agent may ${asked.verb} ${target(asked.subresource)} only ${[...scopes].join(', or ')}`;
    },
  };
  // Where grants overlap, the later one is the fallback, and so says best what is missing.
  const needRefusals = told.toReversed().flatMap(({ grant, whenUnmet }): RefusalRule[] => {
    if (!whenUnmet) return [];
    return [
      {
        id: whenUnmet.id,
        applies: (asked, agent) => covers(grant, asked, agent),
        reason: (_, agent) => forAgent(whenUnmet.text, agent.name),
      },
    ];
  });
  return [wrongVerb, ...needRefusals, outOfScope];
}

/** Has a refusal name the settings under which there would be a grant for the request. */
export function withOptionAdvice(
  refusal: RefusalRule,
  grants: readonly Grant[],
  alternatives: readonly { setting: string; grants: readonly Grant[] }[],
): RefusalRule {
  const reason: RefusalRule['reason'] = (asked, agent) => {
    const fits = (grant: Grant): boolean => covers(grant, asked, agent);
    // Where a grant fits already, the graph is what stands in the way.
    const helpful = grants.some(fits) ? [] : alternatives.filter((other) => other.grants.some(fits));
    const settings = helpful.map(({ setting }) => setting).join(' or ');
    return refusal.reason(asked, agent) + (settings && `; --profile-option ${settings} has a grant for this`);
  };
  return { ...refusal, reason };
}
