import { EventEmitter, once } from 'node:events';
import type { Logger } from 'pino';
import { Backoff, pause } from '../util/backoff.js';
import { messageOf } from '../util/errors.js';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2_000;

/**
 * Work that is done on request, one run at a time, and repeated until it succeeds. After a quiet spell it starts at
 * once. Runs that follow each other are spaced out, so that a conflict with another controller cannot flood the server.
 */
export class Reconciler {
  /** Why the last run failed; undefined if it did not. */
  failure: string | undefined;

  private readonly requests = new EventEmitter();
  private isRequested = false;
  private isRunning = false;

  constructor(
    private readonly failureMessage: string,
    private readonly longestRetryMs: number,
    private readonly work: () => Promise<void>,
    private readonly log: Logger,
  ) {}

  get isDone(): boolean {
    return !this.isRequested && !this.isRunning;
  }

  request(): void {
    this.isRequested = true;
    this.requests.emit('request');
  }

  /** Never rejects. Resolves once the signal has aborted. */
  async run(signal: AbortSignal): Promise<void> {
    const spacing = new Backoff(FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    const retries = new Backoff(FIRST_PAUSE_MS, this.longestRetryMs);
    for (;;) {
      const idleSince = performance.now();
      if (!this.isRequested) await once(this.requests, 'request', { signal }).catch(() => undefined);
      if (signal.aborted) return;
      if (performance.now() - idleSince > LONGEST_PAUSE_MS) spacing.reset();
      await this.attempt(signal);
      if (this.failure === undefined) retries.reset();
      await pause((this.failure === undefined ? spacing : retries).nextDelayMs(), signal);
    }
  }

  private async attempt(signal: AbortSignal): Promise<void> {
    this.isRequested = false;
    this.isRunning = true;
    try {
      await this.work();
      this.failure = undefined;
    } catch (error) {
      const failure = `${this.failureMessage}: ${messageOf(error)}`;
      if (failure !== this.failure && !signal.aborted) this.log.error({ error: messageOf(error) }, this.failureMessage);
      this.failure = failure;
      this.isRequested = true;
    } finally {
      this.isRunning = false;
    }
  }
}
