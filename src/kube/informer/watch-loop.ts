import { pause } from '../../util/backoff.js';
import type { KubeClient, ListOptions } from '../client/client.js';
import { hasStatus } from '../client/errors.js';
import type { ApiResource } from '../objects.js';
import type { InformerHealth } from './health.js';
import type { Store } from './store.js';
import type { InformerTiming } from './timing.js';
import { later } from './versions.js';

export interface WatchLoopParts {
  readonly client: KubeClient;
  readonly resource: ApiResource;
  readonly options: ListOptions;
  readonly store: Store;
  readonly health: InformerHealth;
  readonly timing: InformerTiming;
  opened(): void;
  /** A watch has run its whole time, or has failed. `isExpired` if the events that it wanted are gone. */
  ended(failure?: { readonly isExpired: boolean }): void;
}

const CLOCK_SLACK_MS = 100;

/** Opens one watch after the other, each from where the last one stopped. */
export class WatchLoop {
  /** The version from which the next watch starts. */
  reached: string | undefined;
  /** The version of the last change that a watch delivered. */
  lastChange: string | undefined;
  state: 'untried' | 'open' | 'broken' = 'untried';
  /** While false a failed watch is not tried again, so that an API server that is down sees one retry and not two. */
  mayRetry = true;

  private running: { readonly stop: AbortController; readonly done: Promise<void> } | undefined;

  constructor(private readonly parts: WatchLoopParts) {}

  /** For a caller that is about to list all that came before this version. */
  skipTo(version: string): void {
    this.reached = later(version, this.reached);
  }

  start(): void {
    this.mayRetry = true;
    if (this.running) return;
    const stop = new AbortController();
    this.running = { stop, done: this.run(stop.signal) };
  }

  /** The next start goes on from the same position. */
  async disconnect(): Promise<void> {
    this.running?.stop.abort();
    await this.running?.done;
    if (this.state === 'open') this.state = 'broken';
  }

  /** Forgets the position too. */
  async stop(): Promise<void> {
    await this.disconnect();
    this.reached = this.lastChange = undefined;
  }

  private async run(signal: AbortSignal): Promise<void> {
    for (let goesOn = true; goesOn && !signal.aborted;) {
      goesOn = await this.watch(signal).then(
        () => true,
        (error: unknown) => !signal.aborted && this.backOff(error, signal),
      );
    }
    this.running = undefined;
  }

  private async backOff(error: unknown, signal: AbortSignal): Promise<boolean> {
    this.state = 'broken';
    const retryInMs = this.parts.health.failed('watch', error);
    this.parts.ended({ isExpired: hasStatus(error, 410) });
    await pause(retryInMs, signal);
    return this.mayRetry;
  }

  private async watch(signal: AbortSignal): Promise<void> {
    const { client, resource, options, store, health, timing } = this.parts;
    if (store.listedAt !== undefined) this.skipTo(store.listedAt);
    const query = { resourceVersion: this.reached, timeoutSeconds: String(timing.watchSeconds) };
    const timeoutMs = timing.watchSeconds * 1_000 + timing.watchGraceMs;
    const endsAt = performance.now() + timing.watchSeconds * 1_000;
    await client.watch(
      resource,
      { ...options, query, timeoutMs, signal },
      {
        opened: () => {
          this.state = 'open';
          health.permitted('watch');
          this.parts.opened();
        },
        event: (event) => {
          signal.throwIfAborted();
          store.follow(event);
          this.skipTo(event.resourceVersion);
          if (event.type !== 'BOOKMARK') this.lastChange = event.resourceVersion;
        },
      },
    );
    if (performance.now() < endsAt - CLOCK_SLACK_MS) throw new Error('the watch was closed early');
    health.succeeded('watch');
    this.parts.ended();
  }
}
