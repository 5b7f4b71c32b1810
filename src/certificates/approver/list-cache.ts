import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { ListingApiReader } from '../../kube/client/api-reader.js';
import type { ApiResource, KubeObject } from '../../kube/objects.js';

export interface Search {
  readonly resources: readonly ApiResource[];
  readonly labelSelector?: string;
  /** Whether `matches` reads nothing but metadata. */
  readonly metadataOnly?: boolean;
  readonly matches: (object: KubeObject) => boolean;
  /** "No match" is trusted only from a list begun after this time, on the monotonic clock. */
  readonly since: number;
}

interface Listing {
  readonly begins: number;
  readonly objects: Promise<readonly KubeObject[]>;
}

const LIST_SPACING_MS = 1_000;
const LISTS_KEPT = 100;

/** Finds objects whose names are unknown. Requests share lists, so that more of them do not make more lists. */
export class ListCache {
  private readonly listings = new LRUCache<string, Listing>({ max: LISTS_KEPT });

  /** Tries the cached list first, and confirms a match on the hub. Lists again only if that finds nothing. */
  async find(hub: ListingApiReader, search: Search): Promise<KubeObject | undefined> {
    const { resources, matches, since } = search;
    for (const after of [-Infinity, since]) {
      for (const resource of resources) {
        for (const { metadata } of (await this.listed(hub, resource, search, after)).filter(matches)) {
          const current = await hub.listOne(resource, metadata);
          if (current && matches(current)) return current;
        }
      }
    }
    return undefined;
  }

  private listed(
    hub: ListingApiReader,
    resource: ApiResource,
    { labelSelector, metadataOnly }: Search,
    after: number,
  ): Listing['objects'] {
    const key = JSON.stringify([resource, labelSelector, metadataOnly]);
    const last = this.listings.get(key);
    if (last && last.begins >= after) return last.objects;
    const now = performance.now();
    const begins = last ? Math.max(now, last.begins + LIST_SPACING_MS) : now;
    const objects = sleep(begins - now).then(() => hub.list(resource, { query: { labelSelector }, metadataOnly }));
    this.listings.set(key, { begins, objects });
    objects.catch(() => this.listings.peek(key)?.objects === objects && this.listings.delete(key));
    return objects;
  }
}
