import type { ApiReaderSource } from '../core/admission/readers.js';
import { liveApiReader, type ApiReader } from '../kube/client/api-reader.js';
import type { KubeClient } from '../kube/client/client.js';
import type { ManifestSet } from '../kube/manifests/manifest-set.js';

// All look-ups of a request together, so that the answer still arrives within the webhook's 10 s.
const LOOKUP_BUDGET_MS = 7_000;

export function clusterApiReader(client: KubeClient): ApiReaderSource {
  return () => {
    const deadline = performance.now() + LOOKUP_BUDGET_MS;
    return liveApiReader(client, () => ({ timeoutMs: Math.max(Math.round(deadline - performance.now()), 1) }));
  };
}

export function fileApiReader(manifests: ManifestSet): ApiReaderSource {
  const apiReader: ApiReader = {
    get: (resource, name) => Promise.resolve(manifests.get(resource, name)),
    isAllowed: () => Promise.reject(new Error('there is no API server to ask under --from-files')),
  };
  return () => apiReader;
}
