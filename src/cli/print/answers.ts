import type { Access, ReachedObject } from '../../query/access.js';
import { describeBinding, type RbacAnswer } from '../../query/bindings.js';
import type { Hop } from '../../query/context.js';
import type { Explanation } from '../../query/explain.js';
import { describeRequest } from '../../query/question.js';
import type { Ranking } from '../../query/ranking.js';
import { listed, subresourcesOf } from '../../query/reference.js';
import type { WhoCan } from '../../query/who-can.js';
import { abridged, counted } from '../../util/words.js';
import type { View } from './output.js';
import { Columns, csvTable, section, table, textTable, type Table } from './tables.js';

const VERDICT_WORDS = {
  allow: ['yes', 'may'],
  'no-opinion': ['no', 'may not'],
  unavailable: ['unknown', 'gets no decision on'],
} as const;
const LETS_THROUGH = 'RBAC lets it through:';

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

const ALLOWED_AGENTS: Table<WhoCan['agents'][number]> = {
  text: ['agent', 'rule', 'enforce refuses by', 'path'],
  csv: ['agent', 'by', 'rule', 'path', 'hardening'],
  row: ({ name, known, rule, path, hardening = '' }, format) => ({
    agent: known || format === 'csv' ? name : `${name} (not in the graph)`,
    by: 'seedgate',
    rule,
    hardening,
    'enforce refuses by': hardening,
    path: chainText(path),
  }),
};

export const whoCanView: View<WhoCan> = {
  text: whoCanLines,
  csv: ({ agents, rbac }) =>
    csvTable(
      ALLOWED_AGENTS,
      agents,
      rbac.bindings.flatMap((binding) =>
        binding.agents.map((agent) => ({ agent, by: 'RBAC', rule: describeBinding(binding) })),
      ),
    ),
  csvNotes: ({ unknownAgents, notes, rbac }) =>
    [unknownAgents ? 'so may any agent that the graph does not know' : [], notes, rbac.incomplete ?? []].flat(),
};

function whoCanLines({ request, agents, everyAgent, unknownAgents, rbac, notes }: WhoCan): string[] {
  const listedAgents = agents.length === 0 ? 'No agent' : counted(agents.length, 'agent');
  const some = unknownAgents
    ? `${counted(agents.length, 'known agent')}, and any that the graph does not know,`
    : listedAgents;
  return [
    `${everyAgent ? 'Every agent, known or not,' : some} may ${describeRequest(request)}${everyAgent ? '' : exception(rbac)}`,
    ...(agents.length > 0 ? ['', ...textTable(ALLOWED_AGENTS, agents)] : []),
    ...bindingLines(LETS_THROUGH, rbac, notes),
  ];
}

function reachedObjects(agent: string): Table<ReachedObject> {
  return {
    text: ['object', 'verbs', 'enforce refuses', 'shared with'],
    csv: ['agent', 'by', 'object', 'resource', 'verbs', 'credential', 'sharedWith', 'condition'],
    row: (reached) => ({
      agent,
      by: 'seedgate',
      object: reached.object,
      resource: reached.resource,
      verbs: verbsText(reached),
      credential: String(reached.credential),
      'enforce refuses': reached.marked.join(','),
      'shared with': reached.sharedWith.join(', '),
      sharedWith: reached.sharedWith.join(' '),
    }),
  };
}

export const accessView: View<Access> = {
  text: accessLines,
  csv: ({ agent, objects, general, rbac }) =>
    csvTable(reachedObjects(agent), objects, [
      ...general.map((right) => {
        const verbs = [listed(right.verbs), subresourcesOf(right)].filter(Boolean).join('; ');
        return { agent, by: 'seedgate', resource: right.resource, verbs, condition: right.condition };
      }),
      ...rbac.bindings.flatMap((binding) =>
        binding.rules.map((verbs) => ({ agent, by: 'RBAC', verbs, condition: describeBinding(binding) })),
      ),
    ]),
  csvNotes: ({ notes, rbac }) => [notes, rbac.incomplete ?? []].flat(),
};

function accessLines(answer: Access): string[] {
  const { agent, role, quarantine, rbac, notes } = answer;
  const { objects, general } = quarantine ?? answer;
  const reaches = quarantine ? 'is quarantined, and seedgate allows it nothing. Otherwise it would reach' : 'reaches';
  const credentials = objects.filter(({ credential }) => credential);
  const others = objects.filter(({ credential }) => !credential);
  const shared = credentials.filter(({ sharedWith }) => sharedWith.length > 0);
  const rights = general.map((right) => ({
    resource: right.resource,
    verbs: listed(right.verbs),
    subresources: subresourcesOf(right),
    'enforce withdraws by': right.hardening ?? '',
    when: right.condition,
  }));
  return [
    `${agent} (${role}) ${reaches} ${counted(objects.length, 'object')}: ${counted(credentials.length, 'credential')}, ` +
      `${shared.length} of them shared with other agents`,
    ...section('Credentials:', textTable(reachedObjects(agent), credentials)),
    ...section('Other objects:', textTable(reachedObjects(agent), others)),
    ...section('Beyond these objects:', table(rights)),
    ...bindingLines('RBAC adds:', rbac, notes),
  ];
}

const RANKED_AGENTS: Table<Ranking['agents'][number]> = {
  text: ['agent', 'credentials', 'shared', 'RBAC also lets it read Secrets by'],
  csv: ['agent', 'credentials', 'shared', 'quarantined', 'bindings'],
  row: ({ name, quarantined, bindings, ...counts }, format) => ({
    agent: quarantined && format === 'text' ? `${name} (quarantined)` : name,
    ...counts,
    quarantined: String(quarantined),
    bindings: bindings.join(', '),
    'RBAC also lets it read Secrets by': abridged(bindings, ', '),
  }),
};

export const rankingView: View<Ranking> = {
  text: rankingLines,
  csv: ({ agents }) => csvTable(RANKED_AGENTS, agents),
  csvNotes: ({ notes }) => notes,
};

function rankingLines({ agents, credentials, notes }: Ranking): string[] {
  const shared = credentials.filter((credential) => credential.agents.length > 1);
  const credentialRows = shared.map(({ object, agents: names }) => ({
    credential: object,
    agents: names.length,
    'shared by': abridged(names, ', '),
  }));
  return [
    `${counted(agents.length, 'agent')} and ${counted(credentials.length, 'credential')} in their reach, ${shared.length} of them shared`,
    ...section('Agents:', textTable(RANKED_AGENTS, agents)),
    ...section('Shared credentials:', table(credentialRows)),
    ...noteLines(notes),
  ];
}

function chainText(path: readonly Hop[]): string {
  return [...path.slice(0, 1).map(({ from }) => from), ...path.map(({ to }) => to)].join(' -> ');
}

export function verbsText({ verbs, subresources }: ReachedObject): string {
  const parts = Object.entries(subresources).map(([part, its]) =>
    its.join() === verbs.join() ? `also ${part}` : `${part}: ${its.join(',')}`,
  );
  return [verbs.join(','), ...parts].filter(Boolean).join('; ');
}

function pathLines(path: readonly Hop[]): string[] {
  const hops = path.map(({ to, declaredBy, field }) => [`-> ${to}`, `by ${field} of ${declaredBy}`]);
  return [...path.slice(0, 1).map(({ from }) => from), ...new Columns().align(hops)];
}

function exception({ bindings }: RbacAnswer): string {
  return bindings.length > 0 ? ` by seedgate's rules; RBAC allows it by ${counted(bindings.length, 'binding')}` : '';
}

/** The last lines of an answer, which list its RBAC bindings and its notes. */
export function bindingLines(
  heading: string,
  { bindings, incomplete }: RbacAnswer,
  notes: readonly string[],
): string[] {
  const rows = bindings.map(({ agents, subjects, rules, ...binding }) => ({
    agents: agents.join(', ').replace(/^\*$/, 'every agent'),
    binding: describeBinding(binding),
    as: subjects.join(', '),
    rules: abridged(rules),
  }));
  return [...section(heading, table(rows)), ...noteLines(incomplete ? [...notes, incomplete] : notes)];
}

export function noteLines(notes: readonly string[]): string[] {
  return notes.length > 0 ? ['', ...notes.map((note) => `Note: ${note}`)] : [];
}
