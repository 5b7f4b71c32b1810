import type { Logger } from 'pino';
import { pause } from '../../util/backoff.js';
import type { KubeClient, ListOptions } from '../client/client.js';
import { isUnserved } from '../client/errors.js';
import { qualifiedResource, type ApiResource, type KubeObject } from '../objects.js';
import { InformerHealth } from './health.js';
import { KindReader, type MissedChanges } from './kind-reader.js';
import { Store, type List, type StoreOptions } from './store.js';
import { timingFor, type InformerTiming } from './timing.js';
import { isBefore, isUpTo, later } from './versions.js';
import { WatchLoop } from './watch-loop.js';

export interface InformerOptions extends StoreOptions {
  readonly client: KubeClient;
  readonly resource: ApiResource;
  readonly maxStalenessMs: number;
  readonly log: Logger;
  readonly namespace?: string;
  /** `transform` keeps nothing but metadata, so the rest is not fetched. */
  readonly metadataOnly?: boolean;
  /** Called whenever `confirmedAt` has moved. */
  confirmed?(): void;
  /** Called whenever `syncState()` may have changed for another reason than the passing of time. */
  changed?(): void;
}

/**
 * Why a kind cannot be taken at its word.
 * - `behind`: its objects are recent, but a fault is known that may have hidden new ones.
 * - `unserved`: the hub does not serve it, and no object of it was ever seen. Storage may still hold some.
 * - `unknown`: it is not listed yet, is stale, is known to be wrong, or its watch misses changes.
 */
export type SyncState = 'behind' | 'unserved' | 'unknown';

export interface InformerStatus {
  readonly kind: string;
  readonly resource: string;
  readonly objects: number;
  readonly installed: boolean;
  /** Time since the objects were last known to be current; undefined before the first list. */
  readonly ageSeconds: number | undefined;
  readonly fresh: boolean;
  readonly failures: number;
  readonly lastError: string | undefined;
  /** Why this informer keeps its server unready; undefined when it does not. */
  readonly notReady: string | undefined;
}

/** Pages after a failed list, in case their size was the cause. */
const SMALL_PAGE = 50;
const SETTLE_STEPS = 20;

/**
 * Follows one kind by a watch that stays open, and beside it reads the hub to know how old its view is.
 * Events and open sockets prove nothing: an API server whose watch cache has stalled keeps up both.
 * Only a consistent list renews `confirmedAt`.
 */
export class Informer {
  /** The moment, on the monotonic clock, up to which every change has been applied. */
  confirmedAt = -Infinity;

  private readonly name: string;
  private readonly timing: InformerTiming;
  private readonly store: Store;
  private readonly health: InformerHealth;
  private readonly watch: WatchLoop;
  private wake = new AbortController();
  /** Both count requests, so that a list which began before a request does not pass for the answer to it. */
  private readonly owed = { lists: 1, checks: 0 };
  private checkAt = 0;
  private lists: 'untried' | 'working' | 'failing' = 'untried';
  private installed = true;
  /** The objects are known to be wrong, or are of a kind that is no longer served. */
  private isOutdated = false;
  private isCacheWrong = false;
  /** Set from when an open watch has missed changes until it has been seen to work. */
  private missed: MissedChanges | undefined;

  constructor(private readonly options: InformerOptions) {
    const { client, resource, namespace, metadataOnly, maxStalenessMs, log } = options;
    this.name = qualifiedResource(resource.plural, resource.group);
    this.timing = timingFor(maxStalenessMs);
    this.health = new InformerHealth(this.name, this.timing.longestBackoffMs, log);
    this.store = new Store(options);
    this.watch = new WatchLoop({
      client,
      resource,
      options: { namespace, metadataOnly },
      store: this.store,
      health: this.health,
      timing: this.timing,
      opened: () => options.changed?.(),
      ended: (failure) => {
        if (failure) this.owed[failure.isExpired ? 'lists' : 'checks']++;
        options.changed?.();
        this.wake.abort();
      },
    });
  }

  objects(): Iterable<KubeObject> {
    return this.store.values();
  }

  syncState(): SyncState | undefined {
    const isStale = performance.now() - this.confirmedAt > this.options.maxStalenessMs;
    if (isStale || this.isOutdated || this.missed) return 'unknown';
    if (!this.installed) return 'unserved';
    return this.watch.state !== 'open' || this.owed.lists + this.owed.checks > 0 ? 'behind' : undefined;
  }

  status(): InformerStatus {
    const ageMs = performance.now() - this.confirmedAt;
    return {
      kind: this.options.resource.kind,
      resource: this.name,
      objects: this.store.size,
      installed: this.installed,
      ageSeconds: Number.isFinite(ageMs) ? ageMs / 1_000 : undefined,
      fresh: this.syncState() !== 'unknown',
      failures: this.health.failures,
      lastError: this.health.lastError,
      notReady: this.whyNotReady(),
    };
  }

  /** Never rejects. Resolves once the signal has aborted. */
  async run(signal: AbortSignal): Promise<void> {
    const { client, resource, namespace, metadataOnly } = this.options;
    const timeoutMs = this.timing.callTimeoutMs;
    const reader = new KindReader(client, resource, { namespace, metadataOnly, timeoutMs, signal });
    signal.addEventListener('abort', () => this.wake.abort(), { once: true });
    while (!signal.aborted) {
      this.wake = new AbortController();
      await this.renew(reader, signal)
        .catch((error: unknown) => this.ifUnserved(error))
        .then(
          (restMs) => {
            this.health.succeeded('list');
            return pause(restMs, this.wake.signal);
          },
          (error: unknown) => (signal.aborted ? undefined : pause(this.health.failed('list', error), signal)),
        );
    }
    await this.watch.stop();
  }

  /** Makes the reads that are due. Returns how long the next ones can wait. */
  private async renew(reader: KindReader, signal: AbortSignal): Promise<number> {
    const startedAt = performance.now();
    const cached = await this.probe(reader);
    if (this.isCacheWrong) return this.listPastCache(reader, cached, startedAt);
    const { lists, checks } = this.owed;
    if (lists > 0) this.watch.skipTo(cached);
    this.watch.start();

    if (this.lists === 'untried' && this.confirmedAt === -Infinity) {
      // The cache answers several times as fast as an old etcd. It confirms nothing: the check that follows does.
      await this.store.replace(this.listing(reader, { query: { resourceVersion: '0' } }));
      this.owed.lists -= lists;
      return 0;
    }
    if (lists + checks > 0 || startedAt >= this.checkAt) {
      if (lists > 0) await this.list(reader, cached);
      else if (!(await this.check(reader, signal))) return 0;
      this.owed.lists -= lists;
      this.owed.checks -= checks;
      this.checkAt = startedAt + this.timing.checkEveryMs;
      this.markListed();
      this.confirm(startedAt);
    }
    return this.missed ? this.tryWatch(reader, this.missed) : Math.max(this.checkAt - performance.now(), 0);
  }

  /** Proves that the API server reaches etcd, and that etcd has not gone back. Returns the watch cache's version. */
  private async probe(reader: KindReader): Promise<string> {
    try {
      const cached = await reader.cachedVersion();
      const latest = later(later(cached, this.watch.reached), this.store.listedAt);
      if (!this.isCacheWrong && !(await reader.etcdHasReached(latest))) await this.startOver(reader, cached);
      return cached;
    } catch (error) {
      this.watch.mayRetry = false;
      // Out of sight, etcd may be restored and reach its old revision again. Only the objects' content would tell.
      this.owed.lists++;
      this.options.changed?.();
      throw error;
    }
  }

  private async list(reader: KindReader, watchedFrom: string): Promise<void> {
    const list = this.listing(reader, {});
    await this.store.replace(async (visit) => {
      const version = await list(visit);
      if (isBefore(version, watchedFrom)) throw new Error('the list is older than the watch');
      return version;
    });
  }

  /** Finds what a watch left out without failing, for a fraction of the bytes of a full list. */
  private async check(reader: KindReader, signal: AbortSignal): Promise<boolean> {
    const since = this.store.listedAt;
    const differences = await this.store.compare(this.listing(reader, { metadataOnly: true }), async (haveArrived) => {
      for (let step = 0; step < SETTLE_STEPS && !haveArrived(); step++) {
        await pause(this.timing.eventLagMs / SETTLE_STEPS, signal);
      }
    });
    if (differences.size === 0) {
      if (isBefore(since, this.watch.lastChange)) this.trustWatch();
      return true;
    }
    // No watch could have told of a change from before the last list. Such a one comes from a restore of etcd.
    if ([...differences.values()].some(({ version, isGone }) => !isGone && isUpTo(version, since))) {
      this.isOutdated = true;
    } else if (this.watch.state !== 'broken') {
      this.missed = { differences, since };
    }
    this.options.log.warn({ resource: this.name }, 'the watch has missed changes; listing again');
    this.owed.lists++;
    this.options.changed?.();
    return false;
  }

  /** An idle kind has no new change by which a watch could prove itself, so it is asked for those that it missed. */
  private async tryWatch(reader: KindReader, missed: MissedChanges): Promise<number> {
    const { pollSeconds } = this.timing;
    const nextAt = performance.now() + pollSeconds * 1_000;
    if (!(await reader.replays(missed, pollSeconds))) return Math.max(nextAt - performance.now(), 0);
    // The fault may lie in the connection, and more may have been missed since the last list.
    await this.watch.disconnect();
    this.isOutdated = true;
    this.owed.checks++;
    this.trustWatch();
    return 0;
  }

  private trustWatch(): void {
    if (this.missed) this.options.log.info({ resource: this.name }, 'the watch works again');
    this.missed = undefined;
  }

  private listing(reader: KindReader, options: ListOptions): List {
    const list = reader.list({ ...options, pageSize: this.lists === 'failing' ? SMALL_PAGE : undefined });
    return async (visit) => {
      this.lists = 'failing';
      const version = await list(visit);
      this.lists = 'working';
      return version;
    };
  }

  /** Even once etcd has caught up with it, the cache holds the lost history until each of its objects changes again. */
  private async listPastCache(reader: KindReader, cached: string, startedAt: number): Promise<number> {
    let differences = 0;
    await this.store.replace(reader.listPastCache(cached, this.store.values(), () => differences++));
    this.lists = 'working';
    this.isCacheWrong = differences > 0 || isBefore(this.store.listedAt, cached);
    this.markListed();
    this.confirm(startedAt);
    return this.isCacheWrong ? this.timing.watchSeconds * 1_000 : 0;
  }

  private async startOver(reader: KindReader, cached: string): Promise<void> {
    this.isOutdated = true;
    this.owed.lists++;
    this.options.changed?.();
    await this.forgetVersions();
    this.isCacheWrong = !(await reader.etcdHasReached(cached));
    const message = this.isCacheWrong
      ? "the API server's watch cache is ahead of etcd; polling until it is restarted"
      : 'etcd has gone back to an earlier state; listing again';
    this.options.log.warn({ resource: this.name }, message);
  }

  private async ifUnserved(error: unknown): Promise<number> {
    if (!isUnserved(error)) throw error;
    if (this.installed) {
      this.installed = false;
      const message = this.store.hasHeldObjects
        ? 'kind is no longer served'
        : 'kind is not served; waiting for it to appear';
      this.options.log.warn({ resource: this.name }, message);
    }
    this.isOutdated = this.store.hasHeldObjects;
    this.owed.lists++;
    if (this.store.hasHeldObjects) this.options.changed?.();
    else this.confirm(performance.now());
    // A kind that comes back may come from another etcd.
    await this.forgetVersions();
    this.health.succeeded('watch');
    return this.timing.pollSeconds * 1_000;
  }

  private async forgetVersions(): Promise<void> {
    await this.watch.stop();
    this.store.listedAt = this.missed = undefined;
  }

  private markListed(): void {
    if (!this.installed) this.options.log.info({ resource: this.name }, 'kind is now served');
    this.installed = true;
    this.isOutdated = false;
  }

  private confirm(moment: number): void {
    this.confirmedAt = Math.max(this.confirmedAt, moment);
    this.options.changed?.();
    this.options.confirmed?.();
  }

  private whyNotReady(): string | undefined {
    const { missingPermission, lastError } = this.health;
    if (missingPermission) return missingPermission;
    if (!this.installed && this.isOutdated) return `${this.name}: no longer served`;
    if (this.missed) return `${this.name}: the watch misses changes; if this lasts, restart the API server`;
    const awaitsWatch = this.watch.state === 'untried' && this.installed && !this.isCacheWrong;
    if (this.syncState() !== 'unknown' && !awaitsWatch) return undefined;
    const state = awaitsWatch || this.confirmedAt === -Infinity ? 'not synced' : 'stale';
    return `${this.name}: ${state}${lastError === undefined ? '' : ` (${lastError})`}`;
  }
}
