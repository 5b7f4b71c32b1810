import type { AdmissionRule, Case, Judgement } from '../../../admission/rules.js';
import { valueAt, type ObjectName } from '../../../kube/objects.js';
import { NAMESPACES, SECRETS } from '../../../kube/resources.js';
import { SHOOTS } from '../resources.js';
import { forbidden, invalid, lookUp, need, scheduledHere } from './judging.js';

// The Secrets that hold a Shoot's public signing keys.

export const ISSUER_NAMESPACE = 'gardener-system-shoot-issuer';

const NAME_LABEL = 'shoot.gardener.cloud/name';
const NAMESPACE_LABEL = 'shoot.gardener.cloud/namespace';
const PUBLIC_LABEL = 'discovery.gardener.cloud/public';

export function issuerOfOwnShoot(subject: Case): Judgement | Promise<Judgement> {
  const label = (key: string): unknown => valueAt(subject.request.object, 'metadata', 'labels', key);
  const missing = [NAME_LABEL, NAMESPACE_LABEL, PUBLIC_LABEL].find((key) => label(key) === undefined);
  if (missing) return invalid(`label "${missing}" is missing`);
  if (label(PUBLIC_LABEL) !== 'serviceaccount')
    return invalid(`label "${PUBLIC_LABEL}" value must be set to "serviceaccount"`);
  return scheduledHere(subject, SHOOTS, labelledShoot(subject), 403);
}

export const issuerName: AdmissionRule = {
  id: 'issuer-name',
  text: `A Secret in ${ISSUER_NAMESPACE} must be named <project>--<UID> after the Shoot in its labels.`,
  resource: SECRETS,
  operations: ['CREATE', 'UPDATE'],
  async judge(subject) {
    if (subject.request.namespace !== ISSUER_NAMESPACE) return undefined;
    const shoot = await need(subject, SHOOTS, labelledShoot(subject), 403);
    const namespace = await lookUp(subject, NAMESPACES, { name: shoot.namespace });
    const project = namespace?.text('metadata.labels[project.gardener.cloud/name]');
    const fits = project && subject.request.name === `${project}--${shoot.text('metadata.uid') ?? ''}`;
    return fits ? undefined : forbidden('the name must be <project>--<UID> of the labelled Shoot');
  },
};

function labelledShoot({ object }: Case): ObjectName {
  const label = (key: string): string => object.text(`metadata.labels[${key}]`) ?? '';
  return { namespace: label(NAMESPACE_LABEL), name: label(NAME_LABEL) };
}
