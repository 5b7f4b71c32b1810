import type { Judgement } from '../../../admission/rules.js';
import { CLUSTER_ROLE_BINDINGS, SECRETS, SERVICE_ACCOUNTS } from '../../../kube/resources.js';
import { accountDeployer, accountRule, bindingRule, type Deployer } from '../admission/bootstrap.js';
import { forbidden, invalid, need, type SeedCase, type SeedRule } from '../admission/judging.js';
import type { SecretScheme } from '../admission/secrets.js';
import { claimOf, dataOf, tokenCheck } from '../admission/tokens.js';
import { BOOTSTRAP_MODE } from '../bootstrap.js';
import {
  BOOTSTRAP_ACCOUNT_PREFIX,
  bootstrapBindingName,
  isBootstrapToken,
  parseBootstrapBinding,
  TOKEN_SECRET_PREFIX,
} from '../names.js';
import { MANAGED_SEEDS } from '../resources.js';
import type { Measure } from './measure.js';

// Each rule repeats the ordinary one, which Gardener does not apply to updates.
const STRICTLY: Pick<SeedRule, 'id' | 'operations'> = { id: 'strict-bootstrap', operations: ['CREATE', 'UPDATE'] };

export function looseBootstrapObject(scheme: SecretScheme): Measure {
  return {
    id: 'loose-bootstrap-object',
    text: 'An agent may not make a bootstrap token that has no expiry or has a name of its choosing, nor bind the bootstrapper role to anybody it likes.',
    admission: [strictToken(scheme), strictAccount, strictBinding],
  };
}

function strictToken({ tokenPurposeOf, tokenSecretName }: SecretScheme): SeedRule {
  const ordinary = tokenCheck(tokenPurposeOf);
  return {
    ...STRICTLY,
    text: 'A bootstrap token must have the derived name, the token-id of that name and an expiration, and its ManagedSeed must bootstrap by token.',
    resource: SECRETS,
    async check(subject) {
      const { request, object } = subject;
      if (!isBootstrapToken(request)) return undefined;
      const rejection = await ordinary(subject);
      const claim = claimOf(object, tokenPurposeOf);
      if (rejection || !claim) return rejection;

      const name = tokenSecretName(claim.deployer.namespace, claim.deployer.name);
      if (request.name !== name) return forbidden(`the token must be named ${name}`);
      if (TOKEN_SECRET_PREFIX + dataOf(object, 'token-id') !== name) return invalid('"token-id" must match the name');
      if (Number.isNaN(Date.parse(dataOf(object, 'expiration')))) return invalid('"expiration" must be set to a time');
      return claim.purpose.hasBootstrapMode ? inMode(subject, claim.deployer, 'BootstrapToken') : undefined;
    },
  };
}

const strictAccount: SeedRule = {
  ...STRICTLY,
  text: 'The ManagedSeed of a bootstrap ServiceAccount must bootstrap by ServiceAccount.',
  resource: SERVICE_ACCOUNTS,
  async check(subject) {
    const deployer = accountDeployer(subject);
    return deployer && ((await accountRule.check(subject)) ?? inMode(subject, deployer, 'ServiceAccount'));
  },
};

const strictBinding: SeedRule = {
  ...STRICTLY,
  text: 'A bootstrap binding must have the derived name and the bootstrap ServiceAccount as its only subject, and its ManagedSeed must bootstrap by ServiceAccount.',
  resource: CLUSTER_ROLE_BINDINGS,
  async check(subject) {
    const deployer = parseBootstrapBinding(subject.request.name);
    if (!deployer) return undefined;
    return (
      (await bindingRule.check(subject)) ??
      bindingFlaw(subject, deployer) ??
      inMode(subject, deployer, 'ServiceAccount')
    );
  },
};

function bindingFlaw({ request, object }: SeedCase, { namespace, name }: Deployer): Judgement {
  const bindingName = bootstrapBindingName(namespace, name);
  if (request.name !== bindingName) return forbidden(`the binding must be named ${bindingName}`);
  const account = { kind: SERVICE_ACCOUNTS.kind, namespace, name: BOOTSTRAP_ACCOUNT_PREFIX + name };
  const [only, ...others] = object.records('subjects[]');
  if (others.length === 0 && Object.entries(account).every(([key, value]) => only?.text(key) === value))
    return undefined;
  return forbidden(`the only subject must be the ServiceAccount ${namespace}/${account.name}`);
}

async function inMode(subject: SeedCase, deployer: Deployer, mode: string): Promise<Judgement> {
  const managedSeed = await need(subject, MANAGED_SEEDS, deployer, 403);
  if (managedSeed.text(BOOTSTRAP_MODE) === mode) return undefined;
  return forbidden(`managed seed ${deployer.namespace}/${deployer.name} does not bootstrap by ${mode}`);
}
