import type { Logger } from 'pino';
import type { KubeClient } from '../kube/client.js';
import { Informer, type InformerOptions, type InformerStatus } from '../kube/informer.js';
import type { ManifestSet } from '../kube/manifest-set.js';
import type { MirrorHandlers } from '../kube/mirror.js';
import type { KubeObject } from '../kube/objects.js';
import { pathsKeptOf, type WatchedKind } from '../policy/relations.js';
import { NO_DOUBTS, type Doubts } from '../policy/reliance.js';

export type Intake = (kind: WatchedKind) => MirrorHandlers;

/** What feeds a landscape, and how far it can be trusted right now. */
export interface Source {
  doubts(): Doubts;
  /** Whether there has been a moment at which no informer kept the server unready. */
  hasSynced(): boolean;
  /** Empty for files, which never go stale. */
  informers(): InformerStatus[];
  /** Keeps the landscape up to date until the signal aborts. */
  follow(signal: AbortSignal): Promise<void>;
}

export function fileSource(manifests: ManifestSet, kinds: readonly WatchedKind[], intake: Intake): Source {
  for (const kind of kinds) takeIn(manifests.list(kind.resource), intake(kind));
  return { doubts: () => NO_DOUBTS, hasSynced: () => true, informers: () => [], follow: () => Promise.resolve() };
}

export function takeIn(objects: readonly KubeObject[], handlers: MirrorHandlers): void {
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
): Source {
  // Every decision asks, so the answer is kept until an informer changes or the next one goes stale.
  let [doubts, validUntil] = [NO_DOUBTS, -Infinity];
  let hasSynced = false;
  const changed = (): void => {
    validUntil = -Infinity;
    hasSynced ||= informers.every((informer) => informer.status().notReady === undefined);
  };
  const informers: Informer[] = kinds.map(
    (kind) => new Informer({ ...intake(kind), ...readingOf(kind), client, maxStalenessMs, log, changed }),
  );
  return {
    doubts() {
      const now = performance.now();
      if (now <= validUntil) return doubts;
      const expiries = informers.map((informer) => informer.confirmedAt + maxStalenessMs);
      validUntil = Math.min(...expiries.filter((expiry) => expiry >= now));
      doubts = new Map(
        informers.flatMap((informer) => {
          const doubt = informer.doubt();
          return doubt ? [[informer.status().kind, doubt]] : [];
        }),
      );
      return doubts;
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
