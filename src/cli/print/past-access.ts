import type { TimeSpan } from '../../audit/graph-log/spans.js';
import type { ExposedObject, PastAccess } from '../../query/past-access.js';
import { listed, subresourcesOf } from '../../query/reference.js';
import { counted } from '../../util/words.js';
import { noteLines, verbsText } from './answers.js';
import { printJson, printLines, warn } from './output.js';
import { csvLine, section, table, type Row } from './tables.js';

export async function printPastAccess(answer: PastAccess, format: string): Promise<void> {
  await (format === 'json' ? printJson(answer) : printLines((format === 'csv' ? sheetLines : textLines)(answer)));
  answer.warnings.forEach(warn);
}

function textLines(answer: PastAccess): string[] {
  const { agent, role, from, to, objects, general, quarantined, warnings, notes } = answer;
  const when = (spans: readonly TimeSpan[]): string =>
    spans[0]?.from === from && spans[0].to === to ? 'throughout' : spans.map(shortSpan).join(', ') || 'by no path';
  const use = (span: TimeSpan | false | undefined): string => (span ? shortSpan(span) : span === false ? 'no' : '');
  const row = (one: ExposedObject): Row => ({
    object: one.object,
    'in reach': when(one.inReach),
    disclosed: use(one.disclosed),
    changed: use(one.changed),
    'shared with': one.sharedWith.join(', '),
    verbs: verbsText(one),
  });
  const rights = general.map((right) => ({
    resource: right.resource,
    'in reach': when(right.inReach),
    verbs: listed(right.verbs),
    subresources: subresourcesOf(right),
    when: right.condition,
  }));
  const credentials = objects.filter(({ credential }) => credential);
  const counts = [
    counted(credentials.length, 'credential'),
    ...(['disclosed', 'changed'] as const)
      .filter((key) => credentials.some((one) => key in one))
      .map((key) => `${credentials.filter((one) => one[key]).length} ${key}`),
    `${credentials.filter(({ sharedWith }) => sharedWith.length > 0).length} shared with other agents`,
  ];
  return [
    `From ${from} to ${to}, ${agent} (${role}) reached ${counted(objects.length, 'object')}: ${counts.join(', ')}`,
    ...(warnings.length > 0 ? ['INCOMPLETE: see the warnings'] : []),
    ...(quarantined.length > 0 ? [`Quarantined ${when(quarantined)}`] : []),
    ...section('Credentials:', table(credentials.map(row))),
    ...section('Other objects:', table(objects.filter(({ credential }) => !credential).map(row))),
    ...section('Beyond these objects:', table(rights)),
    ...noteLines(notes),
  ];
}

function sheetLines({ agent, objects }: PastAccess): string[] {
  const spans = (all: readonly (TimeSpan | false | undefined)[]): string =>
    all.map((span) => (span ? `${span.from}/${span.to}` : span === false ? 'no' : '')).join(' ');
  return [
    'agent,object,resource,namespace,name,verbs,credential,inReach,disclosed,changed,sharedWith',
    ...objects.map((one) =>
      csvLine([
        ...[agent, one.object, one.resource, one.namespace, one.name, verbsText(one), String(one.credential)],
        ...[one.inReach, [one.disclosed], [one.changed]].map(spans),
        one.sharedWith.join(' '),
      ]),
    ),
  ];
}

/** To the second, and with the date once where both ends have the same. */
function shortSpan(span: TimeSpan): string {
  const [from, to] = [`${span.from.slice(0, 19)}Z`, `${span.to.slice(0, 19)}Z`];
  return from === to ? from : `${from} to ${from.startsWith(to.slice(0, 11)) ? to.slice(11) : to}`;
}
