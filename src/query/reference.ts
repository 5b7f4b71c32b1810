import type { EdgeLimit, Grant, Hardening } from '../core/authorizer/policy.js';
import { SELF, type EdgeRule } from '../core/populator/edge-rules.js';
import { qualifiedResource, type ApiResource } from '../kube/objects.js';
import type { Profile } from '../profile/profile.js';
import { conditionOf } from './grant-text.js';

/** One table of a profile's reference. Each row has the same keys. */
export interface Section {
  readonly title: string;
  readonly text: string;
  readonly rows: readonly Readonly<Record<string, string>>[];
}

type Options = Readonly<Record<string, { text: string; default: string; choices?: readonly string[] }>>;

/** All that a profile says, in words. */
export function referenceOf(profile: Profile, options: Options): Record<string, Section> {
  const alarms = profile.watched.flatMap(({ resource, alarms = [] }) =>
    alarms.map(({ id, text, cure }) => ({ alarm: id, object: resource.kind, when: `it ${text}`, cure })),
  );
  return {
    identity: {
      title: 'Identity',
      text: `${profile.identity.text} Its paths end at ${profile.agentKind}:<agent>. Reviews go to ${profile.authorizationPath}.`,
      rows: [],
    },
    options: {
      title: 'Options',
      text: 'Set with --profile-option name=value.',
      rows: Object.entries(options).map(([name, option]) => ({
        name,
        default: option.default,
        values: option.choices?.join(', ') ?? 'any',
        meaning: option.text,
      })),
    },
    grants: {
      title: 'Grants',
      text: "A request is allowed if one grant holds, and otherwise gets no opinion. A role's rows replace the resource's other rows for callers in that role.",
      rows: profile.rules.flatMap(({ resource, role = '', grants }) =>
        grants.map((grant) => ({
          resource: nameOf(resource),
          role,
          grant: grant.id,
          verbs: listed(grant.verbs),
          subresources: subresourcesOf(grant),
          when: conditionOf(grant),
          setsOwners: grant.setsOwners ?? '',
        })),
      ),
    },
    edges: {
      title: 'Edges',
      text: [
        'Edges point toward the agent: whoever reaches the second end also reaches the first. "itself" is the declaring object.',
        '"use" is the most that a path through the edge justifies, unless a hardening rule limits that use in its own way.',
        `"unchecked" says why an agent's write may add the edge, whatever it opens, and "anyNamespace" why it may lead into any namespace.`,
      ].join(' '),
      rows: profile.watched.flatMap(({ resource, edgeRules, only }) =>
        edgeRules.map(({ id, from, to, use, when, unchecked = '', anyNamespace = '' }) => ({
          object: only ? `${resource.kind} ${only.text}` : resource.kind,
          id,
          from: endOf(from),
          to: endOf(to),
          use,
          when: when.map(({ text }) => text).join('; '),
          unchecked,
          anyNamespace,
        })),
      ),
    },
    admission: {
      title: 'Admission rules',
      text: [
        'A write is admitted if every rule that matches it admits it.',
        ...profile.admission.map(({ name, path, callers }) => `${name}, at ${path}, judges ${callers}.`),
      ].join(' '),
      rows: profile.admission.flatMap(({ rules, callers }) =>
        rules.map(({ resource, subresources = [''], operations, id, hardening = '', replaces, text }) => ({
          resource: nameOf(resource),
          subresources: subresourcesOf({ subresources }),
          operations: operations.join(', '),
          callers,
          rule: id,
          hardening: replaces === undefined ? hardening : `${hardening}, in place of ${replaces}`,
          requires: text,
        })),
      ),
    },
    hardening: {
      title: 'Hardening',
      text: 'These rules refuse under --hardening enforce, and mark the log under audit.',
      rows: profile.hardening.map((entry) => ({
        rule: entry.id,
        purpose: entry.text,
        changes: changesBy(entry, profile.edgeLimits),
      })),
    },
    ...(alarms.length > 0 && {
      alarms: { title: 'Alarms', text: 'These cannot be refused, so they are reported.', rows: alarms },
    }),
  };
}

/** Empty where a grant is about the resource itself and nothing else. */
export function subresourcesOf({ subresources }: Pick<Grant, 'subresources'>): string {
  if (subresources === 'any') return 'also any';
  const named = subresources.filter(Boolean).join(', ');
  return named && `${subresources.includes('') ? 'also' : 'only'} ${named}`;
}

export function listed(verbs: Grant['verbs']): string {
  return verbs === 'any' ? verbs : verbs.join(', ');
}

function changesBy({ id, withdraws, exceptions }: Hardening, edgeLimits: readonly EdgeLimit[]): string {
  return [
    ...withdraws.map((grant) => `withdraws ${grant}`),
    ...exceptions.map((grant) => `keeps ${grant.name} (${listed(grant.verbs)}: ${conditionOf(grant)})`),
    ...edgeLimits
      .filter(({ hardening }) => hardening === id)
      .map(
        ({ text, verbs, firstHopOnly }) =>
          `limits edges (${text}) to ${listed(verbs) || 'no verb'}${firstHopOnly ? ', as the first hop only' : ''}`,
      ),
  ].join('; ');
}

function nameOf({ plural, group }: ApiResource): string {
  return qualifiedResource(plural, group);
}

function endOf(end: EdgeRule['from']): string {
  return end === SELF ? 'itself' : end.text;
}
