import { randomBytes } from 'node:crypto';
import type { AgentIdentity, AgentSettings, CertificateIdentity } from '../../certificates/agent/identity.js';
import type { CertificateSubject } from '../../certificates/authority.js';
import { CLIENT_SIGNER } from '../../certificates/signing-requests.js';
import { isDnsLabel } from '../../kube/dns-label.js';
import type { Configurable } from '../../profile/options.js';
import { nameProblem, SHORTEST_LIFETIME_SECONDS, words } from '../certificate-parts.js';
import { AddOnStatus } from './certificate-addon.js';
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

const SHORTEST_CERTIFICATE_SECONDS = 3_600;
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
    shortestLifetimeSeconds: SHORTEST_CERTIFICATE_SECONDS,
    status: { resource: MANAGED_CLUSTERS, name: { name: cluster } },
  };
}

function addOnIdentity(status: AddOnStatus, option: Option): AgentIdentity {
  const { namespace: cluster, name: addOn } = status.address;
  const signer = option('signer');
  const isForHub = signer === CLIENT_SIGNER;
  const secret = isForHub ? `${addOn}-hub-kubeconfig` : `${addOn}-${signer.replaceAll('/', '-')}-client-cert`;
  const common = {
    defaultSecret: { namespace: ADDON_NAMESPACE, name: secret },
    hasKubeconfig: isForHub,
    isSponsored: true,
    data: { 'cluster-name': cluster },
    status: { resource: MANAGED_CLUSTER_ADDONS, name: status.address },
  };
  if (option('addon-auth') === 'token') {
    const token = {
      kind: 'token',
      account: status.account,
      shortestLifetimeSeconds: SHORTEST_LIFETIME_SECONDS,
    } as const;
    return { ...common, ...token, prepare: (hub) => status.tokenAccount(hub) };
  }

  const [onCluster] = addOnGroups(cluster, addOn);
  const userOf = (agent: string): string => agent && `${onCluster}:agent:${agent}`;
  const firstOf = (...lists: (readonly string[] | undefined)[]): readonly string[] =>
    lists.find((list) => list?.length) ?? [];
  // Options come first, then what is registered, then the usual names.
  const subjectOf = (registered: Partial<CertificateSubject>): CertificateSubject => ({
    commonName:
      [option('addon-user'), userOf(option('agent-name')), registered.commonName].find(Boolean) ?? userOf(addOn),
    organizations: firstOf(words(option('addon-groups')), registered.organizations, isForHub ? [onCluster] : []),
    organizationalUnits: firstOf(words(option('addon-units')), registered.organizationalUnits),
  });
  return {
    ...common,
    kind: 'certificate',
    subject: subjectOf({}),
    subjectOnHub: async (hub) => subjectOf(await status.subjectFor(hub, signer)),
    dnsNames: [addOnDnsName(addOn)],
    signer,
    namePrefix: `addon-${cluster}-${addOn}-`,
    labels: { [CLUSTER_NAME_LABEL]: cluster, [ADDON_NAME_LABEL]: addOn },
    shortestLifetimeSeconds: SHORTEST_CERTIFICATE_SECONDS,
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
    'addon-user': { text: "the add-on's common name, if not the registered one", default: '' },
    'addon-groups': { text: 'its organizations, separated by spaces, if not the registered ones', default: '' },
    'addon-units': { text: 'its organizational units, for a custom signer', default: '' },
  },
  build(option) {
    const madeUpName = randomBytes(3).toString('hex').slice(0, 5);
    let addOn: AddOnStatus | undefined;
    return ({ cluster, remembered }) => {
      const problem = nameProblem('cluster', cluster, clusterNameProblem(cluster)) ?? optionsProblem(option);
      if (problem) throw new Error(problem);
      if (option('addon')) {
        addOn ??= new AddOnStatus({ namespace: cluster, name: option('addon') });
        return addOnIdentity(addOn, option);
      }
      const agent = [option('agent-name'), remembered['agent-name']?.trim()].find(Boolean) ?? madeUpName;
      return clusterIdentity(cluster, agent, option('signer'));
    };
  },
};
