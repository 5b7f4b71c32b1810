import type { CertificateRequest } from '../../certificates/request.js';
import { CLIENT_SIGNER } from '../../certificates/signing-requests.js';
import {
  confiningWebhook,
  type AdmissionRule,
  type AdmissionWebhook,
  type ReviewContext,
} from '../../core/admission/rules.js';
import { clientCertificateRefusal, confineCertificateRequests } from '../confinement.js';
import {
  ADDON_NAME_LABEL,
  addOnDnsName,
  addOnGroups,
  AGENTS_GROUP,
  agentUser,
  CLUSTER_NAME_LABEL,
  clusterGroup,
  parseAddOnUser,
  parseAgentUser,
  SUBJECT_PREFIX,
} from './names.js';
import { MANAGED_CLUSTER_ADDONS } from './resources.js';

/** Names to which Kubernetes or the hub binds rights. */
const RESERVED_SUBJECT = /^(system|kubeadm|open-cluster-management):/;

function agentRefusal(request: CertificateRequest, review: ReviewContext, cluster: string): string | undefined {
  if (parseAgentUser(request.commonNames[0] ?? '')?.cluster !== cluster) {
    return `the common name must be ${agentUser(cluster, '<id>')}`;
  }
  const groups = new Set(request.organizations);
  groups.delete(AGENTS_GROUP);
  if (groups.size !== 1 || !groups.has(clusterGroup(cluster))) {
    return `the organizations must be ${clusterGroup(cluster)} and at most ${AGENTS_GROUP}`;
  }
  return clientCertificateRefusal(request, review);
}

/** The add-on's `status.registrations` names a subject too, but the agent can write that, so it is not trusted. */
function addOnRefusal(
  request: CertificateRequest,
  cluster: string,
  addOn: string,
  admitsCustom: boolean,
): string | undefined {
  const isCustom = (name: string): boolean => admitsCustom && !RESERVED_SUBJECT.test(name);
  const [commonName = ''] = request.commonNames;
  const user = parseAddOnUser(commonName);
  if ((user?.cluster !== cluster || user.addOn !== addOn) && !isCustom(commonName)) {
    return `the common name must be ${SUBJECT_PREFIX}cluster:${cluster}:addon:${addOn}:agent:<name>`;
  }
  const groups = [...addOnGroups(cluster, addOn), 'system:authenticated'];
  if (!request.organizations.every((group) => groups.includes(group) || isCustom(group))) {
    return `the organizations must be among ${groups.join(', ')}`;
  }
  const dnsName = addOnDnsName(addOn);
  const isOwnName = request.alternativeNames.every(({ type, value }) => type === 'dns' && value === dnsName);
  return isOwnName ? undefined : `the only subject alternative name may be ${dnsName}`;
}

function ownIdentity(addOnSubjects: string): AdmissionRule {
  return confineCertificateRequests(
    `Its label ${CLUSTER_NAME_LABEL} is <agent>. It asks for an agent of that cluster or, with the label ` +
      `${ADDON_NAME_LABEL}, for an add-on that exists there.`,
    async (request, review, { name: cluster }) => {
      const { object, apiReader } = review;
      // Agents count the requests that carry their label, and ten of them halt a cluster's renewal.
      if (object.text(`metadata.labels[${CLUSTER_NAME_LABEL}]`) !== cluster) {
        return `the label ${CLUSTER_NAME_LABEL} must be ${cluster}`;
      }
      const addOn = object.text(`metadata.labels[${ADDON_NAME_LABEL}]`);
      if (addOn === undefined) return agentRefusal(request, review, cluster);

      const signer = object.text('spec.signerName') ?? CLIENT_SIGNER;
      if (signer !== CLIENT_SIGNER && signer.startsWith('kubernetes.io/')) {
        return `of Kubernetes' own signers an add-on may use only ${CLIENT_SIGNER}`;
      }
      if (!(await apiReader.get(MANAGED_CLUSTER_ADDONS, { namespace: cluster, name: addOn }))) {
        return `there is no ManagedClusterAddOn ${cluster}/${addOn}`;
      }
      const refusalReason = addOnRefusal(
        request,
        cluster,
        addOn,
        signer !== CLIENT_SIGNER || addOnSubjects === 'custom',
      );
      const isLifted = refusalReason !== undefined && addOnRefusal(request, cluster, addOn, true) === undefined;
      return isLifted ? `${refusalReason}; --profile-option addon-subjects=custom would admit it` : refusalReason;
    },
  );
}

export function agentRestriction(addOnSubjects: string): AdmissionWebhook {
  return confiningWebhook([ownIdentity(addOnSubjects)], [{ resource: MANAGED_CLUSTER_ADDONS, verb: 'get' }]);
}
