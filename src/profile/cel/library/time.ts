import type { Meter } from '../meter.js';
import { fail, int64, type Duration, type Timestamp } from '../values.js';
import { forEach, type Overloads } from './overloads.js';

const MILLISECOND = 1_000_000n;
const SECOND = 1_000n * MILLISECOND;
const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
const UNITS = new Map(
  Object.entries({ ns: 1n, us: 1_000n, µs: 1_000n, μs: 1_000n, ms: MILLISECOND, s: SECOND, m: MINUTE, h: HOUR }),
);
/** The first moment of the year 1, and that of the year 10,000. */
const [EARLIEST, END] = [-62_135_596_800n * SECOND, 253_402_300_800n * SECOND];
const MAX_DURATION_LENGTH = 64;
const STEPS_TO_PARSE = 20;
const STEPS_TO_FIND_A_ZONE = 2_000;

const FIELDS = Object.entries<(date: Date) => number>({
  getFullYear: (date) => date.getUTCFullYear(),
  getMonth: (date) => date.getUTCMonth(),
  getDate: (date) => date.getUTCDate(),
  getDayOfMonth: (date) => date.getUTCDate() - 1,
  getDayOfWeek: (date) => date.getUTCDay(),
  getDayOfYear: (date) => (date.getTime() - new Date(date).setUTCMonth(0, 1)) / 86_400_000,
  getHours: (date) => date.getUTCHours(),
  getMinutes: (date) => date.getUTCMinutes(),
  getSeconds: (date) => date.getUTCSeconds(),
  getMilliseconds: (date) => date.getUTCMilliseconds(),
});

export const TIME: Overloads = {
  'duration(string): duration': parseDuration,
  'timestamp(string): timestamp': parseTimestamp,
  'timestamp(int): timestamp': (seconds: bigint) => timestampOf(seconds * SECOND, 'Z'),
  'int(timestamp): int': ({ nanos }: Timestamp) => floorOf(nanos, SECOND),
  'int(duration): int': ({ nanos }: Duration) => nanos,
  'string(duration): string': formatDuration,
  'string(timestamp): string': formatTimestamp,

  '+(duration, duration): duration': (a: Duration, b: Duration) => durationOf(a.nanos + b.nanos),
  '-(duration, duration): duration': (a: Duration, b: Duration) => durationOf(a.nanos - b.nanos),
  '+(timestamp, duration): timestamp': (a: Timestamp, b: Duration) => timestampOf(a.nanos + b.nanos, a.zone),
  '+(duration, timestamp): timestamp': (a: Duration, b: Timestamp) => timestampOf(a.nanos + b.nanos, b.zone),
  '-(timestamp, duration): timestamp': (a: Timestamp, b: Duration) => timestampOf(a.nanos - b.nanos, a.zone),
  '-(timestamp, timestamp): duration': (a: Timestamp, b: Timestamp) => durationOf(a.nanos - b.nanos),
  'list<duration>.sum(): duration': (list: Duration[]) =>
    list.reduce((a, b) => durationOf(a.nanos + b.nanos), durationOf(0n)),

  ...forEach(FIELDS, ([name, fieldOf]) => ({
    [`timestamp.${name}(): int`]: ({ nanos }: Timestamp) => BigInt(fieldOf(dateOf(nanos))),
    [`timestamp.${name}(string): int`]: ({ nanos }: Timestamp, zone: string, meter: Meter) =>
      BigInt(fieldOf(dateOf(nanos + offsetOf(/^[A-Z]/.test(zone) ? offsetIn(zone, nanos, meter) : zone)))),
  })),
  ...forEach(Object.entries({ getHours: HOUR, getMinutes: MINUTE, getSeconds: SECOND }), ([name, unit]) => ({
    [`duration.${name}(): int`]: ({ nanos }: Duration) => BigInt(Math.trunc(countOf(nanos, unit))),
  })),
  'duration.getMilliseconds(): int': ({ nanos }: Duration) => nanos / MILLISECOND,
};

function durationOf(nanos: bigint): Duration {
  return { kind: 'duration', nanos: int64(nanos) };
}

function timestampOf(nanos: bigint, zone: string): Timestamp {
  return nanos >= EARLIEST && nanos < END ? { kind: 'timestamp', nanos, zone } : fail('timestamp overflow');
}

function floorOf(nanos: bigint, unit: bigint): bigint {
  return nanos / unit - (nanos % unit < 0 ? 1n : 0n);
}

/** Rounded as in Go. */
function countOf(nanos: bigint, unit: bigint): number {
  return Number(nanos / unit) + Number(nanos % unit) / Number(unit);
}

function dateOf(nanos: bigint): Date {
  return new Date(Number(floorOf(nanos, MILLISECOND)));
}

function parseDuration(text: string, meter: Meter): Duration {
  meter.spend(STEPS_TO_PARSE);
  if (text.length > MAX_DURATION_LENGTH) fail('the text is too long for a duration');
  const unsigned = text.replace(/^[+-]/, '');
  let nanos = 0n;
  for (const part of unsigned === '0' ? [] : unsigned.split(/(?<=[^\d.])(?=[\d.])/)) {
    const [, whole = '', fraction = '', name = ''] = /^(?=\.?\d)(\d*)(?:\.(\d{0,18}))?(\D+)$/.exec(part) ?? [];
    const unit = UNITS.get(name) ?? fail('the text is no duration');
    nanos += BigInt(whole) * unit + BigInt(Math.trunc(Number(fraction) * (Number(unit) / 10 ** fraction.length)));
  }
  return durationOf(text.startsWith('-') ? -nanos : nanos);
}

function formatDuration({ nanos }: Duration): string {
  const seconds = countOf(nanos, SECOND);
  // JavaScript would write an exponent below a microsecond.
  return `${nanos !== 0n && Math.abs(seconds) < 1e-6 ? seconds.toFixed(9).replace(/0+$/, '') : seconds}s`;
}

function parseTimestamp(text: string, meter: Meter): Timestamp {
  meter.spend(STEPS_TO_PARSE);
  const [, local = '', fraction = '', zone = ''] =
    /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  // JavaScript takes 30 February for a day in March.
  const date = new Date(`${local}Z`);
  if (Number.isNaN(date.getTime()) || date.toISOString() !== `${local}.000Z`) fail('the text is no timestamp');
  const offset = zone === 'Z' ? 0n : offsetOf(zone);
  const nanos = BigInt(date.getTime()) * MILLISECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0'));
  return timestampOf(nanos - offset, offset === 0n ? 'Z' : zone);
}

function formatTimestamp({ nanos, zone }: Timestamp): string {
  const local = dateOf(zone === 'Z' ? nanos : nanos + offsetOf(zone)).toISOString();
  const fraction = String(nanos - floorOf(nanos, SECOND) * SECOND).padStart(9, '0');
  return local.replace(/^\+0|\.\d+Z$/g, '') + `.${fraction}`.replace(/\.?0*$/, '') + zone;
}

function offsetOf(text: string): bigint {
  const [, sign, hours = '', minutes = ''] = /^([+-]?)([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? fail('no such zone');
  return (sign === '-' ? -1n : 1n) * (BigInt(hours) * HOUR + BigInt(minutes) * MINUTE);
}

/** The offset of a zone such as Europe/Berlin. Databases of zones agree only from 1970 on. */
function offsetIn(timeZone: string, nanos: bigint, meter: Meter): string {
  if (timeZone === 'UTC') return '+00:00';
  meter.spend(STEPS_TO_FIND_A_ZONE);
  if (nanos < 0) fail('a named zone is not known before 1970');
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return fail('no such zone');
  }
  // Unlike Go, JavaScript takes abbreviations, and a name in any case.
  const known = format.resolvedOptions().timeZone;
  const isAlias =
    known.toLowerCase() !== timeZone.toLowerCase() && /^(US|[A-Z][a-z]+)(\/([A-Z][a-z]+_?)+)+$/.test(timeZone);
  if (known !== timeZone && !isAlias) fail('no such zone');
  return /GMT(.+)/.exec(format.format(dateOf(nanos)))?.[1] ?? '+00:00';
}
