import type { Condition, Grant } from '../../policy/profile.js';
import {
  BOOTSTRAP_ACCOUNT_PREFIX,
  BOOTSTRAPPER_ROLE,
  GARDEN_NAMESPACE,
  parseBootstrapBinding,
  seedNamespace,
  TOKEN_NAMESPACE,
  type TokenSecretName,
} from './names.js';
import { READ } from './rule-builder.js';

/** A grant by name alone. Gardener tries these first, whatever the subresource. */
export function specialCase(id: string, verbs: Grant['verbs'], when: Condition): Grant {
  return { id, verbs, subresources: 'any', when };
}

export const inSeedNamespace: Condition = {
  text: `in the namespace ${seedNamespace('<agent>')}`,
  holds: (asked, agent) => asked.namespace === seedNamespace(agent.name),
};

export const readInSeedNamespace = specialCase('seed-namespace', READ, inSeedNamespace);

export const deleteOwnBootstrapBinding = specialCase('own-bootstrap-binding', ['delete'], {
  text: `named ${BOOTSTRAPPER_ROLE}:${GARDEN_NAMESPACE}:${BOOTSTRAP_ACCOUNT_PREFIX}<agent>`,
  holds(asked, agent) {
    const managedSeed = parseBootstrapBinding(asked.name);
    return managedSeed?.namespace === GARDEN_NAMESPACE && managedSeed.name === agent.name;
  },
});

export const deleteOwnBootstrapAccount = specialCase('own-bootstrap-account', ['delete'], {
  text: `named ${GARDEN_NAMESPACE}/${BOOTSTRAP_ACCOUNT_PREFIX}<agent>`,
  holds: (asked, agent) => asked.namespace === GARDEN_NAMESPACE && asked.name === BOOTSTRAP_ACCOUNT_PREFIX + agent.name,
});

export function deleteOwnBootstrapToken(tokenSecretName: TokenSecretName): Grant {
  return specialCase('own-bootstrap-token', ['delete'], {
    text: `the bootstrap token derived from ${GARDEN_NAMESPACE}/<agent>`,
    holds: (asked, agent) =>
      asked.namespace === TOKEN_NAMESPACE && asked.name === tokenSecretName(GARDEN_NAMESPACE, agent.name),
  });
}
