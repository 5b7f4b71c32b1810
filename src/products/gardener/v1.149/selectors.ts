import { fieldRequirements, labelRequirements } from '../../../kube/selector-requirements.js';
import type { Condition } from '../../../policy/profile.js';

const SEED_LABEL_PREFIX = 'name.seed.gardener.cloud/';

/** Gardener also takes negative requirements such as `foo!=bar`, which select every seed's objects. */
export const bySeedLabel: Condition = {
  text: `with the label selector ${SEED_LABEL_PREFIX}<agent>=true`,
  holds: (asked, agent) =>
    labelRequirements(asked.labelSelector).some(
      ({ key, operator, values }) =>
        key === SEED_LABEL_PREFIX + agent.name &&
        (operator === 'Exists' || (operator === 'In' && values?.includes('true'))),
    ),
};

export function byField(field: string): Condition {
  return {
    text: `with the field selector ${field}=<agent>`,
    holds: (asked, agent) =>
      fieldRequirements(asked.fieldSelector).some(
        ({ key, operator, values }) => key === field && operator === 'In' && values?.[0] === agent.name,
      ),
  };
}
