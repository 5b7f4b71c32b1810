import type { AgentSettings, CertificateIdentity } from '../../certificates/agent/identity.js';
import { CLIENT_SIGNER } from '../../certificates/signing-requests.js';
import type { CertificateProfile } from '../../profile/plugin.js';
import { REJOIN_OPTION, requestLabels, SHORTEST_LIFETIME_SECONDS } from '../certificate-parts.js';
import { gardenletApproval, RENEWAL_OPTION, seedNameProblem, type Bootstrapping } from './certificate-approver.js';
import { SEED_USER_PREFIX, SEEDS_GROUP } from './names.js';
import { SEEDS } from './resources.js';

function gardenletIdentity({ cluster: seed }: AgentSettings): CertificateIdentity {
  const problem = seedNameProblem(seed);
  if (problem) throw new Error(problem);
  return {
    kind: 'certificate',
    subject: { commonName: SEED_USER_PREFIX + seed, organizations: [SEEDS_GROUP] },
    dnsNames: [],
    signer: CLIENT_SIGNER,
    namePrefix: 'seed-csr-',
    labels: requestLabels(seed),
    hasKubeconfig: true,
    embeddedIn: ['kubeconfig'],
    isSponsored: false,
    data: { 'cluster-name': seed },
    shortestLifetimeSeconds: SHORTEST_LIFETIME_SECONDS,
    // Once this time has passed, the hub lets the seed be bootstrapped again.
    status: { resource: SEEDS, name: { name: seed }, expiryField: 'clientCertificateExpirationTimestamp' },
  };
}

export function gardenletCertificates(bootstrapping: Bootstrapping): CertificateProfile {
  return {
    approver: {
      options: { rejoin: REJOIN_OPTION, 'renew-kubeconfig': RENEWAL_OPTION },
      build: (option) => gardenletApproval(bootstrapping, option),
    },
    agent: { options: {}, build: () => gardenletIdentity },
  };
}
