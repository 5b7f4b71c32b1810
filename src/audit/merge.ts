import type { LogRecord } from './records.js';

/** Records, and the length of the lines that were read for them. Undefined says that a source has paused. */
export type RecordBatch = { readonly records: LogRecord[]; readonly length: number } | undefined;

/** Several logs as one, by time. The server writes all times alike, so they sort as text. */
export async function* merged(sources: readonly AsyncGenerator<RecordBatch>[]): AsyncGenerator<RecordBatch> {
  const waiting = new Map(sources.map((source) => [source, new Array<LogRecord>()]));
  try {
    while (waiting.size > 0) {
      let length = 0;
      for (const [source, records] of waiting) {
        while (records.length === 0 && waiting.has(source)) {
          const next = await source.next();
          if (next.done) waiting.delete(source);
          else if (!next.value) yield undefined;
          else {
            records.push(...next.value.records);
            length += next.value.records.length > 0 ? next.value.length : 0;
          }
        }
      }
      // Up to the earliest of their last times, no source has anything more to come.
      const [horizon] = [...waiting.values()].map((records) => records.at(-1)?.time ?? '').sort();
      const runs = [...waiting.values()].map((records) =>
        records.splice(0, records.findLastIndex(({ time }) => time <= (horizon ?? '')) + 1),
      );
      yield { records: runs.length === 1 ? runs.flat() : runs.flat().sort(byTime), length };
    }
  } finally {
    for (const source of sources) void source.return(undefined);
  }
}

export function byTime(a: { time: string }, b: { time: string }): number {
  return Number(a.time > b.time) - Number(a.time < b.time);
}
