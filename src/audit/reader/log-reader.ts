import type { Policy } from '../../core/authorizer/policy.js';
import type { LineBatch } from '../../util/log-lines.js';
import { counted } from '../../util/words.js';
import type { DecisionEntry, Envelope, LogRecord } from '../decision-log/records.js';
import { RequestTracker } from './api-server-events.js';
import { merged, type Logged, type RecordBatch } from './merge.js';
import { parseLine } from './parse-line.js';
import { RecentIds } from './recent-ids.js';

export type DecisionRecord = Envelope & DecisionEntry;

/** What a log held besides the decisions that could be read. */
export interface LogHealth {
  records: number;
  /** Lines of the operational log, and other text. */
  otherLines: number;
  tornLines: number;
  /** `file:line` */
  firstTornAt: string | undefined;
  /** Records of a version or type that this release does not know. */
  newerRecords: number;
  gaps: number;
  lostRecords: number;
  /** Allows that a later record took back. Only the later one is reported. */
  withheld: number;
  /** Records that had been read before, as from files that overlap. They count once. */
  repeated: number;
}

// A correction is written within a second of its allow. Holding back this many records lets it be applied.
const CORRECTION_DISTANCE = 5_000;
const MAX_HELD_LENGTH = 8 * 1024 * 1024;

interface HeldBatch {
  readonly records: DecisionRecord[];
  readonly length: number;
}

/** Turns lines into decisions, in bounded memory, and keeps count of all that is not one. */
export class LogReader {
  readonly health: LogHealth = {
    records: 0,
    otherLines: 0,
    tornLines: 0,
    firstTornAt: undefined,
    newerRecords: 0,
    gaps: 0,
    lostRecords: 0,
    withheld: 0,
    repeated: 0,
  };
  /** Whether a server logged at its start that hardening was off. Decision records do not show that. */
  sawHardeningOff = false;

  private readonly held: HeldBatch[] = [];
  private heldRecords = 0;
  private heldLength = 0;
  private readonly seen = new RecentIds();
  private readonly requests: RequestTracker;

  /** `profiles` is called only for kube-apiserver's audit log, which does not say which callers are agents. */
  constructor(profiles: () => readonly Policy[] = () => []) {
    this.requests = new RequestTracker(profiles);
  }

  /** Merges the sources by time. A source yields undefined when it pauses, which releases the held records. */
  async *read(sources: readonly AsyncIterable<LineBatch | undefined>[]): AsyncGenerator<DecisionRecord[]> {
    for await (const batch of merged(sources.map((source) => this.parsed(source)))) {
      if (batch) this.take(batch.records, batch.length);
      while (this.held.length > 0 && (!batch || this.holdsEnough())) yield this.release();
    }
    this.take(this.requests.unanswered(), 0);
    while (this.held.length > 0) yield this.release();
  }

  private async *parsed(batches: AsyncIterable<LineBatch | undefined>): AsyncGenerator<RecordBatch> {
    for await (const batch of batches) yield batch && this.recordsOf(batch);
  }

  private recordsOf({ source, firstLine, lines }: LineBatch): RecordBatch {
    const { health } = this;
    const records: Logged[] = [];
    for (const [index, line] of lines.entries()) {
      for (const parsed of line === undefined ? [{ is: 'torn' } as const] : parseLine(line)) {
        if (parsed.is === 'record') {
          records.push(parsed.record);
        } else if (parsed.is === 'other') {
          health.otherLines++;
          this.sawHardeningOff ||= parsed.hardening === 'off';
        } else if (parsed.is === 'newer') {
          health.newerRecords++;
        } else {
          health.tornLines++;
          health.firstTornAt ??= `${source}:${firstLine + index}`;
        }
      }
    }
    return { records, length: lines.reduce((sum, line) => sum + (line?.length ?? 0), 0) };
  }

  private take(batch: readonly Logged[], length: number): void {
    const { health } = this;
    const records: DecisionRecord[] = [];
    this.held.push({ records, length });
    this.heldLength += length;
    for (const logged of batch) {
      if (logged.type !== 'event' && this.isRepeat(logged)) {
        health.repeated++;
      } else if (logged.type === 'gap') {
        health.gaps++;
        health.lostRecords += logged.lost;
      } else {
        for (const record of logged.type === 'event' ? this.requests.take(logged) : [logged]) {
          if (record.rule === 'decision-log' && record.decision === 'unavailable') this.withdraw(record.id);
          records.push(record);
          health.records++;
          this.heldRecords++;
        }
      }
    }
  }

  private isRepeat(record: LogRecord): boolean {
    // A correction has the id of its allow.
    const id = record.type !== 'gap' && record.decision === 'unavailable' ? `${record.id} corrected` : record.id;
    if (this.seen.has(id, record.time)) return true;
    this.seen.add(id, record.time);
    return false;
  }

  private withdraw(id: string): void {
    for (const { records } of this.held) {
      const index = records.findIndex((record) => record.decision === 'allow' && record.id === id);
      if (index < 0) continue;
      records.splice(index, 1);
      this.heldRecords--;
      this.health.records--;
      this.health.withheld++;
      return;
    }
  }

  private holdsEnough(): boolean {
    const oldest = this.held[0]?.records.length ?? 0;
    return oldest === 0 || this.heldRecords - oldest >= CORRECTION_DISTANCE || this.heldLength > MAX_HELD_LENGTH;
  }

  private release(): DecisionRecord[] {
    const { records = [], length = 0 } = this.held.shift() ?? {};
    this.heldRecords -= records.length;
    this.heldLength -= length;
    return records;
  }
}

/** Why records may be missing from the log. Empty if none are. */
export function problemsOf({ tornLines, firstTornAt = '', newerRecords, gaps, lostRecords }: LogHealth): string[] {
  return [
    tornLines > 0 &&
      `${counted(tornLines, 'torn line')} could not be read as one JSON record each, the first at ${firstTornAt}`,
    newerRecords > 0 && `${counted(newerRecords, 'record')} of a newer format could not be read; use a newer seedgate`,
    gaps > 0 && `the server lost ${counted(lostRecords, 'record')} in ${counted(gaps, 'gap')}`,
  ].filter((problem) => problem !== false);
}
