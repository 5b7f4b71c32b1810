import { randomBytes } from 'node:crypto';
import type { AgentIdentity, AgentSettings, CertificateIdentity } from '../../certificates/agent/identity.js';
import { CLIENT_SIGNER } from '../../certificates/signing-requests.js';
import { nameProblem, words } from '../certificate-parts.js';
import type { Configurable } from '../../profile/options.js';
import { isDnsLabel } from '../../kube/dns-label.js';
import { addOnToken } from './certificate-addon-token.js';
import {
  ADDON_NAME_LABEL,
  addOnDnsName,
  addOnGroups,
  AGENTS_GROUP,
  agentUser,
  CLUSTER_NAME_LABEL,
  clusterGroup,
  clusterNameProblem,
  parseAgentUser,
} from './names.js';
import { MANAGED_CLUSTER_ADDONS, MANAGED_CLUSTERS } from './resources.js';

type Option = (name: string) => string;

const SHORTEST_LIFETIME_SECONDS = 3_600;
const AGENT_NAMESPACE = 'open-cluster-management-agent';
const ADDON_NAMESPACE = 'open-cluster-management-agent-addon';
const ADDON_SUBJECT_OPTIONS = ['addon-user', 'addon-groups', 'addon-units'];

function clusterIdentity(cluster: string, agent: string, signer: string): CertificateIdentity {
  const commonName = agentUser(cluster, agent);
  if (!parseAgentUser(commonName)) throw new Error(`the agent name ${JSON.stringify(agent)} holds a colon`);
  return {
    kind: 'certificate',
    subject: { commonName, organizations: [clusterGroup(cluster), AGENTS_GROUP] },
    dnsNames: [],
    signer,
    namePrefix: `${cluster}-`,
    labels: { [CLUSTER_NAME_LABEL]: cluster },
    registration: { resource: MANAGED_CLUSTERS, name: cluster, spec: { hubAcceptsClient: false } },
    defaultSecret: { namespace: AGENT_NAMESPACE, name: 'hub-kubeconfig-secret' },
    hasKubeconfig: true,
    isSponsored: false,
    data: { 'cluster-name': cluster, 'agent-name': agent },
    shortestLifetimeSeconds: SHORTEST_LIFETIME_SECONDS,
    status: { resource: MANAGED_CLUSTERS, name: { name: cluster } },
  };
}

function addOnIdentity(cluster: string, addOn: string, option: Option): AgentIdentity {
  const signer = option('signer');
  const isForHub = signer === CLIENT_SIGNER;
  const secret = isForHub ? `${addOn}-hub-kubeconfig` : `${addOn}-${signer.replaceAll('/', '-')}-client-cert`;
  const common = {
    defaultSecret: { namespace: ADDON_NAMESPACE, name: secret },
    hasKubeconfig: isForHub,
    isSponsored: true,
    data: { 'cluster-name': cluster },
    status: { resource: MANAGED_CLUSTER_ADDONS, name: { namespace: cluster, name: addOn } },
  };
  if (option('addon-auth') === 'token') return { ...common, ...addOnToken(cluster, addOn) };

  const [onCluster] = addOnGroups(cluster, addOn);
  return {
    ...common,
    kind: 'certificate',
    subject: {
      commonName: option('addon-user') || `${onCluster}:agent:${option('agent-name') || addOn}`,
      organizations: words(option('addon-groups') || (isForHub ? onCluster : '')),
      organizationalUnits: words(option('addon-units')),
    },
    dnsNames: [addOnDnsName(addOn)],
    signer,
    namePrefix: `addon-${cluster}-${addOn}-`,
    labels: { [CLUSTER_NAME_LABEL]: cluster, [ADDON_NAME_LABEL]: addOn },
    shortestLifetimeSeconds: SHORTEST_LIFETIME_SECONDS,
  };
}

function optionsProblem(option: Option): string | undefined {
  const addOn = option('addon');
  const isToken = option('addon-auth') === 'token';
  const isCustom = option('signer') !== CLIENT_SIGNER;
  const subjectOption = ADDON_SUBJECT_OPTIONS.find(option);
  const needsAddOn = isToken ? 'addon-auth' : subjectOption;
  if (addOn === '') return needsAddOn && `profile option ${needsAddOn} needs addon`;
  if (isToken && (isCustom || subjectOption)) return `a token has no ${subjectOption ?? 'signer'}: drop that option`;
  if (option('addon-units') && !isCustom) return 'profile option addon-units needs a custom signer';
  return nameProblem(
    'add-on',
    addOn,
    addOn.split('.').every((part) => isDnsLabel(part)) ? undefined : 'is no DNS name',
  );
}

export const ocmAgent: Configurable<(settings: AgentSettings) => AgentIdentity> = {
  options: {
    'agent-name': {
      text: "the end of the common name; else the stored one, a random one, or the add-on's",
      default: '',
    },
    signer: { text: 'the signer to ask', default: CLIENT_SIGNER },
    addon: { text: "get this add-on's credentials instead of the cluster's", default: '' },
    'addon-auth': { text: 'what the add-on gets', default: 'csr', choices: ['csr', 'token'] },
    'addon-user': { text: "the add-on's common name, if not the usual one", default: '' },
    'addon-groups': { text: 'its organizations, separated by spaces, if not the usual one', default: '' },
    'addon-units': { text: 'its organizational units, for a custom signer', default: '' },
  },
  build(option) {
    const madeUpName = randomBytes(3).toString('hex').slice(0, 5);
    return ({ cluster, remembered }) => {
      const problem = nameProblem('cluster', cluster, clusterNameProblem(cluster)) ?? optionsProblem(option);
      if (problem) throw new Error(problem);
      if (option('addon')) return addOnIdentity(cluster, option('addon'), option);
      const agent = [option('agent-name'), remembered['agent-name']?.trim()].find(Boolean) ?? madeUpName;
      return clusterIdentity(cluster, agent, option('signer'));
    };
  },
};
