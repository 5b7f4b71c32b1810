import type { LineBatch } from '../audit/log-lines.js';
import { flawsOf, LogReader, type DecisionRecord } from '../audit/log-reader.js';
import { markOn, requestRow, type RequestRow } from '../audit/rows.js';
import type { Vertex } from '../graph/vertex.js';
import { explain, type Explanation } from '../inquiry/explain.js';
import type { Fleet } from '../inquiry/fleet.js';
import { FILTER_FIELDS, LogFilter } from '../inquiry/log-filter.js';
import { BadQuestion, describeRequest } from '../inquiry/question.js';
import { resourcesOf } from '../inquiry/resource-names.js';
import { given, PAGE_SIZE, required } from './params.js';
import { Sketch, type Picture } from './picture.js';
import { illustrated, type Illustrated } from './question-answers.js';

/** Decisions to browse. They are read anew for each query, so nothing is kept here. */
export interface DecisionSource {
  /** Where they come from, as a sentence. */
  readonly text: string;
  logs(): AsyncIterable<LineBatch>[];
}

export interface DecisionRow extends RequestRow, Pick<DecisionRecord, 'id' | 'time' | 'type' | 'decision' | 'rule'> {
  readonly hardening: string | undefined;
}

export interface DecisionList {
  readonly source: string;
  /** The newest matches, newest first. */
  readonly rows: readonly DecisionRow[];
  readonly matched: number;
  readonly flaws: readonly string[];
}

export interface DecisionAnswer {
  readonly record: DecisionRecord;
  readonly asked: string;
  /** What the profile says of the admission and hardening rules that the record names. */
  readonly ruleTexts: readonly string[];
  /** The path as it was logged. */
  readonly picture: Picture | undefined;
  /** For an authorization: the same request, put to the present graph. */
  readonly now: Illustrated<Explanation> | undefined;
}

export async function decisions(fleet: Fleet, source: DecisionSource, params: URLSearchParams): Promise<DecisionList> {
  const values = Object.fromEntries(FILTER_FIELDS.map((name) => [name, params.getAll(name)]));
  const times = { since: given(params, 'since'), until: given(params, 'until') };
  const filter = new LogFilter({ ...values, ...times }, resourcesOf(fleet.profile));
  const reader = new LogReader();
  let newest: DecisionRecord[] = [];
  let matched = 0;
  for await (const records of reader.read(source.logs())) {
    const matches = records.filter(filter.test);
    matched += matches.length;
    // Files may come in any order. The server writes all times alike, so that they sort as text.
    newest = [...newest, ...matches]
      .sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time))
      .slice(-PAGE_SIZE);
  }
  const rows = newest.reverse().map((record) => {
    const { id, time, type, decision, rule } = record;
    return { ...requestRow(record), id, time, type, decision, rule, hardening: markOn(record)?.rule };
  });
  return { source: source.text, rows, matched, flaws: [...flawsOf(reader.health), ...filter.doubts()] };
}

export async function decision(fleet: Fleet, source: DecisionSource, params: URLSearchParams): Promise<DecisionAnswer> {
  const record = await recordWithId(source, required(params, 'id'));
  const isAuthorization = record.type === 'authorization';
  const chain = (isAuthorization ? record.path : []) as Vertex[];
  const hops = chain.slice(1).map((to, index) => ({ from: chain[index] ?? to, to, field: '' }));
  const caller = { user: record.user, groups: record.groups };
  return {
    record,
    asked: describeRequest(record.request),
    ruleTexts: ruleTexts(fleet, record),
    picture: chain[0] && new Sketch(fleet, chain[0]).light(hops).picture(),
    now: isAuthorization
      ? await illustrated(fleet, explain(fleet, caller, { attributes: record.request, notes: [] }))
      : undefined,
  };
}

async function recordWithId(source: DecisionSource, id: string): Promise<DecisionRecord> {
  for await (const records of new LogReader().read(source.logs())) {
    const record = records.find((candidate) => candidate.id === id);
    if (record) return record;
  }
  throw new BadQuestion(`no decision has this id. ${source.text}`);
}

function ruleTexts({ profile }: Fleet, record: DecisionRecord): string[] {
  const admission = record.type === 'admission' ? profile.admission.flatMap(({ rules }) => rules) : [];
  return [
    ...admission.filter(({ resource, id }) => `${resource.plural}/${id}` === record.rule),
    ...profile.hardening.filter(({ id }) => id === markOn(record)?.rule),
  ].map(({ id, text }) => `${id}: ${text}`);
}
