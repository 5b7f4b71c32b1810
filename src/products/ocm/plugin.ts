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

const SELF_CHECKED_KINDS = ['CertificateSigningRequest', 'CoreEvent', 'Event', 'ManagedCluster', 'ManifestWork'];

export const ocm: Plugin = {
  reliesOn: {
    choice: ['self-check=grant', 'addon-subjects=custom'],
    grant: SELF_CHECKED_KINDS.map((kind) => `${kind}/self-check`),
  },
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
  // Refusals do not offer the grants that exist only for the operator's self-check. Core Events have no others.
  refusalRules: ({ resource }, option, usual) =>
    resource === CORE_EVENTS ? [wrongGroup(option('self-check'))] : usual((id) => id !== 'self-check'),
};
