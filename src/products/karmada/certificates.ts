import type { AgentSettings, CertificateIdentity } from '../../certificates/agent/identity.js';
import {
  isRenewal,
  requestSubresource,
  type ApprovalRequest,
  type ApprovalRule,
  type CertificateShape,
} from '../../certificates/approver/policy.js';
import { CLIENT_SIGNER, CLIENT_USAGE_SETS } from '../../certificates/signing-requests.js';
import type { CertificateProfile } from '../../profile/plugin.js';
import {
  nameProblem,
  REJOIN_ADVICE,
  REJOIN_OPTION,
  requestLabels,
  SHORTEST_LIFETIME_SECONDS,
} from '../certificate-parts.js';
import { AGENT_USER_PREFIX, AGENTS_GROUP, clusterNameProblem, clusterOfUser, RBAC_GENERATOR } from './names.js';
import { CLUSTERS } from './resources.js';

const SELF_PERMISSION = { ...requestSubresource('selfclusteragent'), version: '*' };
const BOOTSTRAP_PERMISSION = { ...requestSubresource('clusteragent'), version: '*' };
/**
 * karmadactl register needs this certificate, which has an admin's rights, for seconds. It cannot be revoked, so it
 * must be short-lived.
 */
const GENERATOR_LIFETIME = {
  seconds: 3_600,
  advice: 'apply manifests/policies/karmada-register.yaml, or pass --cert-expiration-seconds to karmadactl register',
};

const isFromOutside = ({ requester }: ApprovalRequest): boolean => clusterOfUser(requester.user) === undefined;

const self: ApprovalRule = {
  name: 'self',
  text: 'the agent renews its own certificate, and a SubjectAccessReview allows it',
  appliesTo: isRenewal,
  permission: SELF_PERMISSION,
  // All agents have this permission through their group, so the agent of a removed cluster still has it.
  async refusalReason({ agent }, hub) {
    return (await hub.get(CLUSTERS, { name: agent })) ? undefined : `the Cluster ${agent} does not exist`;
  },
};

function bootstrap(mayRejoin: boolean): ApprovalRule {
  return {
    name: 'bootstrap',
    text: 'a SubjectAccessReview allows the requester to bootstrap an agent',
    appliesTo: (application) => isFromOutside(application) || isRenewal(application),
    permission: BOOTSTRAP_PERMISSION,
    async refusalReason(application, hub) {
      const { agent } = application;
      if (mayRejoin || isRenewal(application) || !(await hub.get(CLUSTERS, { name: agent }))) return undefined;
      return `the Cluster ${agent} exists already: ${REJOIN_ADVICE}`;
    },
  };
}

function agentShape(mayRejoin: boolean): CertificateShape {
  return {
    name: 'agent',
    claimOf(commonName) {
      const agent = clusterOfUser(commonName);
      if (agent === undefined) return undefined;
      return {
        agent,
        problem: nameProblem('cluster', agent, clusterNameProblem(agent)),
        organizations: [AGENTS_GROUP],
      };
    },
    usages: CLIENT_USAGE_SETS,
    approvalRules: [self, bootstrap(mayRejoin)],
    whoMayAsk: 'an agent may ask only for its own name',
  };
}

function generatorShape(isApproved: boolean): CertificateShape {
  const problem = `${RBAC_GENERATOR} may do anything on the hub, and needs the option ${RBAC_GENERATOR}=approve`;
  const claim = { agent: RBAC_GENERATOR, problem: isApproved ? undefined : problem, organizations: [AGENTS_GROUP] };
  return {
    name: RBAC_GENERATOR,
    claimOf: (commonName) => (clusterOfUser(commonName) === RBAC_GENERATOR ? claim : undefined),
    usages: CLIENT_USAGE_SETS,
    longestLifetime: GENERATOR_LIFETIME,
    approvalRules: [
      {
        name: 'bootstrap',
        text: `the option ${RBAC_GENERATOR} is on, and a SubjectAccessReview allows the requester to bootstrap an agent`,
        appliesTo: isFromOutside,
        permission: BOOTSTRAP_PERMISSION,
      },
    ],
    whoMayAsk: `${RBAC_GENERATOR} is given to no agent, and is never renewed`,
  };
}

function agentIdentity({ cluster }: AgentSettings): CertificateIdentity {
  const problem = nameProblem('cluster', cluster, clusterNameProblem(cluster));
  if (problem) throw new Error(problem);
  return {
    kind: 'certificate',
    subject: { commonName: AGENT_USER_PREFIX + cluster, organizations: [AGENTS_GROUP] },
    dnsNames: [],
    signer: CLIENT_SIGNER,
    namePrefix: `${cluster}-`,
    labels: requestLabels(cluster),
    hasKubeconfig: true,
    // The agent reads the first key if karmadactl register deployed it, and the second if the Helm chart did.
    embeddedIn: ['karmada-kubeconfig', 'kubeconfig'],
    isSponsored: false,
    data: { 'cluster-name': cluster },
    shortestLifetimeSeconds: SHORTEST_LIFETIME_SECONDS,
  };
}

export const karmadaCertificates: CertificateProfile = {
  approver: {
    options: {
      rejoin: REJOIN_OPTION,
      [RBAC_GENERATOR]: {
        text: 'whether bootstrap credentials get the all-powerful user that karmadactl register asks for, for an hour at most',
        default: 'refuse',
        choices: ['refuse', 'approve'],
      },
    },
    build: (option) => ({
      reason: 'AutoApproved',
      shapes: [generatorShape(option(RBAC_GENERATOR) === 'approve'), agentShape(option('rejoin') === 'allow')],
      reads: [{ resource: CLUSTERS, verb: 'get' }],
    }),
  },
  agent: { options: {}, build: () => agentIdentity },
};
