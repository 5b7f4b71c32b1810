import { setMaxListeners } from 'node:events';
import { allInState, type SyncStates } from '../core/authorizer/staleness.js';
import { needsOnlyMetadata, type WatchedKind } from '../core/populator/edge-rules.js';
import type { KubeClient } from '../kube/client/client.js';
import { hasStatus, isUnserved } from '../kube/client/errors.js';
import { KindReader } from '../kube/informer/kind-reader.js';
import { Store, type StoreOptions } from '../kube/informer/store.js';
import { qualifiedResource } from '../kube/objects.js';
import { messageOf } from '../util/errors.js';
import type { Reporter } from './reporter.js';

/** Unlike an informer this needs no right to watch, and gives up at the first failure. */
export async function listOnce(
  client: KubeClient,
  kinds: readonly WatchedKind[],
  storeOptionsFor: (kind: WatchedKind) => StoreOptions,
  reporter: Reporter,
): Promise<SyncStates> {
  const failure = new AbortController();
  const unserved: WatchedKind[] = [];
  const forbidden: string[] = [];
  let read = 0;

  const list = async (kind: WatchedKind): Promise<void> => {
    const name = nameOf(kind);
    const store = new Store(storeOptionsFor(kind));
    const options = { metadataOnly: needsOnlyMetadata(kind), signal: failure.signal };
    try {
      await new KindReader(client, kind.resource, options).list()((object) => {
        store.update(object);
        reporter.progress(++read);
      });
    } catch (error) {
      if (isUnserved(error) && store.size === 0) unserved.push(kind);
      else if (hasStatus(error, 403)) forbidden.push(name);
      else failure.abort(new Error(`cannot list ${name}: ${messageOf(error)}`, { cause: error }));
    }
  };
  // The client listens to the signal once for each kind.
  setMaxListeners(0, failure.signal);
  await Promise.all(kinds.map(list));
  failure.signal.throwIfAborted();
  if (forbidden.length > 0) throw new Error(`missing permission to list ${forbidden.sort().join(', ')}`);
  if (unserved.length > 0)
    reporter.warn(
      {},
      `not served by this cluster, so answers leave them out: ${unserved.map(nameOf).sort().join(', ')}`,
    );
  return allInState(unserved, 'unserved');
}

function nameOf({ resource }: WatchedKind): string {
  return qualifiedResource(resource.plural, resource.group);
}
