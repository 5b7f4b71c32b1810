import type { Grant, RefusalRule, ResourceRule } from '../../core/authorizer/policy.js';
import { LIST_VERBS } from '../../kube/verbs.js';
import { GARDEN_NAMESPACE, seedNamespace } from './names.js';

// Gardener's own words for a refusal, in the order of its checks.

type Rule = Omit<ResourceRule, 'refusalRules'>;

export function refusals171(rule: Rule): RefusalRule[] {
  return inTurn(
    rule,
    (words) => words,
    [],
    (seed) => `no relationship found between seed '${seed}' and this object`,
  );
}

export function refusals1149(rule: Rule, option: (name: string) => string): RefusalRule[] {
  const { resource, role, grants } = rule;
  if (resource.kind === 'Lease' && role === 'extension') {
    return [wrongNamespace(seedNamespace, 'lease object is not in seed namespace'), wrongVerb(verbsOf(grants))];
  }
  const isGardenlet = resource.kind === 'Gardenlet';
  const noSelector: RefusalRule = {
    id: 'no-selector',
    applies: ({ verb, name }) => LIST_VERBS.includes(verb) && (isGardenlet || name === ''),
    reason: (_, agent) => `must specify field or label selector for name ${agent.name}`,
    advice: grants.some(({ id }) => id === 'selector')
      ? 'if the API server passes no selectors to webhooks, --profile-option selectors=not-sent has a grant for this'
      : undefined,
  };
  const onSelectors = option('selectors') === 'sent' ? [noSelector] : [];
  return [
    ...(isGardenlet ? [wrongNamespace(() => GARDEN_NAMESPACE, onlyAllowed('namespaces', [GARDEN_NAMESPACE]))] : []),
    ...inTurn(
      rule,
      (words) => words.toSorted(),
      onSelectors,
      () => 'no relationship found',
    ),
  ];
}

function inTurn(
  { resource, grants }: Rule,
  order: (words: string[]) => string[],
  onSelectors: readonly RefusalRule[],
  noPath: (seed: string) => string,
): RefusalRule[] {
  // Like Gardener, a refusal does not list the verbs of grants by name. Only those hold for any subresource.
  const told = grants.filter(({ subresources }) => subresources !== 'any');
  const verb = wrongVerb(order(verbsOf(told.filter(({ needs }) => needs !== 'absence'))));
  const parts = order([...new Set(told.flatMap(({ subresources }) => subresources))].filter(Boolean));
  const subresource: RefusalRule = {
    id: 'wrong-subresource',
    applies: (asked) => asked.subresource !== '' && !parts.includes(asked.subresource),
    reason: () => onlyAllowed('subresources', parts),
  };
  if (resource.kind === 'Event') return [verb, subresource];
  return [
    subresource,
    verb,
    ...onSelectors,
    { id: 'no-name', applies: ({ name }) => name === '', reason: () => 'No Object name found' },
    { id: 'no-path', applies: () => true, reason: (_, agent) => noPath(agent.name) },
  ];
}

function verbsOf(grants: readonly Grant[]): string[] {
  return [...new Set(grants.flatMap(({ verbs }) => verbs))];
}

function wrongVerb(verbs: readonly string[]): RefusalRule {
  const reason = onlyAllowed('verbs', verbs);
  return { id: 'wrong-verb', applies: (asked) => !verbs.includes(asked.verb), reason: () => reason };
}

function wrongNamespace(home: (seed: string) => string, reason: string): RefusalRule {
  return { id: 'wrong-namespace', applies: (asked, { name }) => asked.namespace !== home(name), reason: () => reason };
}

function onlyAllowed(what: string, words: readonly string[]): string {
  return `only the following ${what} are allowed for this resource type: [${words.join(' ')}]`;
}
