import { expect } from 'chai';
import { profileNamed } from '../../src/products/index.js';
import { cluster, work } from '../support/karmada.js';
import * as ocm from '../support/ocm.js';
import { Offline } from '../support/offline.js';
import { requestBy } from '../support/scripted-agent.js';

// By default no profile grants what its product would refuse. Gardener's are held to its recorded answers instead.

/** An RBAC rule. Without a namespace or names it holds for all. */
const rule = (verbs, resources, group, namespace?, names?) => ({
  verbs: verbs.split(' '),
  resources: resources.split(' '),
  group,
  namespace,
  names,
});

const rbacAllows = (rules, { verb, group, resource, subresource, namespace, name }) =>
  rules.some(
    (rule) =>
      rule.verbs.includes(verb) &&
      rule.group === group &&
      rule.resources.includes(subresource ? `${resource}/${subresource}` : resource) &&
      (rule.namespace ?? namespace) === namespace &&
      (rule.names?.includes(name) ?? true),
  );

/** What the profile allows east and the rules do not, as `verb resource`, over all that its grants speak of. */
function excess(profile, objects, stock, { namespaces, names }) {
  const hub = new Offline(profile).apply(...objects);
  const labelSelector = { requirements: [{ key: ocm.CLUSTER_LABEL, operator: 'In', values: ['east'] }] };
  const found = new Set();
  for (const { resource, grants } of hub.authorizer.profile.rules) {
    const spoken = (key, ...more) => new Set([...grants.flatMap((grant) => grant[key]), ...more]);
    for (const verb of spoken('verbs', 'get', 'update', 'delete', 'deletecollection', '*')) {
      for (const subresource of spoken('subresources', '', 'status', 'proxy')) {
        for (const namespace of ['', ...namespaces]) {
          for (const name of ['', 'east', 'west', ...names]) {
            const asked = { verb, group: resource.group, resource: resource.plural, subresource, namespace, name };
            const isAllowed = ['v1', '*'].some((version) => hub.allows('east', { ...asked, version, labelSelector }));
            if (isAllowed && !rbacAllows(stock, asked)) found.add(`${verb} ${resource.plural}`);
          }
        }
      }
    }
  }
  return [...found];
}

describe("Karmada's own RBAC", () => {
  const stock = [
    rule('get delete', 'clusters', 'cluster.karmada.io', undefined, ['east']),
    rule('list watch create', 'clusters', 'cluster.karmada.io'),
    rule('update', 'clusters/status', 'cluster.karmada.io', undefined, ['east']),
    rule(
      'get list watch',
      'resourceinterpreterwebhookconfigurations resourceinterpretercustomizations',
      'config.karmada.io',
    ),
    rule('list watch', 'services', ''),
    rule('get', 'namespaces', ''),
    rule('get patch', 'secrets', '', 'karmada-cluster', ['east', 'east-impersonator']),
    rule('create', 'secrets', '', 'karmada-cluster'),
    rule('get create update', 'leases', 'coordination.k8s.io'),
    rule('create get', 'certificatesigningrequests', 'certificates.k8s.io'),
    rule('create', 'certificatesigningrequests/selfclusteragent', 'certificates.k8s.io'),
    rule('create patch update', 'events', ''),
    rule('get list watch create update delete', 'works', 'work.karmada.io', 'karmada-es-east'),
    rule('update patch', 'works/status', 'work.karmada.io', 'karmada-es-east'),
  ];
  const places = {
    namespaces: ['karmada-cluster', 'karmada-system', 'karmada-es-east', 'karmada-es-west', 'shop'],
    names: ['east-impersonator', 'karmada-agent-east', 'karmada-cluster', 'request'],
  };
  const joined = [cluster('east'), work('east', 'web', ['shop']), requestBy('request', 'system:karmada:agent:east')];

  it('grants all that the karmada profile does, before and after the Cluster exists', () => {
    const lenient = profileNamed(
      'karmada',
      new Map(['cluster-create', 'cluster-delete'].map((name) => [name, 'allow'])),
    );
    for (const profile of ['karmada', lenient]) {
      for (const objects of [[], joined]) expect(excess(profile, objects, stock, places)).to.deep.equal([]);
    }
  });

  it('lacks what cluster-update=allow adds', () => {
    const lenient = profileNamed('karmada', new Map([['cluster-update', 'allow']]));
    expect(excess(lenient, joined, stock, places)).to.deep.equal(['update clusters']);
  });
});

describe("OCM's own RBAC", () => {
  const group = (area) => `${area}.open-cluster-management.io`;
  const ownCluster = rule('get list watch', 'managedclusters', group('cluster'), undefined, ['east']);
  const workRole = [
    rule('get list watch update patch', 'manifestworks', group('work'), 'east'),
    rule('patch update', 'manifestworks/status', group('work'), 'east'),
  ];
  const whileAccepted = [
    ownCluster,
    ...workRole,
    rule('get list watch create', 'certificatesigningrequests', 'certificates.k8s.io'),
    rule('renew', 'managedclusters/clientcertificates', group('register')),
    rule('update', 'managedclusters', group('cluster'), undefined, ['east']),
    rule('patch update', 'managedclusters/status', group('cluster'), undefined, ['east']),
    rule('get list watch update', 'leases', 'coordination.k8s.io', 'east'),
    rule('get list watch', 'managedclusteraddons', group('addon'), 'east'),
    rule('patch update', 'managedclusteraddons/status', group('addon'), 'east'),
    ...['', 'events.k8s.io'].map((events) => rule('create patch update', 'events', events, 'east')),
    rule('create', 'serviceaccounts/token', '', 'east', ['logs-agent']),
  ];
  const places = { namespaces: ['east', 'west'], names: ['managed-cluster-lease', 'logs-agent', 'request', 'new'] };
  const around = [
    ocm.acceptedCluster('west'),
    ocm.manifestWork('east', 'new'),
    ocm.addOn('east', 'logs'),
    ocm.tokenAccount('east', 'logs'),
    requestBy('request', 'system:open-cluster-management:east:id'),
  ];
  const [labelled, waiting] = [ocm.clusterNamespace('east'), ocm.managedCluster('east')];
  const takenUp = ocm.manifestWork('east', 'web', [ocm.WORK_FINALIZER]);
  const deleting = ocm.acceptedCluster('east', { deletionTimestamp: '2025-06-01T00:00:00Z' });
  const stages = {
    'never accepted': [[waiting], []],
    accepted: [[labelled, ocm.acceptedCluster('east')], whileAccepted],
    'no longer accepted': [[labelled, waiting], [ownCluster]],
    'no longer accepted, with work left': [
      [labelled, waiting, takenUp],
      [ownCluster, ...workRole],
    ],
    'being deleted, with work left': [[labelled, deleting, takenUp], workRole],
    'gone, with work left': [[labelled, takenUp], workRole],
    gone: [[labelled], []],
  };
  for (const [stage, [objects, stock]] of Object.entries(stages)) {
    it(`grants all that the ocm profile does to a cluster that is ${stage}`, () => {
      expect(excess('ocm', [...around, ...objects], stock, places)).to.deep.equal([]);
    });
  }

  it('is exceeded for a never accepted cluster only by what the docs name', () => {
    const beyondNothing = (...leftovers) => excess('ocm', [...around, waiting, ...leftovers], [], places);
    expect(beyondNothing(labelled)).to.have.members(['get', 'list', 'watch'].map((verb) => `${verb} managedclusters`));
    expect(beyondNothing(takenUp)).to.have.members(['list', 'watch', 'patch'].map((verb) => `${verb} manifestworks`));
  });
});
