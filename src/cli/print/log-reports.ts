import { problemsOf, type LogHealth } from '../../audit/reader/log-reader.js';
import type { Replay } from '../../audit/reports/replay.js';
import type { HardeningOutlook, Summary } from '../../audit/reports/summary.js';
import type { TopCounts } from '../../audit/reports/tally.js';
import { counted } from '../../util/words.js';
import { csvTable, indented, section, table, type Row } from './tables.js';

const CSV_COLUMNS = ['count', 'agent', 'verb', 'resource', 'namespace', 'name', 'decision', 'rule', 'was', 'mode'];

export function summaryLines(summary: Summary): string[] {
  const { records, from, to = '', agents, refusals, secretsRead, allowsWithoutPath, hardening, log } = summary;
  const secrets = secretsRead.rows.map((row) => ({ ...row, name: row.name || '(list or watch)' }));
  return [
    `${counted(records, 'decision')}${from === undefined ? '' : ` from ${from} to ${to}`}`,
    ...(summary.probes > 0 ? [`${counted(summary.probes, 'probe')} of seedgate doctor left out`] : []),
    ...notAgentsLines(summary),
    ...healthLines(log),
    ...section('By agent:', [...table(byAgent(agents)), ...cutLines(agents)]),
    ...ranked('Refusals', refusals),
    ...ranked('Secrets read', { ...secretsRead, rows: secrets }),
    ...ranked('Allows that rest on no path', allowsWithoutPath),
    '',
    ...outlookLines(hardening),
  ];
}

export function replayLines(replay: Replay): string[] {
  const { replayed, unchanged, notReplayed, nowRefused, nowAllowed, leftToRbac, log } = replay;
  return [
    `${counted(replayed, 'request')} decided again: ${(replayed - unchanged).toLocaleString('en')} would change`,
    ...(notReplayed > 0
      ? [`${counted(notReplayed, 'record')} not replayed: admissions, approvals, probes, undecided or clipped`]
      : []),
    ...notAgentsLines(replay),
    ...healthLines(log),
    ...ranked('Allowed then, refused now', nowRefused),
    ...ranked('Refused then, allowed now', nowAllowed),
    ...(leftToRbac.total > 0 ? ranked('Refused by seedgate, but allowed by a binding that stays', leftToRbac) : []),
  ];
}

function notAgentsLines({ notAgents }: { notAgents: number }): string[] {
  return notAgents > 0 ? [`${counted(notAgents, 'request')} of callers who are not agents passed over`] : [];
}

/** Joins several tables into one CSV, whose first column names the table of each row. */
export function rankingsCsv(rankings: Readonly<Record<string, TopCounts<object>>>): string[] {
  const csv = ['table', ...CSV_COLUMNS, ...(rankings.leftToRbac?.total ? ['binding'] : [])];
  const all = Object.entries(rankings).flatMap(([name, { rows }]) => rows.map((row): Row => ({ table: name, ...row })));
  return csvTable({ csv, row: (row) => row }, all);
}

export function cutLines({ moreRows, cut }: TopCounts<object>): string[] {
  return [
    ...(moreRows > 0 ? [`and ${counted(moreRows, 'more row')}; raise --top`] : []),
    ...(cut ? ['too many distinct rows to keep: rare ones are missing and counts may be low; narrow the filters'] : []),
  ];
}

function outlookLines({ enforce, doubts, rules, wouldRefuse }: HardeningOutlook): string[] {
  const verdicts = {
    unsafe: `not safe. It would have refused ${counted(wouldRefuse.total, 'allowed request')}.`,
    unknown: 'this log cannot tell. No allow is marked, but:',
    safe: 'safe for these requests, unless the server ran with --hardening off. No allow is marked.',
  };
  const byRule = rules.rows.map(({ count, rule, mode }) => ({
    count,
    rule,
    effect: mode === 'audit' ? 'would refuse' : 'refused',
  }));
  return [
    `Switching to --hardening enforce: ${verdicts[enforce]}`,
    ...indented(doubts.map((reason) => (enforce === 'unsafe' ? `There may be more: ${reason}` : reason))),
    ...section('By hardening rule:', [...table(byRule), ...cutLines(rules)]),
    ...(wouldRefuse.total > 0 ? ranked('Would be refused', wouldRefuse) : []),
  ];
}

function ranked(title: string, ranking: TopCounts<object>): string[] {
  const rows = ranking.rows.map(({ count, ...cells }) => ({ count, ...cells }));
  return ['', `${title}: ${ranking.total.toLocaleString('en')}`, ...indented([...table(rows), ...cutLines(ranking)])];
}

function byAgent({ rows }: Summary['agents']): Row[] {
  const agents = new Map<string, Row>();
  for (const { agent, decision, count } of rows) {
    const row = agents.get(agent) ?? { agent, allow: 0, 'no-opinion': 0, deny: 0, unavailable: 0 };
    agents.set(agent, { ...row, [decision]: count });
  }
  return [...agents].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
}

function healthLines(log: LogHealth): string[] {
  return [
    ...problemsOf(log).map((problem) => `Incomplete: ${problem}`),
    ...(log.withheld > 0
      ? [`${counted(log.withheld, 'allow')} withheld for want of a log, counted as unavailable`]
      : []),
    ...(log.repeated > 0 ? [`${counted(log.repeated, 'repeated record')} left out`] : []),
    ...(log.otherLines > 0 ? [`${counted(log.otherLines, 'other line')} passed over`] : []),
  ];
}
