import type { DecisionRecord } from '../../audit/reader/log-reader.js';
import { apiServerPart, markOn, requestRow } from '../../audit/reports/rows.js';
import { printableJson } from '../../util/printable.js';
import { Columns, csvLine } from './tables.js';

const TABLE_HEAD = ['TIME', 'AGENT', 'DECISION', 'VERB', 'RESOURCE', 'NAMESPACE', 'NAME', 'RULE'];
const CSV_HEAD = 'time,id,type,agent,user,decision,verb,resource,namespace,name,rule,hardening,reason,path';

/** Makes a function that gives the lines for one batch of records after another. The first call gives the heading too. */
export function recordFormatter(format: string): (records: readonly DecisionRecord[]) => string[] {
  if (format === 'json') return (records) => records.map((record) => printableJson(JSON.stringify(record)));
  const columns = new Columns();
  let isFirst = true;
  return (records) => {
    const needsHead = isFirst;
    isFirst = false;
    if (format === 'csv') return [...(needsHead ? [CSV_HEAD] : []), ...records.map(csvCells).map(csvLine)];
    return columns.align([...(needsHead ? [TABLE_HEAD] : []), ...records.map(tableCells)]);
  };
}

function tableCells(record: DecisionRecord): string[] {
  const { agent, verb, resource, namespace, name } = requestRow(record);
  const { code = 0, impersonator, dryRun } = apiServerPart(record) ?? {};
  const remarks = [
    record.type !== 'authorization' && record.type,
    (record.type === 'authorization' ? dryRun : record.request.dryRun) && 'dry run',
    markOn(record)?.rule,
    code >= 400 && record.decision === 'allow' && `answered ${code}`,
    impersonator && `${impersonator.user} as ${record.user}`,
  ]
    .filter(Boolean)
    .join(', ');
  const rule = remarks ? `${record.rule} (${remarks})` : record.rule;
  return [record.time, agent, record.decision, verb, resource, namespace || '-', name || '-', rule];
}

function csvCells(record: DecisionRecord): string[] {
  const { time, id, type, agent = '', user, decision, rule, reason } = record;
  const { verb, resource, namespace, name } = requestRow(record);
  const path = record.type === 'authorization' ? record.path.join(' -> ') : '';
  const hardening = markOn(record)?.rule ?? '';
  return [time, id, type, agent, user, decision, verb, resource, namespace, name, rule, hardening, reason, path];
}
