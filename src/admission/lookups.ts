import type { KubeClient } from '../kube/client.js';
import { messageOf } from '../kube/errors.js';
import { liveLookups, type Lookups } from '../kube/lookups.js';
import type { ManifestSet } from '../kube/manifest-set.js';
import { qualifiedResource, type ApiResource, type KubeObject } from '../kube/objects.js';
import { SUBJECT_ACCESS_REVIEWS } from '../kube/reviews.js';
import { LookupError, type AdmissionWebhook } from './rules.js';

/** Makes the look-ups for one request. */
export type LookupSource = () => Lookups;

// All look-ups of a request together, so that the answer still arrives within the webhook's 10 s.
const LOOKUP_BUDGET_MS = 7_000;

export function clusterLookups(client: KubeClient): LookupSource {
  return () => {
    const deadline = performance.now() + LOOKUP_BUDGET_MS;
    return liveLookups(client, () => ({ timeoutMs: Math.max(Math.round(deadline - performance.now()), 1) }));
  };
}

export function fileLookups(manifests: ManifestSet): LookupSource {
  const lookups: Lookups = {
    get: (resource, name) => Promise.resolve(manifests.get(resource, name)),
    isAllowed: () => Promise.reject(new Error('there is no API server to ask under --from-files')),
  };
  return () => lookups;
}

/** Lets through only the look-ups that the webhook declares, and turns every failure into a LookupError. */
export function declaredOnly(lookups: Lookups, { reads }: AdmissionWebhook): Lookups {
  async function attempt<T>(verb: string, { group, plural }: ApiResource, lookUp: () => Promise<T>): Promise<T> {
    try {
      const declared = reads.some(
        (read) => read.verb === verb && read.resource.group === group && read.resource.plural === plural,
      );
      if (!declared) throw new Error('the profile does not declare it');
      return await lookUp();
    } catch (cause) {
      throw new LookupError(`cannot ${verb} ${qualifiedResource(plural, group)}: ${messageOf(cause)}`, { cause });
    }
  }
  return {
    get: (resource, name) => attempt('get', resource, () => lookups.get(resource, name)),
    isAllowed: (user, attributes) =>
      attempt('create', SUBJECT_ACCESS_REVIEWS, () => lookups.isAllowed(user, attributes)),
  };
}

/** For one request: rules that ask for the same object cost one call, and all judge the same state of it. */
export function remembering(lookups: Lookups): Lookups {
  const objects = new Map<string, Promise<KubeObject | undefined>>();
  return {
    get(resource, name) {
      const key = JSON.stringify([resource, name.namespace, name.name]);
      const object = objects.get(key) ?? lookups.get(resource, name);
      objects.set(key, object);
      return object;
    },
    isAllowed: (user, attributes) => lookups.isAllowed(user, attributes),
  };
}
