import type { Access } from '../../query/access.js';
import { describeBinding, type RbacAnswer } from '../../query/bindings.js';
import type { Ranking } from '../../query/ranking.js';
import { listed, subresourcesOf } from '../../query/reference.js';
import type { WhoCan } from '../../query/who-can.js';
import { chainText, verbsText } from './answers.js';
import { printLines, warn } from './output.js';
import { csvLine, type Row } from './tables.js';

// Answers as CSV. Each has the same columns whatever it holds, and its notes go to standard error.

function printSheet(
  columns: readonly string[],
  rows: readonly Row[],
  notes: readonly string[],
  rbac?: RbacAnswer,
): Promise<void> {
  [...notes, rbac?.incomplete ?? []].flat().forEach(warn);
  return printLines([columns, ...rows.map((row) => columns.map((key) => row[key] ?? ''))].map(csvLine));
}

export function printWhoCanSheet({ agents, unknownAgents, rbac, notes }: WhoCan): Promise<void> {
  const rows = [
    ...agents.map(({ name, rule, path, hardening = '' }) => ({
      agent: name,
      by: 'seedgate',
      rule,
      path: chainText(path),
      hardening,
    })),
    ...rbac.bindings.flatMap((binding) =>
      binding.agents.map((agent) => ({ agent, by: 'RBAC', rule: describeBinding(binding) })),
    ),
  ];
  const unlisted = unknownAgents ? ['so may any agent that the graph does not know'] : [];
  return printSheet(['agent', 'by', 'rule', 'path', 'hardening'], rows, [...unlisted, ...notes], rbac);
}

export function printAccessSheet({ agent, objects, general, rbac, notes }: Access): Promise<void> {
  const rows = [
    ...objects.map((reached) => ({
      by: 'seedgate',
      object: reached.object,
      resource: reached.resource,
      verbs: verbsText(reached),
      credential: String(reached.credential),
      sharedWith: reached.sharedWith.join(' '),
    })),
    ...general.map((right) => ({
      by: 'seedgate',
      resource: right.resource,
      verbs: [listed(right.verbs), subresourcesOf(right)].filter(Boolean).join('; '),
      condition: right.condition,
    })),
    ...rbac.bindings.flatMap((binding) =>
      binding.rules.map((verbs) => ({ by: 'RBAC', verbs, condition: describeBinding(binding) })),
    ),
  ];
  const columns = ['agent', 'by', 'object', 'resource', 'verbs', 'credential', 'sharedWith', 'condition'];
  return printSheet(
    columns,
    rows.map((row) => ({ agent, ...row })),
    notes,
    rbac,
  );
}

export function printRankingSheet({ agents, notes }: Ranking): Promise<void> {
  const rows = agents.map(({ name, quarantined, bindings, ...counts }) => ({
    agent: name,
    ...counts,
    quarantined: String(quarantined),
    bindings: bindings.join(', '),
  }));
  return printSheet(['agent', 'credentials', 'shared', 'quarantined', 'bindings'], rows, notes);
}
