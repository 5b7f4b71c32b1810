import { accountRule, bindingRule, mayBootstrapManagedSeed } from '../admission/bootstrap.js';
import { commonRules, leaseRule, signingRequestRule } from '../admission/rules.js';
import { secretRule, type SecretScheme } from '../admission/secrets.js';
import type { SeedRestriction } from '../admission/webhook.js';
import { templateSecrets } from './edges.js';
import { PROJECT_SECRET_SUFFIXES, SEED_REQUEST_SHAPE, tokenSecretName } from './names.js';

export const secretScheme: SecretScheme = {
  projectSuffixes: PROJECT_SECRET_SUFFIXES,
  namespaceChecks: new Map(),
  tokenSecretName,
  tokenPurposeOf: () => ({ marker: 'managed seed', hasBootstrapMode: true, mayBootstrap: mayBootstrapManagedSeed }),
  templateSecrets,
};

export const restriction: SeedRestriction = {
  rules: [
    ...commonRules,
    signingRequestRule(SEED_REQUEST_SHAPE),
    bindingRule,
    leaseRule,
    secretRule(secretScheme),
    accountRule,
  ],
  gets: [],
  otherResource: () => undefined,
};
