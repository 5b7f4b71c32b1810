import type { DecisionRecord } from '../audit/reader/log-reader.js';
import { isRefusal, markOn } from '../audit/reports/rows.js';
import type { ApiResource } from '../kube/objects.js';
import { STANDARD_VERBS } from '../kube/verbs.js';
import { durationOf } from '../util/durations.js';
import { BadQuestion, KNOWN_VERBS } from './question.js';
import { resourcesCalled, splitTarget } from './resource-names.js';

export const FILTER_FIELDS = [
  'agent',
  'user',
  'verb',
  'resource',
  'namespace',
  'name',
  'decision',
  'type',
  'rule',
] as const;
type Field = (typeof FILTER_FIELDS)[number];

/** A record must match one value of each given field. Commas separate values. Both times are inclusive. */
export type FilterWording = Readonly<
  Partial<Record<Field, readonly string[]> & Record<'since' | 'until', string | undefined>>
>;

type Test = (record: DecisionRecord) => boolean;

interface Term {
  readonly field: Field;
  readonly value: string;
  readonly test: Test;
}

export const CHOICES = {
  decision: ['allow', 'no-opinion', 'deny', 'unavailable', 'refused'],
  type: ['authorization', 'admission', 'approval'],
};
const VERBS = [...KNOWN_VERBS, 'connect'];

/** Selects decision records, and afterwards reports the values that matched nothing and may be misspelt. */
export class LogFilter {
  private readonly since: number;
  private readonly until: number;
  private readonly fields: readonly (readonly Term[])[];
  /** The values that no record has had so far, whatever its other fields. */
  private readonly unseen: Set<Term>;
  private first = Infinity;
  private last = -Infinity;

  /** `known` resolves singular and short names. */
  constructor(
    wording: FilterWording,
    private readonly known: readonly ApiResource[],
  ) {
    this.since = wording.since === undefined ? -Infinity : parseTime('since', wording.since);
    this.until = wording.until === undefined ? Infinity : parseTime('until', wording.until);
    if (this.since > this.until) throw new BadQuestion('since is later than until');
    const termsOf = (field: Field, text: string): Term[] =>
      text.split(',').map((part) => {
        const value = part.trim();
        if ((field === 'decision' || field === 'type') && !CHOICES[field].includes(value)) {
          throw new BadQuestion(`the ${field} must be one of ${CHOICES[field].join(', ')}`);
        }
        // A user's name may contain commas, so the unsplit text is tried too.
        const [test, whole] = [testOf(field, value, known), testOf(field, text, known)];
        return { field, value, test: value === text ? test : (record) => test(record) || whole(record) };
      });
    this.fields = FILTER_FIELDS.map((field) =>
      (wording[field] ?? []).filter(Boolean).flatMap((text) => termsOf(field, text)),
    ).filter((terms) => terms.length > 0);
    this.unseen = new Set(this.fields.flat().filter(({ field }) => !(field in CHOICES)));
  }

  readonly test: Test = (record) => {
    for (const term of this.unseen) if (term.test(record)) this.unseen.delete(term);
    if (this.since > -Infinity || this.until < Infinity) {
      const time = Date.parse(record.time);
      [this.first, this.last] = [Math.min(this.first, time), Math.max(this.last, time)];
      if (time < this.since || time > this.until) return false;
    }
    return this.fields.every((terms) => terms.some(({ test }) => test(record)));
  };

  /** Call this after the last record. Throws if a value that matched nothing looks like a mistake. */
  notes(): string[] {
    const unseen = [...this.unseen].map((term) => {
      const [note, remedy] = [`no record has the ${term.field} ${term.value}`, this.remedyFor(term)];
      if (remedy) throw new BadQuestion(`${note}; ${remedy}`);
      return note;
    });
    const isOutside = (time: number): boolean => Number.isFinite(time) && (time < this.first || time > this.last);
    if (this.first > this.last || ![this.since, this.until].some(isOutside)) return unseen;
    const [from, to] = [new Date(this.first).toISOString(), new Date(this.last).toISOString()];
    return [...unseen, `the records run from ${from} to ${to}, and do not cover all of the time asked about`];
  }

  private remedyFor({ field, value }: Term): string | undefined {
    if (/[*?]/.test(value)) return 'there are no patterns, so leave it out or list values with commas';
    if (field === 'verb' && !VERBS.includes(value.toLowerCase())) return `the usual are ${STANDARD_VERBS.join(', ')}`;
    const isUnknown = field === 'resource' && resourcesCalled(splitTarget(value).type, this.known).length === 0;
    if ((isUnknown && !value.startsWith('/')) || (field === 'name' && value.includes('/'))) {
      return 'give the resource as RESOURCE[/NAME], such as secrets/cloud, and the namespace apart';
    }
    return undefined;
  }
}

/** An RFC 3339 time with its zone, a date, which starts at midnight UTC, or an age. */
export function parseTime(name: string, text: string): number {
  const [, date] = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/.exec(text) ?? [];
  // Date.parse takes 30 February for a day in March.
  if (date && !Number.isNaN(Date.parse(text)) && new Date(date).toISOString().startsWith(date)) return Date.parse(text);
  const inHours = (_: string, count: string, unit: string): string => `${Number(count) * (unit === 'w' ? 168 : 24)}h`;
  const age = text.length > 64 ? undefined : durationOf(text.replace(/([\d.]+)([dw])/g, inHours));
  if (age !== undefined) return Math.max(Date.now() - age, 0);
  throw new BadQuestion(
    `${name} must be a time with its zone (2025-06-01T12:00:00Z), a UTC date (2025-06-01) or an age (90m, 3d)`,
  );
}

function testOf(field: Field, value: string, known: readonly ApiResource[]): Test {
  if (field === 'resource') return resourceTest(value, known);
  if (field === 'verb') return ({ request }) => request.verb === value.toLowerCase();
  if (field === 'namespace' || field === 'name')
    return ({ request }) => 'resource' in request && request[field] === value;
  if (field === 'rule') return (record) => record.rule === value || markOn(record)?.rule === value;
  return field === 'decision' && value === 'refused' ? isRefusal : (record) => record[field] === value;
}

function resourceTest(text: string, known: readonly ApiResource[]): Test {
  if (text.startsWith('/')) return ({ request }) => 'path' in request && request.path === text;
  const { type, resource, group, name, subresource } = splitTarget(text);
  const meant = resourcesCalled(type, known);
  return ({ request }) =>
    'resource' in request &&
    // Tables show a subresource as `shoots/status`, so that is found too.
    (subresource === ''
      ? name === '' || request.name === name || request.subresource === name
      : request.name === name && request.subresource === subresource) &&
    (meant.some((one) => one.plural === request.resource && one.group === request.group) ||
      ((request.resource === resource || request.resource === `${resource}s`) &&
        (group === '' || request.group === group)));
}
