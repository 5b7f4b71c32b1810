import type { Logger } from 'pino';
import { ALL_SYNCED, type SyncStates } from '../core/authorizer/staleness.js';
import { pathsKeptOf, type WatchedKind } from '../core/populator/edge-rules.js';
import type { KubeClient } from '../kube/client/client.js';
import { Informer, type InformerOptions, type InformerStatus } from '../kube/informer/informer.js';
import type { EventHandler } from '../kube/informer/store.js';
import type { ManifestSet } from '../kube/manifests/manifest-set.js';
import type { KubeObject } from '../kube/objects.js';

export type Intake = (kind: WatchedKind) => EventHandler;

/** What feeds a landscape, and how far it can be trusted right now. */
export interface ObjectSource {
  syncStates(): SyncStates;
  /** Whether there has been a moment at which no informer kept the server unready. */
  hasSynced(): boolean;
  /** Empty for files, which never go stale. */
  informers(): InformerStatus[];
  /** Keeps the landscape up to date until the signal aborts. */
  follow(signal: AbortSignal): Promise<void>;
}

export function fileSource(manifests: ManifestSet, kinds: readonly WatchedKind[], intake: Intake): ObjectSource {
  for (const kind of kinds) takeIn(manifests.list(kind.resource), intake(kind));
  return { syncStates: () => ALL_SYNCED, hasSynced: () => true, informers: () => [], follow: () => Promise.resolve() };
}

export function takeIn(objects: readonly KubeObject[], handlers: EventHandler): void {
  for (const object of objects) {
    const kept = handlers.trim(object);
    if (kept) handlers.put(kept);
  }
}

export function clusterSource(
  client: KubeClient,
  kinds: readonly WatchedKind[],
  intake: Intake,
  { maxStalenessMs, log }: { maxStalenessMs: number; log: Logger },
): ObjectSource {
  // Every decision asks, so the answer is kept until an informer changes or the next one goes stale.
  let [syncStates, validUntil] = [ALL_SYNCED, -Infinity];
  let hasSynced = false;
  const changed = (): void => {
    validUntil = -Infinity;
    hasSynced ||= informers.every((informer) => informer.status().notReady === undefined);
  };
  const informers: Informer[] = kinds.map(
    (kind) => new Informer({ ...intake(kind), ...readingOf(kind), client, maxStalenessMs, log, changed }),
  );
  return {
    syncStates() {
      const now = performance.now();
      if (now <= validUntil) return syncStates;
      const expiries = informers.map((informer) => informer.confirmedAt + maxStalenessMs);
      validUntil = Math.min(...expiries.filter((expiry) => expiry >= now));
      syncStates = new Map(
        informers.flatMap((informer) => {
          const syncState = informer.syncState();
          return syncState ? [[informer.status().kind, syncState]] : [];
        }),
      );
      return syncStates;
    },
    hasSynced: () => hasSynced,
    informers: () => informers.map((informer) => informer.status()),
    follow: async (signal) => {
      await Promise.all(informers.map((informer) => informer.run(signal)));
    },
  };
}

export function readingOf(kind: WatchedKind): Pick<InformerOptions, 'resource' | 'metadataOnly'> {
  return { resource: kind.resource, metadataOnly: pathsKeptOf(kind).every((path) => path.startsWith('metadata.')) };
}
