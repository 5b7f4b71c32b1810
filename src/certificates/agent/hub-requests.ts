import { labelSelectorOf, type KubeClient } from '../../kube/client/client.js';
import { hasStatus } from '../../kube/client/errors.js';
import { apiVersionOf, kindsOf, type KubeObject } from '../../kube/objects.js';
import { CERTIFICATE_SIGNING_REQUESTS as REQUESTS } from '../../kube/resources.js';
import { textAt } from '../../util/json.js';
import { CLIENT_USAGES, progressOf, requesterOf } from '../signing-requests.js';
import { asksFor } from './certificate.js';
import type { CertificateIdentity } from './identity.js';
import type { Pending } from './stored.js';

const authentication = kindsOf('authentication.k8s.io', 'v1');
const SELF_SUBJECT_REVIEWS = authentication('SelfSubjectReview', 'selfsubjectreviews', 'cluster');

/** One identity's CertificateSigningRequests on the hub. */
export class HubRequests {
  constructor(
    private readonly client: KubeClient,
    private readonly identity: CertificateIdentity,
    private readonly expirationSeconds: number | undefined,
  ) {}

  /** Resolves to the uid of the object that has the request's name. It can be repeated after a crash. */
  async submit(pending: Pending): Promise<string> {
    const object = await this.client.create(REQUESTS, {}, this.bodyOf(pending)).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return this.client.get(REQUESTS, { name: pending.name });
    });
    return textAt(object, 'metadata', 'uid') ?? '';
  }

  /** Undefined if it has been deleted, even if another has taken its name. */
  async find(pending: Pending): Promise<KubeObject | undefined> {
    try {
      const object = await this.client.get(REQUESTS, { name: pending.name });
      const isOurs = object?.metadata.uid === pending.uid && textAt(object, 'spec', 'request') === pending.request;
      return isOurs ? object : undefined;
    } catch (error) {
      if (hasStatus(error, 403) && (await this.isNameFree(pending))) return undefined;
      throw error;
    }
  }

  /** The names of the caller's unfinished requests. If it may not list requests, those in `known` are read. */
  async unfinished(known: readonly string[]): Promise<string[]> {
    const labelSelector = labelSelectorOf(this.identity.labels);
    const get = (name: string): Promise<KubeObject | undefined> => unlessRefused(this.client.get(REQUESTS, { name }));
    const objects =
      (await unlessRefused(this.client.list(REQUESTS, { query: { labelSelector } }))) ??
      (await Promise.all(known.map(get)));
    const candidates = objects
      .filter((object) => object !== undefined)
      .filter((object) => ['pending', 'approved'].includes(progressOf(object).phase))
      .filter((object) => asksFor(textAt(object, 'spec', 'request') ?? '', this.identity.subject));
    if (candidates.length === 0) return [];
    // Anybody can copy labels and a subject, but not the requester.
    const review = await unlessRefused(this.client.create(SELF_SUBJECT_REVIEWS, {}, {}));
    const user = textAt(review, 'status', 'userInfo', 'username');
    return candidates
      .filter((object) => (user ? requesterOf(object).user === user : known.includes(object.metadata.name)))
      .map(({ metadata }) => metadata.name);
  }

  /** Creates the object by which the hub learns of a new cluster, unless it exists. */
  async register(): Promise<void> {
    if (!this.identity.registration) return;
    const { resource, name, spec } = this.identity.registration;
    if (await this.client.get(resource, { name })) return;
    const object = { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata: { name }, spec };
    await this.client.create(resource, {}, object);
  }

  // An agent may read only its existing requests, so a deleted one gives 403. A dry-run create tells them apart.
  private isNameFree(pending: Pending): Promise<boolean> {
    return this.client.create(REQUESTS, {}, this.bodyOf(pending), { query: { dryRun: 'All' } }).then(
      () => true,
      () => false,
    );
  }

  private bodyOf({ name, request, signer }: Pending): object {
    return {
      // The name is chosen here, so that it can be stored before the request exists.
      metadata: { name, generateName: this.identity.namePrefix, labels: this.identity.labels },
      spec: { request, signerName: signer, usages: CLIENT_USAGES, expirationSeconds: this.expirationSeconds },
    };
  }
}

async function unlessRefused<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (hasStatus(error, 403) || hasStatus(error, 404)) return undefined;
    throw error;
  }
}
