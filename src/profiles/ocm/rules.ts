import * as kube from '../../kube/resources.js';
import { labelRequirements } from '../../kube/selector-requirements.js';
import type { Condition, ResourceRule } from '../../policy/profile.js';
import { allow, called, clusterState, inNamespace, ruleFor, type Allowance, type Need } from '../allowances.js';
import { ACCEPTED, ONCE_ACCEPTED, WORK_LEFT } from './edges.js';
import { CLUSTER_NAME_LABEL, HEARTBEAT_LEASE } from './names.js';
import * as ocm from './resources.js';

const FOLLOW = ['list', 'watch'];
const STATUS = ['status'];
const NOT_ACCEPTED = 'the ManagedCluster <agent> is absent, not accepted or being deleted';

const accepted = clusterState(ACCEPTED, { id: 'not-accepted', text: NOT_ACCEPTED });
const onceAccepted = clusterState(ONCE_ACCEPTED, { id: 'not-accepted', text: NOT_ACCEPTED });
const workLeft = clusterState(WORK_LEFT, {
  id: 'no-work-left',
  text: `${NOT_ACCEPTED}, and has no ManifestWork left to release`,
});
const byPath = (id: string, text: string): Need => ({ needs: 'path', unmet: { id, text } });

export const ownCluster = called('<agent>');
export const ownNamespace = inNamespace('<agent>');

const unnamedOrOwn: Condition = {
  text: 'without a name, or named <agent>',
  holds: (asked, agent) => asked.name === '' || asked.name === agent.name,
};

/** Requirements are joined by AND, so one that pins the label is enough whatever the others say. */
const ownLabel: Condition = {
  text: `with the label selector ${CLUSTER_NAME_LABEL}=<agent>`,
  holds: ({ labelSelector }, agent) =>
    labelRequirements(labelSelector).some(
      ({ key, operator, values = [] }) =>
        key === CLUSTER_NAME_LABEL && operator === 'In' && values.length === 1 && values[0] === agent.name,
    ),
};

/** Most rights last while the cluster is accepted. */
export function own(
  id: string,
  verbs: readonly string[],
  when?: Condition,
  subresources?: readonly string[],
): Allowance {
  return allow(id, verbs, { when, subresources, given: accepted });
}

/** The agent must still release the ManifestWorks that it took up after that, or their deletion hangs. */
function work(suffix: string, verbs: readonly string[], subresources?: readonly string[]): Allowance[] {
  return [
    own(`own${suffix}`, verbs, ownNamespace, subresources),
    allow(`work-left${suffix}`, verbs, { when: ownNamespace, subresources, given: workLeft }),
  ];
}

export const rules: readonly ResourceRule[] = [
  ruleFor(
    kube.CERTIFICATE_SIGNING_REQUESTS,
    own('create', ['create']),
    own('own-label', FOLLOW, ownLabel),
    allow('own', ['get'], {
      given: byPath('not-own', `seedgate knows no request of this name by an agent of <agent>, or ${NOT_ACCEPTED}`),
    }),
  ),
  // The agent sends no core Events. Only the self-check asks for them.
  {
    resource: kube.CORE_EVENTS,
    grants: [],
    refusals: [
      {
        id: 'wrong-group',
        applies: () => true,
        reason: () => `an agent may record only Events of ${kube.EVENTS.group}`,
      },
    ],
  },
  ruleFor(kube.EVENTS, own('own', ['create', 'patch'], ownNamespace)),
  ruleFor(kube.LEASES, own('heartbeat', ['get', 'update'], called(`<agent>/${HEARTBEAT_LEASE}`))),
  ruleFor(
    ocm.MANAGED_CLUSTER_ADDONS,
    own('own', FOLLOW, ownNamespace),
    own('own-status', ['patch'], ownNamespace, STATUS),
  ),
  ruleFor(
    ocm.MANAGED_CLUSTERS,
    allow('own', ['get', ...FOLLOW], { when: ownCluster, given: onceAccepted }),
    own('own-status', ['patch'], ownCluster, STATUS),
  ),
  ruleFor(ocm.CLUSTER_REGISTRATIONS, own('renew', ['renew'], unnamedOrOwn, ['clientcertificates'])),
  ruleFor(ocm.MANIFEST_WORKS, ...work('', [...FOLLOW, 'patch']), ...work('-status', ['patch'], STATUS)),
  ruleFor(
    kube.SERVICE_ACCOUNTS,
    allow('addon-token', ['create'], {
      subresources: ['token'],
      when: ownNamespace,
      given: byPath('no-addon', `the hub made no such ServiceAccount for an add-on of <agent>, or ${NOT_ACCEPTED}`),
    }),
  ),
];
