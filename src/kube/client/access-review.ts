import { valueAt } from '../../util/json.js';
import { SUBJECT_ACCESS_REVIEWS, type ResourceAttributes, type UserInfo } from '../reviews.js';
import type { KubeClient } from './client.js';
import type { CallOptions } from './transport.js';

/** Asks the API server's whole chain of authorizers. */
export async function isAllowed(
  client: KubeClient,
  { user, groups, uid, extra }: UserInfo,
  attributes: Partial<ResourceAttributes>,
  options?: CallOptions,
): Promise<boolean> {
  const spec = { user, groups, uid, extra, resourceAttributes: attributes };
  const review = await client.create(SUBJECT_ACCESS_REVIEWS, {}, { spec }, options);
  return valueAt(review, 'status', 'allowed') === true;
}
