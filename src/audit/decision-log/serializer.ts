import { hostname } from 'node:os';
import { pino } from 'pino';
import { printableJson } from '../../util/printable.js';
import { clipped, isTooLong } from './clip.js';
import { LOG_FORMAT_VERSION, type DecisionEntry, type GapEntry } from './records.js';

/** Makes the function that turns an entry into its line of JSON. */
export function recordSerializer(profile: string): (entry: DecisionEntry | GapEntry) => string {
  let line = '';
  const logger = pino(
    {
      base: { instance: hostname(), profile },
      // Records need no level, so pino's field for it, which starts the line, holds the format's version.
      formatters: { level: () => ({ v: LOG_FORMAT_VERSION }) },
      timestamp: timeField,
    },
    { write: (written) => (line = printableJson(written)) },
  );
  return (entry) => {
    logger.info(entry);
    if (isTooLong(line)) logger.info(clipped(entry));
    return line;
  };
}

let lastTime = { ms: 0, field: '' };

// Formatting a date shows in the benchmark, and under load many records share a millisecond.
function timeField(): string {
  const ms = Date.now();
  if (ms !== lastTime.ms) lastTime = { ms, field: `,"time":"${new Date(ms).toISOString()}"` };
  return lastTime.field;
}
