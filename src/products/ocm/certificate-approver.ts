import { ListCache } from '../../certificates/approver/list-cache.js';
import {
  isRenewal,
  type ApprovalPolicy,
  type ApprovalRule,
  type CertificateShape,
} from '../../certificates/approver/policy.js';
import { CLIENT_USAGE_SETS } from '../../certificates/signing-requests.js';
import type { UserInfo } from '../../kube/reviews.js';
import type { Configurable } from '../../profile/options.js';
import { valueAt } from '../../util/json.js';
import { nameProblem, REJOIN_ADVICE, REJOIN_OPTION, words } from '../certificate-parts.js';
import { signOfJoining } from './certificate-joined.js';
import {
  ADDON_NAME_LABEL,
  addOnDnsName,
  addOnGroups,
  AGENTS_GROUP,
  CLUSTER_NAME_LABEL,
  clusterGroup,
  clusterNameProblem,
  parseAddOnUser,
  parseAgentUser,
  SUBJECT_PREFIX,
} from './names.js';
import { CLUSTER_REGISTRATIONS, MANAGED_CLUSTER_ADDONS, MANAGED_CLUSTERS } from './resources.js';

const renewal: ApprovalRule = {
  name: 'renewal',
  text: 'the agent renews its own certificate, and a SubjectAccessReview allows it',
  appliesTo: isRenewal,
  permission: {
    verb: 'renew',
    group: CLUSTER_REGISTRATIONS.group,
    resource: CLUSTER_REGISTRATIONS.plural,
    subresource: 'clientcertificates',
  },
};

function bootstrap(isListed: (requester: UserInfo) => boolean, mayRejoin: boolean): ApprovalRule {
  const listCache = new ListCache();
  return {
    name: 'bootstrap',
    text: 'the requester is a listed bootstrap user, or in a listed bootstrap group',
    appliesTo: ({ requester }) => !requester.user.startsWith(SUBJECT_PREFIX) && isListed(requester),
    async refusalReason({ agent }, hub) {
      const sign = mayRejoin ? undefined : await signOfJoining(agent, hub, listCache);
      return sign && `the ManagedCluster ${agent} ${sign}: ${REJOIN_ADVICE}`;
    },
  };
}

function agentShape(approvalRules: readonly ApprovalRule[]): CertificateShape {
  return {
    name: 'agent',
    claimOf(commonName) {
      const cluster = parseAgentUser(commonName)?.cluster;
      if (cluster === undefined) return undefined;
      return {
        agent: cluster,
        problem: nameProblem('cluster', cluster, clusterNameProblem(cluster)),
        organizations: [clusterGroup(cluster)],
        optionalOrganizations: [AGENTS_GROUP],
        labels: { [CLUSTER_NAME_LABEL]: cluster, [ADDON_NAME_LABEL]: undefined },
      };
    },
    usages: CLIENT_USAGE_SETS,
    approvalRules,
    whoMayAsk:
      'an agent may ask only for its own name, and anybody else must be in the option bootstrap-users or bootstrap-groups',
  };
}

// The add-on's status names a subject too, but the agent writes that itself.
const installed: ApprovalRule = {
  name: 'installed',
  text: "the requester is the agent of the add-on's cluster, which is accepted and has the add-on",
  appliesTo: ({ requester, agent }) =>
    parseAgentUser(requester.user)?.cluster === agent && requester.groups.includes(clusterGroup(agent)),
  async refusalReason({ agent, commonName }, hub) {
    if (valueAt(await hub.get(MANAGED_CLUSTERS, { name: agent }), 'spec', 'hubAcceptsClient') !== true) {
      return `the ManagedCluster ${agent} does not exist or is not accepted`;
    }
    const name = parseAddOnUser(commonName)?.addOn ?? '';
    const addOn = await hub.get(MANAGED_CLUSTER_ADDONS, { namespace: agent, name });
    return addOn ? undefined : `the ManagedClusterAddOn ${agent}/${name} does not exist`;
  },
};

function addOnShape(approved: readonly string[]): CertificateShape {
  return {
    name: 'addon',
    claimOf(commonName) {
      const user = parseAddOnUser(commonName);
      if (!user) return undefined;
      const { cluster, addOn } = user;
      const [onCluster, fleetWide] = addOnGroups(cluster, addOn);
      const isApproved = approved.includes(addOn) || approved.includes('*');
      return {
        agent: cluster,
        problem: nameProblem('add-on', addOn, isApproved ? undefined : 'is not in the option addons'),
        organizations: [onCluster],
        optionalOrganizations: [fleetWide, 'system:authenticated'],
        dnsNames: [addOnDnsName(addOn)],
        labels: { [CLUSTER_NAME_LABEL]: cluster, [ADDON_NAME_LABEL]: addOn },
      };
    },
    usages: CLIENT_USAGE_SETS,
    approvalRules: [installed],
    whoMayAsk: "only the agent of an add-on's own cluster may ask for its certificate",
  };
}

export const ocmApprover: Configurable<ApprovalPolicy> = {
  options: {
    'bootstrap-users': { text: 'users who get a first certificate, separated by spaces', default: '' },
    'bootstrap-groups': { text: 'groups whose members do', default: '' },
    rejoin: REJOIN_OPTION,
    addons: { text: 'add-ons whose certificates are approved, separated by spaces; * is all', default: '' },
  },
  build(option) {
    const users = words(option('bootstrap-users'));
    const groups = words(option('bootstrap-groups'));
    const addOns = words(option('addons'));
    const isListed = (requester: UserInfo): boolean =>
      users.includes(requester.user) || groups.some((group) => requester.groups.includes(group));
    return {
      reason: 'AutoApprovedByHubCSRApprovingController',
      shapes: [agentShape([renewal, bootstrap(isListed, option('rejoin') === 'allow')]), addOnShape(addOns)],
      // These do not depend on the options, so that the RBAC in manifests/ suffices for all of them.
      reads: [MANAGED_CLUSTERS, MANAGED_CLUSTER_ADDONS].map((resource) => ({ resource, verb: 'get' })),
    };
  },
};
