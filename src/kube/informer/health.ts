import type { Logger } from 'pino';
import { Backoff } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import { ApiError, hasStatus } from '../client/errors.js';

type Verb = 'list' | 'watch';

const FIRST_BACKOFF_MS = 250;

/** An informer's failures. Lists and watches run side by side, so each fails, backs off and recovers by itself. */
export class InformerHealth {
  failures = 0;

  private readonly backoffs: Record<Verb, Backoff>;
  private readonly errors = new Map<Verb, string>();
  private readonly forbidden = new Set<Verb>();

  constructor(
    private readonly resource: string,
    private readonly longestBackoffMs: number,
    private readonly log: Logger,
  ) {
    const backoff = (): Backoff => new Backoff(FIRST_BACKOFF_MS, longestBackoffMs);
    this.backoffs = { list: backoff(), watch: backoff() };
  }

  get lastError(): string | undefined {
    return this.errors.get('list') ?? this.errors.get('watch');
  }

  get missingPermission(): string | undefined {
    const [verb] = this.forbidden;
    return verb && `missing permission to ${verb} ${this.resource}`;
  }

  /** Returns how long to wait before the next try. */
  failed(verb: Verb, cause: unknown): number {
    this.failures++;
    if (hasStatus(cause, 403)) this.forbidden.add(verb);
    const error = `${hasStatus(cause, 403) ? `missing permission to ${verb} ${this.resource}: ` : ''}${messageOf(cause)}`;
    this.errors.set(verb, error);
    const askedMs = Math.min((cause instanceof ApiError && cause.retryAfterMs) || 0, this.longestBackoffMs);
    const retryInMs = Math.round(Math.max(this.backoffs[verb].nextDelayMs(), askedMs));
    this.log.warn({ resource: this.resource, verb, error, retryInMs }, 'informer failed; trying again');
    return retryInMs;
  }

  permitted(verb: Verb): void {
    this.forbidden.delete(verb);
  }

  succeeded(verb: Verb): void {
    this.permitted(verb);
    this.backoffs[verb].reset();
    if (this.errors.delete(verb) && this.errors.size === 0) {
      this.log.info({ resource: this.resource }, 'informer has recovered');
    }
  }
}
