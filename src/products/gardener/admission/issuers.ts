import type { AdmissionResult, AdmissionRule, ReviewContext } from '../../../core/admission/rules.js';
import type { ObjectName } from '../../../kube/objects.js';
import { NAMESPACES, SECRETS } from '../../../kube/resources.js';
import { valueAt } from '../../../util/json.js';
import { SHOOTS } from '../resources.js';
import { forbidden, invalid, lookUp, requireObject, scheduledHere } from './judging.js';

// The Secrets that hold a Shoot's public signing keys.

export const ISSUER_NAMESPACE = 'gardener-system-shoot-issuer';

const NAME_LABEL = 'shoot.gardener.cloud/name';
const NAMESPACE_LABEL = 'shoot.gardener.cloud/namespace';
const PUBLIC_LABEL = 'discovery.gardener.cloud/public';

export function issuerOfOwnShoot(review: ReviewContext): AdmissionResult | Promise<AdmissionResult> {
  const label = (key: string): unknown => valueAt(review.request.object, 'metadata', 'labels', key);
  const missing = [NAME_LABEL, NAMESPACE_LABEL, PUBLIC_LABEL].find((key) => label(key) === undefined);
  if (missing) return invalid(`label "${missing}" is missing`);
  if (label(PUBLIC_LABEL) !== 'serviceaccount')
    return invalid(`label "${PUBLIC_LABEL}" value must be set to "serviceaccount"`);
  return scheduledHere(review, SHOOTS, labelledShoot(review), 403);
}

export const issuerName: AdmissionRule = {
  id: 'issuer-name',
  text: `A Secret in ${ISSUER_NAMESPACE} must be named <project>--<UID> after the Shoot in its labels.`,
  resource: SECRETS,
  operations: ['CREATE', 'UPDATE'],
  async judge(review) {
    if (review.request.namespace !== ISSUER_NAMESPACE) return undefined;
    const shoot = await requireObject(review, SHOOTS, labelledShoot(review), 403);
    const namespace = await lookUp(review, NAMESPACES, { name: shoot.namespace });
    const project = namespace?.text('metadata.labels[project.gardener.cloud/name]');
    const fits = project && review.request.name === `${project}--${shoot.text('metadata.uid') ?? ''}`;
    return fits ? undefined : forbidden('the name must be <project>--<UID> of the labelled Shoot');
  },
};

function labelledShoot({ object }: ReviewContext): ObjectName {
  const label = (key: string): string => object.text(`metadata.labels[${key}]`) ?? '';
  return { namespace: label(NAMESPACE_LABEL), name: label(NAME_LABEL) };
}
