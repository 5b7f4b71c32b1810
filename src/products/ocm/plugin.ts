import type { RefusalRule } from '../../core/authorizer/policy.js';
import { CORE_EVENTS, EVENTS } from '../../kube/resources.js';
import type { Plugin } from '../../profile/plugin.js';
import { agentRestriction } from './admission.js';
import { ocmAgent } from './certificate-agent.js';
import { ocmApprover } from './certificate-approver.js';
import { clusterValidation } from './cluster-validation.js';
import { limitsOn } from './limits.js';

function wrongGroup(selfCheck: string): RefusalRule {
  const advice =
    selfCheck === 'grant' ? '' : '; --profile-option self-check=grant adds core Events in its own namespace';
  return {
    id: 'wrong-group',
    applies: () => true,
    reason: () => `an agent may record only Events of ${EVENTS.group}${advice}`,
  };
}

export const ocm: Plugin = {
  certificates: { approver: ocmApprover, agent: ocmAgent },
  facts: {
    approver: {
      message: /^Auto approving Managed cluster agent certificate/,
      cure:
        "start the hub's registration controller with --enabled-registration-drivers= (an empty list); " +
        'under the cluster-manager operator, which undoes that, remove seedgate approve instead',
    },
    limitsOn,
  },
  admission: (_, option) => [agentRestriction(option('addon-subjects')), clusterValidation],
  // What only the operator's self-check asks about is not offered to an agent. That is all there is for core Events.
  refusalRules: ({ resource }, option, usual) =>
    resource === CORE_EVENTS ? [wrongGroup(option('self-check'))] : usual((id) => id !== 'self-check'),
};
