import type { ApiResource } from '../../kube/objects.js';
import type { ResourceAttributes } from '../../kube/reviews.js';
import { forAgent, type Grant, type Refusal } from '../../policy/profile.js';
import { covers, hasSubresource, hasVerb } from '../../policy/rule-table.js';

/** What an agent is told when the graph does not show what a grant needs. */
export interface Unmet {
  readonly id: string;
  readonly text: string;
}

/** Words a resource's refusals from its grants. */
export function refusalsFrom(
  resource: ApiResource,
  told: readonly { grant: Grant; unmet: Unmet | undefined }[],
): Refusal[] {
  const grants = told.map(({ grant }) => grant);
  const target = (subresource: string): string => resource.plural + (subresource && `/${subresource}`);
  const withVerb = ({ verb, subresource }: ResourceAttributes): Grant[] =>
    grants.filter((grant) => hasVerb(grant, verb) && hasSubresource(grant, subresource));

  const parts = new Set(grants.flatMap(({ subresources }) => (subresources === 'any' ? ['', '*'] : subresources)));
  const offers = [...parts].flatMap((subresource) => {
    const verbs = new Set(grants.flatMap((grant) => (hasSubresource(grant, subresource) ? grant.verbs : [])));
    return verbs.size === 0 ? [] : `${[...verbs].join(', ')} ${target(subresource)}`;
  });
  const wrongVerb: Refusal = {
    id: 'wrong-verb',
    applies: (asked) => withVerb(asked).length === 0,
    reason: () =>
      offers.length > 0 ? `an agent may only ${offers.join('; ')}` : `an agent may not use ${resource.plural}`,
  };
  const outOfScope: Refusal = {
    id: 'out-of-scope',
    applies: () => true,
    reason(asked, agent) {
      const scopes = new Set(withVerb(asked).map(({ when }) => forAgent(when?.text ?? 'by name', agent.name)));
      return `this agent may ${asked.verb} ${target(asked.subresource)} only ${[...scopes].join(', or ')}`;
    },
  };
  // Where grants overlap, the later one is the fallback, and so says best what is missing.
  const unmetNeeds = told.toReversed().flatMap(({ grant, unmet }): Refusal[] => {
    if (!unmet) return [];
    return [
      {
        id: unmet.id,
        applies: (asked, agent) => covers(grant, asked, agent),
        reason: (_, agent) => forAgent(unmet.text, agent.name),
      },
    ];
  });
  return [wrongVerb, ...unmetNeeds, outOfScope];
}
