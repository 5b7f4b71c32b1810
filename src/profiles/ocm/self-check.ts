import type { ApiResource } from '../../kube/objects.js';
import { CERTIFICATE_SIGNING_REQUESTS, CORE_EVENTS, EVENTS } from '../../kube/resources.js';
import type { Condition, ResourceRule } from '../../policy/profile.js';
import type { ProfileOption } from '../definition.js';
import { MANAGED_CLUSTERS, MANIFEST_WORKS } from './resources.js';
import { own, ownCluster, ownNamespace } from './rules.js';

// The klusterlet operator reviews the agent's rights, and reports it degraded if one that upstream grants is missing.

export const selfCheckOption: ProfileOption = {
  text:
    "How to meet the klusterlet operator's self-check. pass allows its reviews but not the requests that they ask " +
    'about. grant allows both, which a hub whose API server sends no selectors needs. fail allows neither.',
  default: 'pass',
  choices: ['pass', 'grant', 'fail'],
};

const unnamed: Condition = { text: 'without a name', holds: ({ name }) => name === '' };

/** A review that names no version arrives with `*`. A request can name that too, but no such path is served. */
const inReview: Condition = {
  text: 'in a review that names no API version, so never in a real request',
  holds: ({ version }) => version === '*',
};

const noStatusRead: Condition = {
  text: 'but for a get of the status',
  holds: ({ verb, subresource }) => verb !== 'get' || subresource === '',
};

/** What the operator asks about beyond what the agent ever sends. */
const CHECKS = new Map<ApiResource, { verbs: string[]; scope: Condition[]; subresources?: string[] }>([
  [CERTIFICATE_SIGNING_REQUESTS, { verbs: ['get', 'list', 'watch'], scope: [unnamed] }],
  [CORE_EVENTS, { verbs: ['create', 'patch', 'update'], scope: [unnamed, ownNamespace] }],
  [EVENTS, { verbs: ['update'], scope: [unnamed, ownNamespace] }],
  [MANAGED_CLUSTERS, { verbs: ['update'], scope: [ownCluster], subresources: ['', 'status'] }],
  [
    MANIFEST_WORKS,
    { verbs: ['get', 'update'], scope: [unnamed, ownNamespace, noStatusRead], subresources: ['', 'status'] },
  ],
]);

export function withSelfCheck(rule: ResourceRule, mode: string): ResourceRule {
  const check = CHECKS.get(rule.resource);
  if (!check || mode === 'fail') return rule;
  const conditions = mode === 'grant' ? check.scope : [...check.scope, inReview];
  const when: Condition = {
    text: conditions.map(({ text }) => text).join(', '),
    holds: (asked, agent) => conditions.every((condition) => condition.holds(asked, agent)),
  };
  return { ...rule, grants: [...rule.grants, own('self-check', check.verbs, when, check.subresources)] };
}
