import type { AdmissionResult, AdmissionRule, ReviewContext } from '../../../core/admission/rules.js';
import { CLUSTER_ROLE_BINDINGS, SECRETS, SERVICE_ACCOUNTS } from '../../../kube/resources.js';
import { accountDeployer, accountRule, bindingRule, type Deployer } from '../admission/bootstrap.js';
import { forbidden, invalid, requireObject } from '../admission/judging.js';
import type { SecretScheme } from '../admission/secrets.js';
import { claimOf, dataOf, tokenCheck } from '../admission/tokens.js';
import {
  BOOTSTRAP_ACCOUNT_PREFIX,
  bootstrapBindingName,
  isBootstrapToken,
  parseBootstrapBinding,
  TOKEN_SECRET_PREFIX,
} from '../names.js';
import { MANAGED_SEEDS } from '../resources.js';
import { under } from './rules.js';

// Gardener checks bootstrap objects only on create. These rules cover updates too, so each runs Gardener's check first.
const STRICTLY: Pick<AdmissionRule, 'id' | 'operations'> = { id: 'strict-bootstrap', operations: ['CREATE', 'UPDATE'] };

export function looseBootstrapObject(scheme: SecretScheme): AdmissionRule[] {
  return under('loose-bootstrap-object', strictToken(scheme), strictAccount, strictBinding);
}

function strictToken({ tokenPurposeOf, tokenSecretName }: SecretScheme): AdmissionRule {
  const ordinary = tokenCheck(tokenPurposeOf);
  return {
    ...STRICTLY,
    text: 'A bootstrap token must have the derived name, the token-id of that name and an expiration, and its ManagedSeed must bootstrap by token.',
    resource: SECRETS,
    async judge(review) {
      const { request, object } = review;
      if (!isBootstrapToken(request)) return undefined;
      const refusal = await ordinary(review);
      const claim = claimOf(object, tokenPurposeOf);
      if (refusal || !claim) return refusal;

      const name = tokenSecretName(claim.deployer.namespace, claim.deployer.name);
      if (request.name !== name) return forbidden(`the token must be named ${name}`);
      if (TOKEN_SECRET_PREFIX + dataOf(object, 'token-id') !== name) return invalid('"token-id" must match the name');
      if (Number.isNaN(Date.parse(dataOf(object, 'expiration')))) return invalid('"expiration" must be set to a time');
      return claim.purpose.hasBootstrapMode ? inMode(review, claim.deployer, 'BootstrapToken') : undefined;
    },
  };
}

const strictAccount: AdmissionRule = {
  ...STRICTLY,
  text: 'The ManagedSeed of a bootstrap ServiceAccount must bootstrap by ServiceAccount.',
  resource: SERVICE_ACCOUNTS,
  async judge(review) {
    const deployer = accountDeployer(review);
    return deployer && ((await accountRule.judge(review)) ?? inMode(review, deployer, 'ServiceAccount'));
  },
};

const strictBinding: AdmissionRule = {
  ...STRICTLY,
  text: 'A bootstrap binding must have the derived name and the bootstrap ServiceAccount as its only subject, and its ManagedSeed must bootstrap by ServiceAccount.',
  resource: CLUSTER_ROLE_BINDINGS,
  async judge(review) {
    const deployer = parseBootstrapBinding(review.request.name);
    if (!deployer) return undefined;
    return (
      (await bindingRule.judge(review)) ??
      bindingRefusal(review, deployer) ??
      inMode(review, deployer, 'ServiceAccount')
    );
  },
};

function bindingRefusal({ request, object }: ReviewContext, { namespace, name }: Deployer): AdmissionResult {
  const bindingName = bootstrapBindingName(namespace, name);
  if (request.name !== bindingName) return forbidden(`the binding must be named ${bindingName}`);
  const account = { kind: SERVICE_ACCOUNTS.kind, namespace, name: BOOTSTRAP_ACCOUNT_PREFIX + name };
  const [only, ...others] = object.records('subjects[]');
  if (others.length === 0 && Object.entries(account).every(([key, value]) => only?.text(key) === value))
    return undefined;
  return forbidden(`the only subject must be the ServiceAccount ${namespace}/${account.name}`);
}

async function inMode(review: ReviewContext, deployer: Deployer, mode: string): Promise<AdmissionResult> {
  const managedSeed = await requireObject(review, MANAGED_SEEDS, deployer, 403);
  if (managedSeed.text('spec.gardenlet.bootstrap') === mode) return undefined;
  return forbidden(`managed seed ${deployer.namespace}/${deployer.name} does not bootstrap by ${mode}`);
}
