import { counted } from '../../audit/log-reader.js';
import type { Access, ReachedObject } from '../../inquiry/access.js';
import { describeBinding, type RbacAnswer } from '../../inquiry/bindings.js';
import type { Explanation } from '../../inquiry/explain.js';
import type { Hop } from '../../inquiry/fleet.js';
import { describeRequest } from '../../inquiry/question.js';
import { listed, subresourcesOf } from '../../inquiry/reference.js';
import type { WhoCan } from '../../inquiry/who-can.js';
import { Columns, section, table } from './tables.js';

const VERDICT_WORDS = {
  allow: ['yes', 'may'],
  'no-opinion': ['no', 'may not'],
  unavailable: ['unknown', 'gets no decision on'],
} as const;
const LETS_THROUGH = 'RBAC lets it through:';
const MOST_RULES_SHOWN = 3;

export function explanationLines(explanation: Explanation): string[] {
  const { decision, agent, user, request, rule, reason, hardening, path, tried, leadsTo, rbac, notes } = explanation;
  const [answer, may] = VERDICT_WORDS[decision];
  const effect = hardening?.mode === 'enforce' ? 'Refused by hardening rule' : 'Under enforce, refused by';
  return [
    `${answer}: ${agent ?? user} ${may} ${describeRequest(request)}${decision === 'allow' ? '' : exception(rbac)}`,
    '',
    `${decision === 'allow' ? 'Rule' : 'Failed check'} ${rule}: ${reason}`,
    ...(hardening ? [`${effect} ${hardening.rule}: ${hardening.text}`] : []),
    ...section('Path:', pathLines(path)),
    ...section('Grants tried:', new Columns().align(tried.map((grant) => [grant.rule, grant.lacks]))),
    ...leadsTo.flatMap(({ name, path }) => section(`The object leads to ${name}:`, pathLines(path))),
    ...bindingLines(LETS_THROUGH, rbac, notes),
  ];
}

export function whoCanLines({ request, agents, everyAgent, unknownAgents, rbac, notes }: WhoCan): string[] {
  const listedAgents = agents.length === 0 ? 'No agent' : counted(agents.length, 'agent');
  const some = unknownAgents
    ? `${counted(agents.length, 'known agent')}, and any that the graph does not know,`
    : listedAgents;
  const rows = agents.map(({ name, known, rule, path, hardening = '' }) => ({
    agent: known ? name : `${name} (not in the graph)`,
    rule,
    'enforce refuses by': hardening,
    path: [...path.slice(0, 1).map(({ from }) => from), ...path.map(({ to }) => to)].join(' -> '),
  }));
  return [
    `${everyAgent ? 'Every agent, known or not,' : some} may ${describeRequest(request)}${everyAgent ? '' : exception(rbac)}`,
    ...(rows.length > 0 ? ['', ...table(rows)] : []),
    ...bindingLines(LETS_THROUGH, rbac, notes),
  ];
}

export function accessLines({ agent, role, objects, general, notes }: Access): string[] {
  const credentials = objects.filter(({ credential }) => credential);
  const shared = credentials.filter(({ sharedWith }) => sharedWith.length > 0);
  const rights = general.map((right) => ({
    resource: right.resource,
    verbs: listed(right.verbs),
    subresources: subresourcesOf(right),
    'enforce withdraws by': right.hardening ?? '',
    when: right.condition,
  }));
  return [
    `${agent} (${role}) reaches ${counted(objects.length, 'object')}: ${counted(credentials.length, 'credential')}, ` +
      `${shared.length} of them shared with other agents`,
    ...section('Credentials:', table(credentials.map(objectRow))),
    ...section('Other objects:', table(objects.filter(({ credential }) => !credential).map(objectRow))),
    ...section('Beyond these objects:', table(rights)),
    ...noteLines(notes),
  ];
}

function objectRow({ object, verbs, subresources, marked, sharedWith }: ReachedObject): Record<string, string> {
  const parts = Object.entries(subresources).map(([part, its]) =>
    its.join() === verbs.join() ? `also ${part}` : `${part}: ${its.join(',')}`,
  );
  return {
    object,
    verbs: [verbs.join(','), ...parts].filter(Boolean).join('; '),
    'enforce refuses': marked.join(','),
    'shared with': sharedWith.join(', '),
  };
}

function pathLines(path: readonly Hop[]): string[] {
  const hops = path.map(({ to, declaredBy, field }) => [`-> ${to}`, `by ${field} of ${declaredBy}`]);
  return [...path.slice(0, 1).map(({ from }) => from), ...new Columns().align(hops)];
}

function exception({ bindings }: RbacAnswer): string {
  return bindings.length > 0 ? ` by seedgate's rules, but RBAC allows it by ${counted(bindings.length, 'binding')}` : '';
}

/** The end of an answer: its bindings, and its notes. */
export function bindingLines(heading: string, { bindings, incomplete }: RbacAnswer, notes: readonly string[]): string[] {
  const rows = bindings.map(({ agents, subjects, rules, ...binding }) => ({
    agents: agents.join(', ').replace(/^\*$/, 'every agent'),
    binding: describeBinding(binding),
    as: subjects.join(', '),
    rules: [...rules.slice(0, MOST_RULES_SHOWN), ...(rules.length > MOST_RULES_SHOWN ? [`${rules.length - MOST_RULES_SHOWN} more`] : [])].join('; '),
  }));
  return [...section(heading, table(rows)), ...noteLines(incomplete ? [...notes, incomplete] : notes)];
}

function noteLines(notes: readonly string[]): string[] {
  return notes.length > 0 ? ['', ...notes.map((note) => `Note: ${note}`)] : [];
}
