import { qualifiedResource, type ApiResource, type KubeObject, type ObjectName } from '../objects.js';
import type { ResourceAttributes, UserInfo } from '../reviews.js';
import { isAllowed } from './access-review.js';
import type { KubeClient, ListOptions } from './client.js';
import { isUnserved } from './errors.js';
import type { CallOptions } from './transport.js';

/** The hub at this moment, past every cache. A kind that is not served is unknown, not empty: reading it rejects. */
export interface ApiReader {
  get(resource: ApiResource, name: ObjectName): Promise<KubeObject | undefined>;
  /** A SubjectAccessReview. */
  isAllowed(user: UserInfo, attributes: Partial<ResourceAttributes>): Promise<boolean>;
}

/** For the approver alone: in admission a small write would cost a whole list. */
export interface ListingApiReader extends ApiReader {
  list(resource: ApiResource, options: Pick<ListOptions, 'query' | 'metadataOnly'>): Promise<readonly KubeObject[]>;
  /** Costs as little as `get`, but needs the permission to list instead. */
  listOne(resource: ApiResource, name: ObjectName): Promise<KubeObject | undefined>;
}

export function liveApiReader(client: KubeClient, limits: () => CallOptions): ListingApiReader {
  const served = <T>({ plural, group }: ApiResource, read: Promise<T>): Promise<T> =>
    read.catch((cause: unknown) => {
      throw isUnserved(cause) ? new Error(`${qualifiedResource(plural, group)} is not served`, { cause }) : cause;
    });
  return {
    // Admission rules may pass a whole request as the name, and its subresource is no part of that.
    get: (resource, { namespace, name }) => served(resource, client.get(resource, { namespace, name }, limits())),
    isAllowed: (user, attributes) => isAllowed(client, user, attributes, limits()),
    list: (resource, options) => served(resource, client.list(resource, { ...options, ...limits() })),
    listOne: (resource, name) => served(resource, listOne(client, resource, name, limits())),
  };
}

export async function listOne(
  client: KubeClient,
  resource: ApiResource,
  { namespace, name }: ObjectName,
  limits?: CallOptions,
): Promise<KubeObject | undefined> {
  const { items } = await client.page(resource, {
    ...limits,
    namespace,
    query: { fieldSelector: nameSelectorOf(name) },
  });
  return items.find(({ metadata }) => metadata.name === name);
}

export function nameSelectorOf(name: string): string {
  return `metadata.name=${name.replaceAll(/[\\,=]/g, '\\$&')}`;
}
