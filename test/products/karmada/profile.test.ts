import { expect } from 'chai';
import { x509 } from '../../../src/certificates/x509.js';
import * as kube from '../../../src/kube/resources.js';
import { profileNamed } from '../../../src/products/index.js';
import { CLUSTERS } from '../../../src/products/karmada/resources.js';
import { cluster, rotationRequest, SERVICES, work, WORKS } from '../../support/karmada.js';
import { Offline } from '../../support/offline.js';
import { admit, asking, requestBy } from '../../support/scripted-agent.js';

const { CERTIFICATE_SIGNING_REQUESTS: REQUESTS, CORE_EVENTS, LEASES, NAMESPACES, SECRETS } = kube;
const hubWith = (options = {}) => new Offline(profileNamed('karmada', new Map(Object.entries(options))));
const heartbeat = asking('update', LEASES, 'karmada-cluster/east');

describe('the karmada profile', () => {
  it('takes no reserved, invalid or colliding name for an agent, and needs the group', () => {
    const identify = (name, groups = ['system:karmada:agents']) =>
      hubWith().profile.identity.identify({ user: `system:karmada:agent:${name}`, groups })?.name;
    for (const name of ['east', 'x'.repeat(48)]) expect(identify(name)).to.equal(name);
    for (const name of ['rbac-generator', 'east-impersonator', '', 'a:b', 'a.b', 'East', 'east\n', 'x'.repeat(49)]) {
      expect(identify(name), name).to.equal(undefined);
    }
    expect(identify('east', [])).to.equal(undefined);
  });

  it('refuses what upstream grants and no agent needs, and says what would be allowed', () => {
    const hub = hubWith().apply(cluster('east'), cluster('east-2'));
    const refusalRules = [
      [asking('update', LEASES, 'karmada-system/karmada-scheduler'), 'only named karmada-cluster/east or'],
      [asking('update', LEASES, 'karmada-cluster/east-2'), 'only named'],
      [asking('update', LEASES, 'karmada-system/east'), 'only named'],
      [asking('create', LEASES, 'kube-system/'), 'where the name can be seen'],
      [asking('create', SECRETS, 'karmada-cluster/east-2'), 'only named'],
      [asking('create', SECRETS), 'only named'],
      [asking('list', SECRETS, 'karmada-cluster/east'), 'an agent may only get, patch, create secrets'],
      [asking('get', SECRETS, 'default/east'), 'only named'],
      [asking('get', SERVICES, 'default/kubernetes'), 'an agent may only list, watch services'],
      [asking('get', REQUESTS), 'only by name'],
      [asking('update', REQUESTS, 'mine', { subresource: 'approval' }), 'an agent may only'],
      [asking('create', REQUESTS, '', { subresource: 'clusteragent' }), 'an agent may only'],
      [asking('get', CLUSTERS, 'east', { subresource: 'proxy' }), 'an agent may only'],
      [asking('deletecollection', WORKS, 'karmada-es-east/'), 'an agent may only'],
      [asking('list', WORKS, 'karmada-es-east-2/'), 'only in the namespace karmada-es-east'],
      [asking('*', WORKS, 'karmada-es-east/'), 'an agent may only'],
    ];
    for (const [asked, reason] of refusalRules) {
      const decision = hub.decide('east', asked);
      expect(decision.verdict, JSON.stringify(asked)).to.equal('no-opinion');
      expect(decision.reason).to.include(reason);
    }
  });

  it('under cluster-create=allow lets a Cluster be created only while its own does not exist, whatever else refers to it', () => {
    const hub = hubWith({ 'cluster-create': 'allow' }).apply(
      requestBy('east-abcde', 'system:karmada:agent:east'),
      work('east', 'web'),
    );
    expect(hub.allows('east', asking('create', CLUSTERS))).to.equal(true);
    expect(hub.allows('east', asking('create', CLUSTERS, 'west'))).to.equal(false);
    hub.apply(cluster('east'));
    expect(hub.decide('east', asking('create', CLUSTERS)).rule).to.equal('clusters/already-registered');
  });

  it('under cluster-create=allow keeps heartbeats going on a stale graph, and decides nothing that rests on it', () => {
    const hub = hubWith({ 'cluster-create': 'allow' });
    hub.isCurrent = false;
    expect(hub.allows('east', heartbeat)).to.equal(true);
    expect(hub.decide('east', asking('create', CLUSTERS)).verdict).to.equal('unavailable');
  });

  it("lets a Work open nothing but Events, and never those of another cluster's execution namespace", () => {
    const web = work('east', 'web', ['shop', 'karmada-es-west']);
    const hub = hubWith().apply(cluster('east'), cluster('west'), web);
    const mayRecordIn = (namespace) => hub.allows('east', asking('create', CORE_EVENTS, `${namespace}/`));
    expect(['shop', 'karmada-es-west', 'default', ''].map(mayRecordIn)).to.deep.equal([true, false, false, false]);
    expect(hub.allows('east', asking('get', NAMESPACES, 'shop/shop'))).to.equal(false);
    hub.delete(web);
    expect(mayRecordIn('shop')).to.equal(false);
  });

  it('draws no edge from a Secret reference, which the agent writes', () => {
    const hub = hubWith().apply(cluster('east', { secretRef: { namespace: 'karmada-cluster', name: 'west' } }));
    expect(hub.edges().join()).not.to.include('west');
  });

  describe('options', () => {
    it('move Secrets and the leader Lease, but not the heartbeat', () => {
      const hub = hubWith({ 'cluster-namespace': 'members', 'leader-election-namespace': 'agents' }).apply(
        cluster('east'),
      );
      const allowed = [
        heartbeat,
        asking('get', SECRETS, 'members/east'),
        asking('get', NAMESPACES, 'members/members'),
        asking('get', LEASES, 'agents/karmada-agent-east'),
      ];
      const refused = [asking('get', SECRETS, 'karmada-cluster/east'), asking('create', LEASES, 'members/')];
      expect(allowed.filter((asked) => !hub.allows('east', asked))).to.deep.equal([]);
      expect(refused.filter((asked) => hub.allows('east', asked))).to.deep.equal([]);
    });

    for (const verb of ['create', 'update', 'delete']) {
      it(`alone give ${verb} on the agent's Cluster`, () => {
        const objects = verb === 'create' ? [] : [cluster('east')];
        const decide = (options?) =>
          hubWith(options)
            .apply(...objects)
            .decide('east', asking(verb, CLUSTERS, 'east'));
        expect(decide({ [`cluster-${verb}`]: 'allow' }).verdict).to.equal('allow');
        expect(decide().rule).to.equal('clusters/wrong-verb');
        expect(decide().reason).to.include(`cluster-${verb}=allow`);
      });
    }

    it('stop an unregister at its first Work, and leave the agent the Works in which it reports', () => {
      const reporting = (name) => {
        const slices = work(name, 'slices', ['shop']);
        const labels = { 'endpointslice.karmada.io/managed-by': 'ServiceExport' };
        return { ...slices, metadata: { ...slices.metadata, labels } };
      };
      const hub = hubWith();
      hub.apply(cluster('east'), cluster('west'), work('east', 'web'), reporting('east'), reporting('west'));
      expect(hub.decide('east', asking('delete', WORKS, 'karmada-es-east/web')).reason).to.include(
        'cluster-delete=allow',
      );
      expect(hub.allows('east', asking('update', WORKS, 'karmada-es-east/web'))).to.equal(true);
      expect(hub.allows('east', asking('delete', WORKS, 'karmada-es-east/slices'))).to.equal(true);
      expect(hub.allows('east', asking('delete', WORKS, 'karmada-es-west/slices'))).to.equal(false);
    });

    it('tie all rights to the Cluster where the hub creates it, until it is quite gone', () => {
      const hub = hubWith();
      const rights = [heartbeat, asking('list', CLUSTERS), asking('update', WORKS, 'karmada-es-east/web')];
      const held = () => rights.filter((asked) => hub.allows('east', asked));
      expect(hub.allows('east', asking('get', CLUSTERS, 'east'))).to.equal(true);
      expect(held()).to.deep.equal([]);
      hub.apply(cluster('east', {}, { deletionTimestamp: '2025-06-01T00:00:00Z' }));
      expect(held()).to.deep.equal(rights);
      hub.delete(cluster('east'));
      expect(hub.decide('east', heartbeat).reason).to.match(/^the Cluster east does not exist; .*cluster-create=allow/);
    });

    it('are refused where they name no namespace or would let two Leases collide', () => {
      expect(() => hubWith({ 'cluster-namespace': 'a/b' })).to.throw('must be the name of a namespace');
      expect(() => hubWith({ 'leader-election-namespace': 'karmada-cluster' })).to.throw('would be the heartbeat');
    });
  });

  describe('admission of a certificate request', () => {
    const twoNames = new x509.Name(
      'O=system:karmada:agents, CN=system:karmada:agent:east, CN=system:karmada:agent:west',
    );
    const faults = {
      'the only organization must be': { organizations: ['system:karmada:agents', 'system:masters'] },
      'exactly one common name': { subject: twoNames },
      'no subject alternative name': { dnsNames: ['hub.example.org'] },
      'spec.signerName must be': { signerName: 'kubernetes.io/kubelet-serving' },
    };
    for (const [cause, changes] of Object.entries(faults)) {
      it(`refuses with "${cause}"`, async () => {
        const { refusal } = await admit(hubWith(), 'east', REQUESTS, {
          object: await rotationRequest('east', changes),
        });
        expect(refusal.message).to.include(cause);
      });
    }

    it('refuses one that cannot be read', async () => {
      const { refusal } = await admit(hubWith(), 'east', REQUESTS, {
        object: { spec: { request: btoa('rubbish') } },
      });
      expect(refusal.message).to.include('spec.request cannot be read');
    });
  });
});
