import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from './errors.js';
import { NEWLINE, type LogTarget } from './log-target.js';

export interface LineWriterOptions {
  /** What messages call the log. */
  readonly name: string;
  readonly open: () => LogTarget;
  readonly log: Logger;
  readonly capacityBytes?: number | undefined;
  /** Called each time that everything buffered has been written. */
  readonly drained?: () => void;
}

const CAPACITY_BYTES = 16 * 1024 * 1024;
const BATCH_BYTES = 256 * 1024;
const BATCH_DELAY_MS = 20;
const RETRY_BLOCKED_MS = 5;
const RETRY_FAILED_MS = 250;
const LONGEST_CHARACTER_BYTES = 4;
/** A target that has taken nothing for this long counts as stuck. */
export const STUCK_MS = 1_000;

/** Writes lines in batches from a bounded buffer. It never blocks, and keeps what a failing target would not take. */
export class LineWriter {
  // Only touched pages cost memory, and while the target keeps up only the first few are touched.
  private readonly buffer: Buffer;
  /** The unwritten bytes lie between these two. */
  private start = 0;
  private end = 0;
  /** How many bytes have left the front of the buffer. */
  private passed = 0;
  private readonly waiters = new Set<{ readonly until: number; readonly resolve: (written: boolean) => void }>();

  private target: LogTarget;
  private nextTarget: LogTarget | undefined;
  private timer: NodeJS.Timeout | undefined;
  private pumping = false;
  private closed = false;
  private torn: boolean;
  private failure: string | undefined;
  private lastProgress = 0;

  constructor(private readonly options: LineWriterOptions) {
    this.buffer = Buffer.allocUnsafeSlow(options.capacityBytes ?? CAPACITY_BYTES);
    this.target = options.open();
    this.torn = this.target.startsTorn;
  }

  get bufferedBytes(): number {
    return this.end - this.start;
  }

  get isHalfEmpty(): boolean {
    return this.end <= this.buffer.length / 2;
  }

  /** Why lines are not getting out at present, if they are not. */
  get problem(): string | undefined {
    if (this.failure !== undefined) return this.failure;
    return this.pumping && performance.now() - this.lastProgress > STUCK_MS ? 'nothing is reading it' : undefined;
  }

  /** False if the line does not fit. */
  append(line: string): boolean {
    const room = this.buffer.length - this.end - LONGEST_CHARACTER_BYTES;
    if (this.closed || line.length > room) return false;
    const bytes = this.buffer.write(line, this.end);
    if (bytes > room) return false;
    this.end += bytes;
    if (this.bufferedBytes >= BATCH_BYTES) this.startWriting();
    else this.timer ??= setTimeout(() => this.startWriting(), BATCH_DELAY_MS);
    return true;
  }

  /** Whether all lines so far reach the target within the time. */
  async flush(timeoutMs: number): Promise<boolean> {
    if (this.bufferedBytes === 0) return true;
    this.startWriting();
    return new Promise((resolve) => {
      const settle = (written: boolean): void => {
        clearTimeout(timer);
        this.waiters.delete(waiter);
        resolve(written);
      };
      const timer = setTimeout(settle, timeoutMs, false);
      const waiter = { until: this.passed + this.end, resolve: settle };
      this.waiters.add(waiter);
    });
  }

  /** Opens the target anew. If that fails, the old one stays in use. */
  reopen(): void {
    const { name, open, log } = this.options;
    try {
      const opened = open();
      this.nextTarget?.close();
      this.nextTarget = opened;
      this.startWriting();
      log.info(`reopened the ${name}`);
    } catch (error) {
      log.error({ error: messageOf(error) }, `keeping the old ${name} open`);
    }
  }

  /** Gives up on what is still buffered, and returns how many lines that is. */
  close(): number {
    this.closed = true;
    clearTimeout(this.timer);
    if (!this.pumping) this.target.close();
    return this.buffer.toString('latin1', this.start, this.end).split('\n').length - 1;
  }

  private startWriting(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.pumping || this.closed) return;
    this.pumping = true;
    void this.pump().then(() => {
      this.pumping = false;
      if (this.closed) this.target.close();
      else if (this.bufferedBytes === 0) this.options.drained?.();
      else if (this.waiters.size > 0 || this.timer === undefined) this.startWriting();
    });
  }

  /** Writes what is there now. Lines that arrive meanwhile gather for the next batch. */
  private async pump(): Promise<void> {
    const goal = this.passed + this.end;
    this.lastProgress = performance.now();
    this.switchTarget();
    while (this.passed + this.start < goal && !this.closed) {
      await this.writeSome();
      for (const waiter of this.waiters) if (waiter.until <= this.passed + this.start) waiter.resolve(true);
      this.switchTarget();
      this.reclaim();
    }
  }

  private async writeSome(): Promise<void> {
    try {
      if (this.torn) await this.target.write(Buffer.of(NEWLINE));
      this.torn = false;
      this.start += await this.target.write(this.buffer.subarray(this.start, this.end));
      this.lastProgress = performance.now();
      if (this.failure !== undefined) this.options.log.info(`the ${this.options.name} is being written again`);
      this.failure = undefined;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return sleep(RETRY_BLOCKED_MS);
      const failure = messageOf(error);
      if (this.failure === undefined)
        this.options.log.error({ error: failure }, `cannot write the ${this.options.name}`);
      this.failure = failure;
      // A full disk is often cured by emptying the file, so a partly written line is written again from its start.
      this.torn ||= this.lineStart < this.start;
      this.start = this.lineStart;
      return sleep(RETRY_FAILED_MS);
    }
  }

  private switchTarget(): void {
    if (!this.nextTarget) return;
    this.target.close();
    this.target = this.nextTarget;
    this.nextTarget = undefined;
    this.torn = this.target.startsTorn;
    this.start = this.lineStart;
  }

  /** Moves the unwritten lines to the front, once that frees at least as much as it copies. */
  private reclaim(): void {
    const freed = this.lineStart;
    if (freed < this.end - freed) return;
    this.buffer.copyWithin(0, freed, this.end);
    this.passed += freed;
    this.start -= freed;
    this.end -= freed;
  }

  /** Where the first line begins that is not yet written in full. */
  private get lineStart(): number {
    return this.start === 0 ? 0 : this.buffer.lastIndexOf(NEWLINE, this.start - 1) + 1;
  }
}
