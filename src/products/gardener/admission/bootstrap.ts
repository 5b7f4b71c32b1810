import type { AdmissionResult, AdmissionRule, Refusal, ReviewContext } from '../../../core/admission/rules.js';
import type { Fields } from '../../../core/populator/fields.js';
import { CLUSTER_ROLE_BINDINGS, SERVICE_ACCOUNTS } from '../../../kube/resources.js';
import { needsRenewal } from '../bootstrap.js';
import {
  after,
  BOOTSTRAP_ACCOUNT_PREFIX,
  BOOTSTRAPPER_ROLE,
  GARDEN_NAMESPACE,
  parseBootstrapBinding,
} from '../names.js';
import { GARDENLETS, MANAGED_SEEDS, SEEDS, SHOOTS } from '../resources.js';
import { forbidden, notOwnSeed, lookUp, requireObject, scheduledHere } from './judging.js';

/** The name of a ManagedSeed or Gardenlet: an object that deploys a gardenlet. */
export interface Deployer {
  readonly namespace: string;
  readonly name: string;
}

const BOOTSTRAPPER_ROLE_REF = { apiGroup: CLUSTER_ROLE_BINDINGS.group, kind: 'ClusterRole', name: BOOTSTRAPPER_ROLE };

export function hostedHere(review: ReviewContext, managedSeed: Fields): Promise<AdmissionResult> {
  const shoot = { namespace: managedSeed.namespace, name: managedSeed.text('spec.shoot.name') ?? '' };
  return scheduledHere(review, SHOOTS, shoot, 500);
}

export async function mayBootstrapManagedSeed(review: ReviewContext, deployer: Deployer): Promise<AdmissionResult> {
  const managedSeed = await requireObject(review, MANAGED_SEEDS, deployer, 403);
  const elsewhere = await hostedHere(review, managedSeed);
  if (elsewhere) return elsewhere;
  const seed = await lookUp(review, SEEDS, { name: deployer.name });
  const isOpen = !seed || needsRenewal(managedSeed, seed, (time) => time < review.now);
  return isOpen ? undefined : alreadyBootstrapped('managed seed', deployer);
}

export async function mayRenewOwnGardenlet(review: ReviewContext, deployer: Deployer): Promise<AdmissionResult> {
  const { namespace, name } = deployer;
  if (namespace !== GARDEN_NAMESPACE || name !== review.agent.name) {
    return forbidden(`gardenlet ${namespace}/${name} does not belong to seed ${JSON.stringify(review.agent.name)}`);
  }
  const [gardenlet, seed] = [
    await requireObject(review, GARDENLETS, deployer, 403),
    await requireObject(review, SEEDS, { name }, 403),
  ];
  const isOpen = needsRenewal(gardenlet, seed, (time) => time < review.now);
  return isOpen ? undefined : alreadyBootstrapped('gardenlet', deployer);
}

function alreadyBootstrapped(what: string, { namespace, name }: Deployer): Refusal {
  return { code: 400, message: `${what} ${namespace}/${name} is already bootstrapped` };
}

/** The ManagedSeed that a bootstrap ServiceAccount is named after. */
export function accountDeployer({ request }: ReviewContext): Deployer | undefined {
  const name = after(BOOTSTRAP_ACCOUNT_PREFIX, request.name);
  return name === undefined ? undefined : { namespace: request.namespace, name };
}

export const accountRule: AdmissionRule = {
  id: 'create',
  text: `It must be named ${BOOTSTRAP_ACCOUNT_PREFIX}<name> after a ManagedSeed that the agent hosts and that needs bootstrapping.`,
  resource: SERVICE_ACCOUNTS,
  operations: ['CREATE'],
  judge(review) {
    const deployer = accountDeployer(review);
    return deployer ? mayBootstrapManagedSeed(review, deployer) : notOwnSeed(review);
  },
};

export const bindingRule: AdmissionRule = {
  id: 'create',
  text: `It must bind ${BOOTSTRAPPER_ROLE} and be named after a ManagedSeed that the agent hosts and that needs bootstrapping.`,
  resource: CLUSTER_ROLE_BINDINGS,
  operations: ['CREATE'],
  judge(review) {
    const deployer = parseBootstrapBinding(review.request.name);
    if (!deployer) return notOwnSeed(review);
    const bindsRole = Object.entries(BOOTSTRAPPER_ROLE_REF).every(
      ([key, value]) => review.object.text(`roleRef.${key}`) === value,
    );
    return bindsRole
      ? mayBootstrapManagedSeed(review, deployer)
      : forbidden('can only bindings referring to the bootstrapper role');
  },
};
