import type { AdmissionRule, Case, Judgement, Rejection } from '../../../admission/rules.js';
import { CLUSTER_ROLE_BINDINGS, SERVICE_ACCOUNTS } from '../../../kube/resources.js';
import type { Fields } from '../../../policy/fields.js';
import { needsRenewal } from '../bootstrap.js';
import {
  after,
  BOOTSTRAP_ACCOUNT_PREFIX,
  BOOTSTRAPPER_ROLE,
  GARDEN_NAMESPACE,
  parseBootstrapBinding,
} from '../names.js';
import { GARDENLETS, MANAGED_SEEDS, SEEDS, SHOOTS } from '../resources.js';
import { forbidden, foreign, lookUp, need, scheduledHere } from './judging.js';

/** The name of a ManagedSeed or Gardenlet: an object that deploys a gardenlet. */
export interface Deployer {
  readonly namespace: string;
  readonly name: string;
}

const BOOTSTRAPPER_ROLE_REF = { apiGroup: CLUSTER_ROLE_BINDINGS.group, kind: 'ClusterRole', name: BOOTSTRAPPER_ROLE };

export function hostedHere(subject: Case, managedSeed: Fields): Promise<Judgement> {
  const shoot = { namespace: managedSeed.namespace, name: managedSeed.text('spec.shoot.name') ?? '' };
  return scheduledHere(subject, SHOOTS, shoot, 500);
}

export async function mayBootstrapManagedSeed(subject: Case, deployer: Deployer): Promise<Judgement> {
  const managedSeed = await need(subject, MANAGED_SEEDS, deployer, 403);
  const elsewhere = await hostedHere(subject, managedSeed);
  if (elsewhere) return elsewhere;
  const seed = await lookUp(subject, SEEDS, { name: deployer.name });
  const isOpen = !seed || needsRenewal(managedSeed, seed, (time) => time < subject.now);
  return isOpen ? undefined : alreadyBootstrapped('managed seed', deployer);
}

export async function mayRenewOwnGardenlet(subject: Case, deployer: Deployer): Promise<Judgement> {
  const { namespace, name } = deployer;
  if (namespace !== GARDEN_NAMESPACE || name !== subject.agent.name) {
    return forbidden(`gardenlet ${namespace}/${name} does not belong to seed ${JSON.stringify(subject.agent.name)}`);
  }
  const [gardenlet, seed] = [await need(subject, GARDENLETS, deployer, 403), await need(subject, SEEDS, { name }, 403)];
  const isOpen = needsRenewal(gardenlet, seed, (time) => time < subject.now);
  return isOpen ? undefined : alreadyBootstrapped('gardenlet', deployer);
}

function alreadyBootstrapped(what: string, { namespace, name }: Deployer): Rejection {
  return { code: 400, message: `${what} ${namespace}/${name} is already bootstrapped` };
}

/** The ManagedSeed that a bootstrap ServiceAccount is named after. */
export function accountDeployer({ request }: Case): Deployer | undefined {
  const name = after(BOOTSTRAP_ACCOUNT_PREFIX, request.name);
  return name === undefined ? undefined : { namespace: request.namespace, name };
}

export const accountRule: AdmissionRule = {
  id: 'create',
  text: `It must be named ${BOOTSTRAP_ACCOUNT_PREFIX}<name> after a ManagedSeed that the agent hosts and that needs bootstrapping.`,
  resource: SERVICE_ACCOUNTS,
  operations: ['CREATE'],
  judge(subject) {
    const deployer = accountDeployer(subject);
    return deployer ? mayBootstrapManagedSeed(subject, deployer) : foreign(subject);
  },
};

export const bindingRule: AdmissionRule = {
  id: 'create',
  text: `It must bind ${BOOTSTRAPPER_ROLE} and be named after a ManagedSeed that the agent hosts and that needs bootstrapping.`,
  resource: CLUSTER_ROLE_BINDINGS,
  operations: ['CREATE'],
  judge(subject) {
    const deployer = parseBootstrapBinding(subject.request.name);
    if (!deployer) return foreign(subject);
    const bindsRole = Object.entries(BOOTSTRAPPER_ROLE_REF).every(
      ([key, value]) => subject.object.text(`roleRef.${key}`) === value,
    );
    return bindsRole
      ? mayBootstrapManagedSeed(subject, deployer)
      : forbidden('can only bindings referring to the bootstrapper role');
  },
};
