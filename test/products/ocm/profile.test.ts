import { expect } from 'chai';
import * as kube from '../../../src/kube/resources.js';
import { profileNamed } from '../../../src/products/index.js';
import { MANAGED_CLUSTERS, MANIFEST_WORKS } from '../../../src/products/ocm/resources.js';
import * as ocm from '../../support/ocm.js';
import { Offline } from '../../support/offline.js';
import { admit, asking, requestBy } from '../../support/scripted-agent.js';

const { CERTIFICATE_SIGNING_REQUESTS: REQUESTS, LEASES, SERVICE_ACCOUNTS } = kube;
const PREFIX = 'system:open-cluster-management:';
const hubWith = (options = {}) => new Offline(profileNamed('ocm', new Map(Object.entries(options))));
const acceptedHub = (options = {}) => hubWith(options).apply(ocm.acceptedCluster('east'), ocm.acceptedCluster('west'));

describe('the ocm profile', () => {
  it("knows an agent by two parts after the prefix and its cluster's group", () => {
    const identify = (user, group) =>
      hubWith().profile.identity.identify({ user: PREFIX + user, groups: [PREFIX + group] })?.name;
    expect(identify('east:any-id', 'east')).to.equal('east');
    const others = [
      ['east:id', 'west'],
      ['east:id', 'managed-clusters'],
      ['managed-clusters:id', 'managed-clusters'],
      ['east:', 'east'],
      ['east', 'east'],
      [':id', ''],
      ['cluster:east:addon:logs:agent:logs', 'cluster'],
    ];
    for (const [user, group] of others) expect(identify(user, group), user).to.equal(undefined);
  });

  describe("over a cluster's life", () => {
    const rights = {
      heartbeat: asking('update', LEASES, 'east/managed-cluster-lease'),
      cluster: asking('watch', MANAGED_CLUSTERS, 'east'),
      works: asking('patch', MANIFEST_WORKS, 'east/web'),
    };
    const namespace = ocm.clusterNamespace('east');
    const work = ocm.manifestWork('east', 'web');
    const takenUp = ocm.manifestWork('east', 'old', [ocm.WORK_FINALIZER]);
    const deleting = ocm.acceptedCluster('east', { deletionTimestamp: '2025-06-01T00:00:00Z' });
    const claimsAcceptance = {
      ...ocm.managedCluster('east'),
      status: { conditions: [{ type: 'HubAcceptedManagedCluster', status: 'True' }] },
    };
    const stages = {
      absent: [[], []],
      'absent, with work in an unrelated namespace of its name': [[work], []],
      'never accepted, with work waiting': [[ocm.managedCluster('east'), work], []],
      'accepted only by its own status': [[claimsAcceptance], []],
      'accepted by a value that is no boolean': [[ocm.managedCluster('east', { hubAcceptsClient: 'true' })], []],
      accepted: [[ocm.acceptedCluster('east')], ['heartbeat', 'cluster', 'works']],
      'no longer accepted': [[ocm.managedCluster('east'), namespace], ['cluster']],
      'no longer accepted, with work left': [
        [ocm.managedCluster('east'), namespace, takenUp],
        ['cluster', 'works'],
      ],
      'not accepted, with new work in a namespace that kept its label': [
        [ocm.managedCluster('east'), namespace, work],
        ['cluster'],
      ],
      deleting: [[deleting, namespace], []],
      'deleting, with work left': [[deleting, takenUp], ['works']],
      'deleting, with new work': [[deleting, namespace, work], []],
      'gone, with work left': [[takenUp], ['works']],
      'gone, with new work in a namespace that kept its label': [[namespace, work], []],
      "gone, with new work that has somebody else's finalizer": [
        [namespace, ocm.manifestWork('east', 'web', ['example.org/keep'])],
        [],
      ],
      "gone, with another cluster's work left": [
        [namespace, ocm.clusterNamespace('west'), ocm.manifestWork('west', 'web', [ocm.WORK_FINALIZER])],
        [],
      ],
    };
    for (const [stage, [objects, expected]] of Object.entries(stages)) {
      it(`${stage}: ${expected.join(', ') || 'nothing'}`, () => {
        for (const order of [objects, objects.toReversed()]) {
          const hub = hubWith().apply(...order);
          expect(Object.keys(rights).filter((right) => hub.allows('east', rights[right]))).to.deep.equal(expected);
        }
      });
    }
  });

  it('never leaves the agent without its ManifestWorks on the way out', () => {
    const hub = acceptedHub().apply(ocm.manifestWork('east', 'web', [ocm.WORK_FINALIZER]));
    const grant = () => hub.decide('east', asking('list', MANIFEST_WORKS, 'east/')).rule;
    expect(grant()).to.equal('manifestworks/own');
    hub.apply(ocm.acceptedCluster('east', { deletionTimestamp: '2025-06-01T00:00:00Z' }));
    expect(grant()).to.equal('manifestworks/work-left');
    hub.delete(ocm.acceptedCluster('east'));
    expect(grant()).to.equal('manifestworks/work-left');
  });

  it('gives a certificate request to the cluster that made it, whatever its label', () => {
    const hub = acceptedHub().apply(requestBy('r', `${PREFIX}east:old-id`, { [ocm.CLUSTER_LABEL]: 'west' }));
    expect(['east', 'west'].map((agent) => hub.allows(agent, asking('get', REQUESTS, 'r')))).to.deep.equal([
      true,
      false,
    ]);
  });

  it('lists certificate requests only where a requirement pins the label to the cluster', () => {
    const hub = acceptedHub();
    const mayList = (...requirements) =>
      hub.allows('east', asking('list', REQUESTS, '', { labelSelector: { requirements } }));
    const own = { key: ocm.CLUSTER_LABEL, operator: 'In', values: ['east'] };
    expect(mayList({ key: 'other', operator: 'Exists' }, own)).to.equal(true);
    for (const change of [{ key: 'other' }, { operator: 'NotIn' }, { values: [] }, { values: ['east', 'west'] }]) {
      expect(mayList({ ...own, ...change }), JSON.stringify(change)).to.equal(false);
    }
  });

  it('gives tokens only of a ServiceAccount that the hub made for an existing add-on', () => {
    const mayMint = (...objects) => {
      const target = `east/${objects.at(-1).metadata.name}`;
      return acceptedHub()
        .apply(...objects)
        .allows('east', asking('create', SERVICE_ACCOUNTS, target, { subresource: 'token' }));
    };
    const logs = ocm.addOn('east', 'logs');
    expect(mayMint(logs, ocm.tokenAccount('east', 'logs'))).to.equal(true);
    expect(mayMint(ocm.addOn('west', 'logs'), ocm.tokenAccount('east', 'logs'))).to.equal(false);
    expect(mayMint(logs, ocm.tokenAccount('east', 'logs', { name: 'other-agent' }))).to.equal(false);
    const labels = { 'addon.open-cluster-management.io/name': 'logs' };
    expect(mayMint(logs, ocm.tokenAccount('east', 'logs', { labels }))).to.equal(false);
  });

  describe("the operator's self-check", () => {
    it('is named in a refusal that another setting would lift, and in no other', () => {
      const settings = (mode, asked, agent = 'east') =>
        acceptedHub({ 'self-check': mode })
          .decide(agent, asked)
          .reason.match(/self-check=\w+/g);
      const list = asking('list', REQUESTS);
      expect(settings('pass', list)).to.deep.equal(['self-check=grant']);
      expect(settings('fail', { ...list, version: '*' })).to.deep.equal(['self-check=pass', 'self-check=grant']);
      expect(settings('pass', asking('create', kube.CORE_EVENTS, 'east/'))).to.deep.equal(['self-check=grant']);
      expect(settings('pass', asking('delete', REQUESTS, 'r'))).to.equal(null);
      expect(settings('pass', asking('update', LEASES, 'gone/managed-cluster-lease'), 'gone')).to.equal(null);
    });

    const passes = (hub, version, cluster = 'east') =>
      ocm.selfChecks(cluster).every((check) => hub.allows('east', { ...check, version }));

    for (const [mode, expected] of Object.entries({ pass: [true, false], grant: [true, true], fail: [false, false] })) {
      it(`under ${mode}: reviews ${expected[0]}, requests ${expected[1]}`, () => {
        const hub = acceptedHub({ 'self-check': mode });
        expect([passes(hub, '*'), passes(hub, 'v1')]).to.deep.equal(expected);
      });
    }

    it("opens nothing of another cluster's, and nothing before acceptance", () => {
      const hub = acceptedHub({ 'self-check': 'grant' }).apply(requestBy('r', `${PREFIX}west:id`));
      const ofWest = [
        ...ocm.selfChecks('west').filter(({ name, namespace }) => name ?? namespace),
        asking('get', REQUESTS, 'r'),
      ];
      expect(ofWest.filter((check) => hub.allows('east', { ...check, version: '*' }))).to.deep.equal([]);
      expect(ocm.selfChecks('north').filter((check) => hub.allows('north', { ...check, version: '*' }))).to.deep.equal(
        [],
      );
    });
  });

  describe('admission of a certificate request', () => {
    const apiReader = { get: async (_, { namespace, name }) => ocm.addOn(namespace, name) };
    const refusalReason = async (request, options?) =>
      (await admit(hubWith(options), 'east', REQUESTS, { object: await request }, { apiReader })).refusal?.message;
    const renewal = (changes) => ocm.renewalRequest('east', changes);
    const forLogs = (changes) => ocm.addOnRequest('east', 'logs', changes);
    const custom = { commonName: 'logs-client', organizations: ['logs'] };
    const customSigner = { signerName: 'example.org/logs' };

    it('admits a renewal without the group of all agents, and custom subjects where they log nobody in', async () => {
      expect(await refusalReason(renewal({ organizations: [`${PREFIX}east`] }))).to.equal(undefined);
      expect(await refusalReason(forLogs({ ...custom, ...customSigner }))).to.equal(undefined);
      expect(await refusalReason(forLogs(custom))).to.match(/the common name must be .* addon-subjects=custom/);
      expect(await refusalReason(forLogs({ organizations: ['system:masters'] }))).to.not.include('addon-subjects');
      expect(await refusalReason(forLogs(custom), { 'addon-subjects': 'custom' })).to.equal(undefined);
    });

    const faults = [
      ['no label', renewal, { metadata: {} }, 'the label'],
      ['a cluster whose name starts like its own', renewal, { commonName: `${PREFIX}east-2:id` }, 'the common name'],
      ['a further group', renewal, { organizations: [`${PREFIX}east`, `${PREFIX}west`] }, 'the organizations'],
      ['a host name', renewal, { dnsNames: ['hub.example.org'] }, 'alternative name'],
      ['another signer', renewal, customSigner, 'spec.signerName'],
      [
        "another cluster's add-on",
        forLogs,
        { ...customSigner, commonName: `${PREFIX}cluster:west:addon:logs:agent:a` },
        'the common name',
      ],
      ['another add-on', forLogs, { commonName: `${PREFIX}cluster:east:addon:other:agent:a` }, 'the common name'],
      ["an add-on in the admins' group", forLogs, { organizations: ['system:masters'] }, 'the organizations'],
      ['an add-on with a foreign host name', forLogs, { dnsNames: ['hub.example.org'] }, 'alternative name'],
      ["an add-on by the kubelets' signer", forLogs, { signerName: 'kubernetes.io/kubelet-serving' }, 'own signers'],
    ];
    for (const [fault, request, changes, cause] of faults) {
      it(`refuses ${fault}`, async () => {
        expect(await refusalReason(request(changes), { 'addon-subjects': 'custom' })).to.include(cause);
      });
    }
  });

  it("admits no change to a ManifestWork's metadata but its finalizers", async () => {
    const oldObject = ocm.manifestWork('east', 'web', [ocm.WORK_FINALIZER]);
    const verdictOn = async (changes) => {
      const object = { ...oldObject, metadata: { ...oldObject.metadata, ...changes } };
      return (await admit(hubWith(), 'east', MANIFEST_WORKS, { object, oldObject })).verdict;
    };
    expect(await verdictOn({ finalizers: undefined, managedFields: [{}] })).to.equal('allow');
    expect(await verdictOn({ labels: { a: 'b' } })).to.equal('deny');
    expect(await verdictOn({ ownerReferences: [{ name: 'absent' }] })).to.equal('deny');
  });
});
