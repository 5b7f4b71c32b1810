import { nameSelectorOf } from '../client/api-reader.js';
import type { KubeClient, ListOptions } from '../client/client.js';
import { ApiError, hasStatus } from '../client/errors.js';
import type { WatchEvent } from '../client/watch-events.js';
import type { ApiResource, KubeObject, ObjectName } from '../objects.js';
import { isSameRevision, keyOf, revisionOf, type Differences, type List, type Revision } from './store.js';
import { isBefore } from './versions.js';

// Whether this object exists makes no difference. Only a valid name spares the API server a scan of the whole kind.
const PROBED = 'seedgate-probe';
const FUTURE_VERSION = /too large resource version|future revision/i;

/** Changes that a list showed and the watch did not. They were made after the version `since`. */
export interface MissedChanges {
  readonly differences: Differences;
  readonly since: string | undefined;
}

/**
 * The ways to read one kind. On most hubs even a consistent list comes from the API server's watch cache. A list of
 * one name at an exact version always goes to etcd, and unlike a get it needs no permission beyond `list`.
 */
export class KindReader {
  constructor(
    private readonly client: KubeClient,
    private readonly resource: ApiResource,
    private readonly options: ListOptions,
  ) {}

  /** Fails if it came from a watch cache that has outlived a restore of etcd. */
  list(options: ListOptions = {}): List {
    return async (visit) => {
      const version = await this.client.visit(this.resource, { ...this.options, ...options }, visit);
      if (await this.etcdHasReached(version)) return version;
      throw new Error("the API server's watch cache is ahead of etcd; restart the API server");
    };
  }

  /** How far the watch cache has come. */
  async cachedVersion(): Promise<string> {
    const query = { fieldSelector: nameSelectorOf(PROBED), resourceVersion: '0' };
    return (await this.client.page(this.resource, { ...this.options, query })).resourceVersion;
  }

  /** False once etcd has been restored to before this version. Throws if the API server cannot reach etcd. */
  async etcdHasReached(version: string): Promise<boolean> {
    try {
      await this.fromEtcd({ namespace: this.options.namespace ?? 'default', name: PROBED }, version);
      return true;
    } catch (error) {
      if (error instanceof ApiError && FUTURE_VERSION.test(error.message)) return false;
      // Compacted, and so long past.
      if (error instanceof ApiError && error.status === 410) return true;
      throw error;
    }
  }

  /**
   * For when the watch cache cannot be believed: reads from etcd, one by one, each object that the cache lists or that
   * is `known`. One that only etcd has stays unseen. `differs` is called for each object that the cache has wrong.
   */
  listPastCache(cached: string, known: Iterable<KubeObject>, differs: () => void): List {
    return async (visit) => {
      const names = new Map<string, ObjectName & { listedAs?: Revision }>();
      const note = (object: KubeObject, listedAs?: Revision): unknown =>
        names.set(keyOf(object), { namespace: object.metadata.namespace, name: object.metadata.name, listedAs });
      for (const object of known) note(object);
      const listedAt = await this.client.visit(this.resource, { ...this.options, metadataOnly: true }, (object) =>
        note(object, revisionOf(object)),
      );
      // This API server still lists from etcd.
      if (isBefore(listedAt, cached)) return this.list()(visit);
      const version = await this.latestStored(listedAt);
      for (const name of names.values()) {
        const stored = await this.fromEtcd(name, version);
        if (!isSameRevision(stored && revisionOf(stored), name.listedAs)) differs();
        if (stored) visit(stored);
      }
      return version;
    };
  }

  /** Whether a new watch delivers all of these changes in so many seconds. */
  async replays({ since, differences }: MissedChanges, seconds: number): Promise<boolean> {
    const awaited = new Map(differences);
    const allCame = new AbortController();
    const event = (change: WatchEvent): void => {
      if (change.type === 'BOOKMARK') return;
      const key = keyOf(change.object);
      const missed = awaited.get(key);
      if (isBefore(change.resourceVersion, missed?.version) || (missed?.isGone && change.type !== 'DELETED')) return;
      awaited.delete(key);
      if (awaited.size === 0) allCame.abort();
    };
    const query = { resourceVersion: since, timeoutSeconds: String(seconds) };
    const signal = AbortSignal.any([allCame.signal, ...(this.options.signal ? [this.options.signal] : [])]);
    const options = { ...this.options, metadataOnly: true, query, signal };
    try {
      await this.client.watch(this.resource, options, { opened: () => undefined, event });
    } catch (error) {
      // A watch cache that was built anew, as by a restart, has no history to replay.
      if (hasStatus(error, 410)) return this.cacheHolds(differences);
    }
    return awaited.size === 0;
  }

  private async cacheHolds(changes: Differences): Promise<boolean> {
    const cached = new Map<string, string | undefined>();
    const list = this.list({ metadataOnly: true, query: { resourceVersion: '0' } });
    await list((object) => cached.set(keyOf(object), revisionOf(object).version));
    return [...changes].every(([key, { version, isGone }]) => {
      if (!cached.has(key)) return isGone;
      return isGone ? isBefore(version, cached.get(key)) : !isBefore(cached.get(key), version);
    });
  }

  // No answer tells etcd's revision, so it is found by halving.
  private async latestStored(atMost: string): Promise<string> {
    let [reached, unreached] = [1n, BigInt(atMost) + 1n];
    while (unreached - reached > 1n) {
      const middle = (reached + unreached) / 2n;
      if (await this.etcdHasReached(String(middle))) reached = middle;
      else unreached = middle;
    }
    return String(reached);
  }

  private async fromEtcd({ namespace, name }: ObjectName, version: string): Promise<KubeObject | undefined> {
    const query = { fieldSelector: nameSelectorOf(name), resourceVersion: version, resourceVersionMatch: 'Exact' };
    return (await this.client.page(this.resource, { ...this.options, namespace, query })).items[0];
  }
}
