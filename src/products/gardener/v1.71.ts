import { SECRETS } from '../../kube/resources.js';
import type { Plugin } from '../../profile/plugin.js';
import { accountRule, bindingRule, mayBootstrapManagedSeed } from './admission/bootstrap.js';
import { commonRules, leaseRule, signingRequestRule } from './admission/rules.js';
import { secretRule, type SecretScheme } from './admission/secrets.js';
import { foreignBucket } from './hardening/backups.js';
import { looseBootstrapObject } from './hardening/bootstrap-objects.js';
import { gardenerReferences, lastingReferences } from './hardening/references.js';
import { finalizersOnly, ownSeedStatus, smallHoles, under } from './hardening/rules.js';
import { tokenSecretNameFrom, type TokenSecretName } from './names.js';
import { gardenerPlugin, seedRestriction } from './plugin.js';
import { refusals171 } from './refusals.js';
import { MANAGED_SEEDS } from './resources.js';
import { noHostOrMailNames, seedCommonName, seedOrganization, seedUsages } from './seed-request.js';

// Gardener 1.71 really hashes the name twice, once before the namespace and once after it.
export const tokenSecretName: TokenSecretName = (namespace, name) =>
  tokenSecretNameFrom(namespace === '' ? name : `${name}${namespace}--${name}`);

const requestShape = [seedOrganization, noHostOrMailNames, seedUsages, seedCommonName];

const secrets: SecretScheme = {
  projectSuffixes: ['.kubeconfig', '.ca-cluster', '.ssh-keypair', '.ssh-keypair.old', '.monitoring'],
  namespaceChecks: new Map(),
  tokenSecretName,
  tokenPurposeOf: () => ({ marker: 'managed seed', hasBootstrapMode: true, mayBootstrap: mayBootstrapManagedSeed }),
};

export const gardener171: Plugin = {
  ...gardenerPlugin({ tokenSecretName, requestShape, deployers: [MANAGED_SEEDS] }),
  refusalRules: refusals171,
  references: (profile, option) => gardenerReferences(profile, option, [MANAGED_SEEDS]),
  admission: (profile, option) => [
    seedRestriction([
      ...commonRules,
      ...[signingRequestRule(requestShape), bindingRule, leaseRule, secretRule(secrets, profile), accountRule],
      ...lastingReferences(option),
      ...foreignBucket,
      ...under('foreign-seed', ownSeedStatus),
      ...looseBootstrapObject(secrets),
      ...finalizersOnly(SECRETS),
      ...smallHoles(secrets, profile, option),
    ]),
  ],
};
