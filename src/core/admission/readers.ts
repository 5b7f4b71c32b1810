import type { ApiReader } from '../../kube/client/api-reader.js';
import { qualifiedResource, type ApiResource, type KubeObject } from '../../kube/objects.js';
import { SUBJECT_ACCESS_REVIEWS } from '../../kube/reviews.js';
import { messageOf } from '../../util/errors.js';
import { LookupError, type AdmissionWebhook } from './rules.js';

/** Makes the look-ups for one request. */
export type ApiReaderSource = () => ApiReader;

/** Lets through only the look-ups that the webhook declares, and turns every failure into a LookupError. */
export function declaredOnly(apiReader: ApiReader, { reads }: AdmissionWebhook): ApiReader {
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
    get: (resource, name) => attempt('get', resource, () => apiReader.get(resource, name)),
    isAllowed: (user, attributes) =>
      attempt('create', SUBJECT_ACCESS_REVIEWS, () => apiReader.isAllowed(user, attributes)),
  };
}

/** For one request: rules that ask for the same object cost one call, and all judge the same state of it. */
export function remembering(apiReader: ApiReader): ApiReader {
  const objects = new Map<string, Promise<KubeObject | undefined>>();
  return {
    get(resource, name) {
      const key = JSON.stringify([resource, name.namespace, name.name]);
      const object = objects.get(key) ?? apiReader.get(resource, name);
      objects.set(key, object);
      return object;
    },
    isAllowed: (user, attributes) => apiReader.isAllowed(user, attributes),
  };
}
