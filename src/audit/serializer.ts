import { hostname } from 'node:os';
import { LRUCache } from 'lru-cache';
import { pino, type Logger } from 'pino';
import { clipped, isTooLong } from './clip.js';
import { printableJson } from './printable.js';
import { LOG_FORMAT_VERSION, type AuthorizationEntry, type DecisionEntry, type GapEntry } from './records.js';

interface Caller {
  readonly groups: readonly string[];
  readonly loggersByRule: Map<string, Logger>;
}

// In characters of names and groups: room for about two thousand ordinary callers.
const CALLER_CACHE_LENGTH = 400_000;
const CALLER_OVERHEAD = 100;

/** Turns an entry into its line of JSON, with pino. */
export class RecordSerializer {
  private readonly logger: Logger;
  private readonly callers = new LRUCache<string, Caller>({
    maxSize: CALLER_CACHE_LENGTH,
    sizeCalculation: ({ groups }, user) => CALLER_OVERHEAD + user.length + groups.join().length,
  });
  private line = '';

  constructor(profile: string) {
    this.logger = pino(
      {
        base: { instance: hostname(), profile },
        // Records have no level. Its place at the start of the line goes to the format's version.
        formatters: { level: () => ({ v: LOG_FORMAT_VERSION }) },
        timestamp: timeField,
      },
      { write: (line) => (this.line = printableJson(line)) },
    );
  }

  lineOf(entry: DecisionEntry | GapEntry): string {
    if (entry.type === 'authorization' && entry.decision === 'allow') {
      const { id, request, path, hardening } = entry;
      this.loggerOfAllow(entry).info({ id, request, path, hardening });
    } else this.logger.info(entry);
    if (isTooLong(this.line)) this.logger.info(clipped(entry));
    return this.line;
  }

  /** Most records are allows, whose other fields follow from the caller and the rule. A child has them written out. */
  private loggerOfAllow({ type, user, groups, agent, decision, rule, reason }: AuthorizationEntry): Logger {
    let caller = this.callers.get(user);
    if (caller?.groups.length !== groups.length || caller.groups.some((group, index) => group !== groups[index])) {
      caller = { groups, loggersByRule: new Map() };
      this.callers.set(user, caller);
    }
    let logger = caller.loggersByRule.get(rule);
    if (!logger) {
      logger = this.logger.child({ type, user, groups, agent, decision, rule, reason });
      // Reading them joins the pieces of their text once, rather than in every record.
      logger.bindings();
      caller.loggersByRule.set(rule, logger);
    }
    return logger;
  }
}

let lastTime = { ms: 0, field: '' };

// Formatting a date costs as much as the rest of a record, and under load many share a millisecond.
function timeField(): string {
  const ms = Date.now();
  if (ms !== lastTime.ms) lastTime = { ms, field: `,"time":"${new Date(ms).toISOString()}"` };
  return lastTime.field;
}
