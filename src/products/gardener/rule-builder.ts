import type { ApiResource } from '../../kube/objects.js';
import type { Agent, Grant, Refusal, ResourceRule } from '../../policy/profile.js';

export const READ = ['get', 'list', 'watch'];
export const CREATE = ['create'];
export const CHANGE = ['update', 'patch'];
export const STATUS = ['status'];

/** The grant that lets an agent delete whatever has no vertex. */
export const UNKNOWN_OBJECT = 'unknown-object';

/** A resource as Gardener's authorizer describes it. The order of verbs shows in reasons. */
export interface Row {
  readonly always?: readonly string[];
  readonly needsPath?: readonly string[];
  readonly subresources?: readonly string[];
  readonly specialCases?: readonly Grant[];
}

/** How one Gardener version words its refusals. */
export interface Wording {
  order(words: readonly string[]): readonly string[];
  noPath(agent: Agent): string;
  /** Comes after the verb is checked and before the name is. */
  readonly unconfinedList?: Refusal | undefined;
}

export function buildRule(resource: ApiResource, row: Row, wording: Wording): ResourceRule {
  const { always = [], needsPath = [], specialCases = [] } = row;
  const subresources = ['', ...(row.subresources ?? [])];
  const general: (Grant & { verbs: readonly string[] })[] = [
    { id: 'always', verbs: always, subresources },
    { id: UNKNOWN_OBJECT, verbs: needsPath.filter((verb) => verb === 'delete'), subresources, needs: 'absence' },
    { id: 'path', verbs: needsPath, subresources, needs: 'path' },
  ];
  return {
    resource,
    grants: [...specialCases, ...general.filter((grant) => grant.verbs.length > 0)],
    refusals: [
      wrongSubresource(wording.order(row.subresources ?? [])),
      wrongVerb(wording.order([...always, ...needsPath])),
      ...(wording.unconfinedList ? [wording.unconfinedList] : []),
      { id: 'no-name', applies: (asked) => asked.name === '', reason: () => 'No Object name found' },
      { id: 'no-path', applies: () => true, reason: (_, agent) => wording.noPath(agent) },
    ],
  };
}

/** Events are the one resource whose verb is checked before its subresource. */
export function eventRule(resource: ApiResource): ResourceRule {
  const verbs = ['create', 'patch'];
  return {
    resource,
    grants: [{ id: 'always', verbs, subresources: [''] }],
    refusals: [wrongVerb(verbs), wrongSubresource([])],
  };
}

export function wrongVerb(verbs: readonly string[]): Refusal {
  const reason = onlyAllowed('verbs', verbs);
  return { id: 'wrong-verb', applies: (asked) => !verbs.includes(asked.verb), reason: () => reason };
}

function wrongSubresource(subresources: readonly string[]): Refusal {
  const reason = onlyAllowed('subresources', subresources);
  return {
    id: 'wrong-subresource',
    applies: ({ subresource }) => subresource !== '' && !subresources.includes(subresource),
    reason: () => reason,
  };
}

export function onlyAllowed(what: string, words: readonly string[]): string {
  return `only the following ${what} are allowed for this resource type: [${words.join(' ')}]`;
}
