import { expect } from 'chai';
import { examine } from '../../src/doctor/doctor.js';
import { isAllowed } from '../../src/kube/client/access-review.js';
import { loadCredentials } from '../../src/kube/client/credentials.js';
import * as kube from '../../src/kube/resources.js';
import { CLUSTERS } from '../../src/products/karmada/resources.js';
import { needsCluster } from '../support/binaries.js';
import { GatedHub } from '../support/gated-hub.js';
import {
  cluster,
  INTERPRETER_CUSTOMIZATIONS,
  INTERPRETER_WEBHOOKS,
  rotationRequest,
  SERVICES,
  work,
  WORKS,
} from '../support/karmada.js';
import { eventually } from '../support/processes.js';
import { expectForbidden, openWatch, settlesOn } from '../support/scripted-agent.js';
import { step, STEPS_TIMEOUT_MS } from '../support/steps.js';

const { CERTIFICATE_SIGNING_REQUESTS: REQUESTS, CORE_EVENTS, LEASES, NAMESPACES, SECRETS } = kube;

// At each step, the agent of west tries the same on east's objects.
describe('a scripted karmada-agent with no RBAC of its own', () => {
  needsCluster();
  let gated, admin, east, west;
  const name = { name: 'east' };
  const execution = { namespace: 'karmada-es-east' };
  const secrets = ['east', 'east-impersonator'].map((secret) => ({ namespace: 'karmada-cluster', name: secret }));

  /** The other agent goes first, so that a create of its would find the name still free. */
  async function onlyEast(request) {
    await expectForbidden(request(west));
    return request(east);
  }
  const create = (resource, object) => (client) =>
    client.create(resource, { namespace: object.metadata.namespace }, object);
  async function update(resource, address, changes, subresource?) {
    const current = await admin.get(resource, address);
    const next = { ...current, ...changes, metadata: { ...current.metadata, ...changes.metadata } };
    return onlyEast((client) => client.replace(resource, { ...address, subresource }, next));
  }
  const mayRenew = (agent) =>
    isAllowed(admin, gated.profile.identity.userOf(agent), {
      verb: 'create',
      group: REQUESTS.group,
      version: '*',
      resource: REQUESTS.plural,
      subresource: 'selfclusteragent',
    });

  before(async () => {
    gated = await GatedHub.start({ profile: 'karmada', withStatus: true });
    admin = gated.hub.admin;
    await gated.registerAdmission();
    for (const namespace of ['karmada-cluster', 'karmada-system', 'karmada-es-east', 'shop']) {
      await gated.hub.ensureNamespace(namespace);
    }
    await gated.hub.apply(cluster('west'));
    [east, west] = [await gated.agentClient('east'), await gated.agentClient('west')];
    const probe = [
      SECRETS,
      { namespace: 'karmada-cluster' },
      { metadata: { name: 'probe' } },
      { query: { dryRun: 'All' } },
    ];
    await settlesOn(403, () => west.create(...probe));
    await eventually(async () => expect(await mayRenew('west')).to.equal(true));
  });
  after(() => gated?.stop());

  it('does all its work from joining to leaving, and no other agent can do it in its place', async () => {
    await step('may only look for its Cluster until an admin has created that', async () => {
      expect(await onlyEast((client) => client.get(CLUSTERS, name))).to.equal(undefined);
      await expectForbidden(east.list(CLUSTERS), 'the Cluster east does not exist');
      await expectForbidden(create(CLUSTERS, cluster('east'))(east), 'cluster-create=allow');
      expect(await mayRenew('east')).to.equal(false);

      await gated.hub.apply(cluster('east', { secretRef: secrets[0], impersonatorSecretRef: secrets[1] }));
      await settlesOn(200, () => east.list(CLUSTERS));
      expect(await east.get(NAMESPACES, { name: 'karmada-cluster' })).to.have.property('kind', 'Namespace');
      await expectForbidden(east.get(NAMESPACES, { name: 'karmada-system' }));
      await expectForbidden(east.create(NAMESPACES, {}, { metadata: { name: 'mine' } }));
    });

    await step('reports its Secrets, finds its Cluster and adopts them, with no pause between the steps', async () => {
      for (const metadata of secrets) {
        await onlyEast(create(SECRETS, { metadata, stringData: { token: 'token-of-east' } }));
        await onlyEast((client) => client.get(SECRETS, metadata));
      }
      const { metadata } = await onlyEast((client) => client.get(CLUSTERS, name));
      const ownerReferences = [
        { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', name: 'east', uid: metadata.uid },
      ];
      for (const secret of secrets) {
        const patched = await onlyEast((client) =>
          client.mergePatch(SECRETS, secret, { metadata: { ownerReferences } }),
        );
        expect(patched.metadata.ownerReferences).to.deep.equal(ownerReferences);
      }
      const pushed = { ...(await east.get(CLUSTERS, name)), spec: { syncMode: 'Push' } };
      await expectForbidden(east.replace(CLUSTERS, name, pushed), 'an agent may only');
      await update(CLUSTERS, name, { status: { kubernetesVersion: 'v1.34.3' } }, 'status');
    });

    await step('fills its caches', async () => {
      for (const resource of [CLUSTERS, INTERPRETER_CUSTOMIZATIONS, INTERPRETER_WEBHOOKS, SERVICES]) {
        await east.list(resource);
        await eventually(() => openWatch(east, resource));
      }
      await onlyEast((client) => client.list(WORKS, execution));
      await eventually(() => onlyEast((client) => openWatch(client, WORKS, execution)));
      await expectForbidden(east.list(WORKS), 'only in the namespace karmada-es-east');
    });

    await step('becomes leader and sends heartbeats that no other agent can forge', async () => {
      const leader = { namespace: 'karmada-system', name: 'karmada-agent-east' };
      for (const metadata of [leader, { namespace: 'karmada-cluster', name: 'east' }]) {
        expect(await onlyEast((client) => client.get(LEASES, metadata))).to.equal(undefined);
        await onlyEast(create(LEASES, { metadata }));
        await update(LEASES, metadata, { spec: { holderIdentity: 'east' } });
      }
      const hubLeader = { metadata: { namespace: 'karmada-system', name: 'karmada-scheduler' } };
      await expectForbidden(create(LEASES, hubLeader)(east), 'only named karmada-cluster/east or');
    });

    await step('applies a Work, reports on it, and keeps Works of its own for EndpointSlices', async () => {
      await gated.hub.apply(work('east', 'web', ['shop', undefined]));
      const web = { ...execution, name: 'web' };
      await update(WORKS, web, { metadata: { finalizers: ['karmada.io/execution-controller'] } });
      await update(WORKS, web, { status: { conditions: [] } }, 'status');

      const slices = work('east', 'slices', ['shop']);
      slices.metadata.labels = { 'endpointslice.karmada.io/managed-by': 'ServiceExport' };
      await onlyEast(create(WORKS, slices));
      await update(WORKS, slices.metadata, { spec: {} });
      await expectForbidden(west.delete(WORKS, slices.metadata));
      await settlesOn(200, () => east.delete(WORKS, slices.metadata));
    });

    await step('records Events where its Works deploy to, and nowhere else', async () => {
      const event = (namespace) => ({
        metadata: { namespace, name: 'applied' },
        involvedObject: { namespace },
        count: 1,
      });
      for (const namespace of ['karmada-es-east', 'karmada-system', 'shop', 'default']) {
        await settlesOn(200, () => create(CORE_EVENTS, event(namespace))(east));
        await east.mergePatch(CORE_EVENTS, event(namespace).metadata, { count: 2 });
      }
      for (const namespace of ['karmada-es-east', 'shop', 'default']) {
        await expectForbidden(create(CORE_EVENTS, event(namespace))(west), 'no Work of the Cluster west');
        await expectForbidden(west.mergePatch(CORE_EVENTS, event(namespace).metadata, { count: 3 }));
      }
    });

    await step('asks for its own next certificate and no other', async () => {
      const { metadata } = await onlyEast(create(REQUESTS, await rotationRequest('east')));
      await settlesOn(200, () => east.get(REQUESTS, metadata));
      await expectForbidden(west.get(REQUESTS, metadata));
      await expectForbidden(east.list(REQUESTS));
      await expectForbidden(create(REQUESTS, await rotationRequest('rbac-generator'))(east), 'the common name must be');
      await eventually(async () => expect(await mayRenew('east')).to.equal(true));
    });

    await step(
      "gains nothing by pointing its Cluster at another's Secret, and cannot have a token minted",
      async () => {
        // On Karmada's own API server the agent can do this through the status.
        await admin.mergePatch(CLUSTERS, { name: 'west' }, { spec: { secretRef: secrets[0] } });
        await expectForbidden(west.get(SECRETS, secrets[0]));
        const annotations = { 'kubernetes.io/service-account.name': 'default' };
        const token = {
          metadata: { namespace: 'karmada-cluster', name: 'west', annotations },
          type: 'kubernetes.io/service-account-token',
        };
        await expectForbidden(create(SECRETS, token)(west), 'only Secrets of type Opaque');
      },
    );

    await step(
      'raises alarms for that Cluster at once, after a restart and in the doctor, until it is mended',
      async () => {
        const standing = (alarm) => gated.server.metric(`seedgate_alarms{alarm="${alarm}"}`);
        const raised = () =>
          gated.server
            .operationalLog()
            .flatMap(({ msg, alarm, object }) => (/raised/.test(msg) ? `${alarm} ${object}` : []));
        const doctor = async () => {
          const credentials = await loadCredentials(gated.hub.adminKubeconfig);
          const findings = await examine({ profile: gated.profile, credentials }, ['alarms']);
          return findings.map(({ status, message }) => `${status} ${message.split(':')[0]}`);
        };
        const both = ['foreign-credentials Cluster:west', 'push-mode Cluster:west'];

        await gated.hub.apply(cluster('pushed', { syncMode: 'Push', secretRef: { ...secrets[0], name: 'pushed' } }));
        const query = { fieldManager: 'karmada-agent' };
        await admin.mergePatch(CLUSTERS, { name: 'west' }, { spec: { syncMode: 'Push' } }, { query });
        await eventually(() => expect(raised()).to.include.members(both));
        await gated.restartSeedgate();
        await eventually(() => expect(raised()).to.have.members(both));
        expect([await standing('foreign-credentials'), await standing('push-mode')]).to.deep.equal([1, 1]);
        expect(await doctor()).to.deep.equal(['fault foreign-credentials', 'fault push-mode']);

        await admin.mergePatch(CLUSTERS, { name: 'west' }, { spec: { syncMode: 'Pull', secretRef: null } });
        await eventually(async () => expect(await gated.server.metric('seedgate_alarms{')).to.equal(0));
        expect(await gated.server.metric('seedgate_alarms_raised_total')).to.equal(2);
        expect((await doctor()).join()).to.match(/^ok no Cluster/);
      },
    );

    await step(
      'cannot unregister itself, releases its Works while an admin does so, and then has no rights',
      async () => {
        const web = { ...execution, name: 'web' };
        await expectForbidden(east.delete(WORKS, web), 'unregister as an admin');
        await expectForbidden(east.delete(CLUSTERS, name), 'cluster-delete=allow');

        await admin.mergePatch(CLUSTERS, name, { metadata: { finalizers: ['karmada.io/cluster-controller'] } });
        await admin.delete(WORKS, web);
        await admin.delete(CLUSTERS, name);
        await update(WORKS, web, { metadata: { finalizers: [] } });
        expect(await east.list(WORKS, execution)).to.deep.equal([]);
        await admin.mergePatch(CLUSTERS, name, { metadata: { finalizers: [] } });
        await eventually(async () => expect(await mayRenew('east')).to.equal(false));
        await expectForbidden(east.get(SECRETS, secrets[0]), 'the Cluster east does not exist');
      },
    );

    await step("has both kinds of decision in the log, and none of a Secret's data", async () => {
      await eventually(() => {
        const records = gated.server
          .decisions()
          .map(({ type, agent, decision, rule }) => `${type} ${agent} ${decision} ${rule}`);
        expect(records).to.include.members([
          'authorization east allow leases/own',
          'authorization west no-opinion leases/out-of-scope',
          'admission west deny secrets/own-name',
        ]);
      });
      expect(JSON.stringify(gated.server.decisions())).not.to.include(btoa('token-of-east'));
    });
  }).timeout(STEPS_TIMEOUT_MS);
});
