import type { ApiResource } from '../../../kube/objects.js';
import type { ResourceAttributes } from '../../../kube/reviews.js';
import type { Condition, Grant, Refusal, ResourceRule } from '../../../policy/profile.js';
import { buildRule, onlyAllowed, type Row } from '../rule-builder.js';

const LIST = ['list', 'watch'];

export interface SelectorRow extends Row {
  /** Confines a list or watch to the agent's own objects. */
  readonly selector?: Condition;
  /** The selector decides even where the request has a name, which otherwise needs a path. */
  readonly selectorDespiteName?: boolean;
}

export type RuleBuilder = (resource: ApiResource, row: SelectorRow) => ResourceRule;

/** Where the API server sends no selectors nothing can confine a list, and a row's selector counts as met. */
export function ruleBuilder(selectorsAreSent: boolean): RuleBuilder {
  return (resource, row) => {
    const { selector, selectorDespiteName = false } = row;
    const isList = (asked: ResourceAttributes): boolean =>
      LIST.includes(asked.verb) && (selectorDespiteName || asked.name === '');
    const unconfinedList: Refusal = {
      id: 'no-selector',
      applies: (asked) => selectorsAreSent && isList(asked),
      reason: (_, agent) => `must specify field or label selector for name ${agent.name}`,
    };
    const order = (words: readonly string[]): string[] => words.toSorted();
    const rule = buildRule(resource, row, { order, noPath: () => 'no relationship found', unconfinedList });
    if (!selector) return rule;

    const confined: Grant = {
      id: 'selector',
      verbs: LIST,
      subresources: ['', ...(row.subresources ?? [])],
      when: {
        text: selectorsAreSent ? selector.text : 'whatever the selector, since the API server sends none',
        holds: (asked, agent) => isList(asked) && (!selectorsAreSent || selector.holds(asked, agent)),
      },
    };
    const others = rule.grants.map((grant) => (selectorDespiteName ? withoutLists(grant) : grant));
    return { ...rule, grants: [...others, confined] };
  };
}

export function onlyInNamespace(namespace: string, rule: ResourceRule): ResourceRule {
  const confine = ({ when }: Grant): Condition => ({
    text: `in the namespace ${namespace}${when ? `, ${when.text}` : ''}`,
    holds: (asked, agent) => asked.namespace === namespace && (when?.holds(asked, agent) ?? true),
  });
  const elsewhere: Refusal = {
    id: 'wrong-namespace',
    applies: (asked) => asked.namespace !== namespace,
    reason: () => onlyAllowed('namespaces', [namespace]),
  };
  return {
    ...rule,
    grants: rule.grants.map((grant) => ({ ...grant, when: confine(grant) })),
    refusals: [elsewhere, ...rule.refusals],
  };
}

function withoutLists(grant: Grant): Grant {
  return grant.verbs === 'any' ? grant : { ...grant, verbs: grant.verbs.filter((verb) => !LIST.includes(verb)) };
}
