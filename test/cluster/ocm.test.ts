import { expect } from 'chai';
import { isAllowed } from '../../src/kube/client/access-review.js';
import * as kube from '../../src/kube/resources.js';
import { SUBJECT_ACCESS_REVIEWS } from '../../src/kube/reviews.js';
import { MANAGED_CLUSTER_ADDONS, MANAGED_CLUSTERS, MANIFEST_WORKS } from '../../src/products/ocm/resources.js';
import { needsCluster } from '../support/binaries.js';
import { GatedHub } from '../support/gated-hub.js';
import { statusOf } from '../support/hub.js';
import * as ocm from '../support/ocm.js';
import { eventually } from '../support/processes.js';
import { expectForbidden, openWatch, settlesOn } from '../support/scripted-agent.js';
import { step, STEPS_TIMEOUT_MS } from '../support/steps.js';

const { CERTIFICATE_SIGNING_REQUESTS: REQUESTS, CORE_EVENTS, EVENTS, LEASES, SECRETS, SERVICE_ACCOUNTS } = kube;
const SELF_REVIEWS = { ...SUBJECT_ACCESS_REVIEWS, plural: 'selfsubjectaccessreviews' };

// At each step, the agent of west tries the same on east's objects.
describe('a scripted klusterlet with no RBAC of its own', () => {
  needsCluster();
  let gated, admin, east, west;
  const name = { name: 'east' };
  const inEast = { namespace: 'east' };
  const lease = { ...inEast, name: 'managed-cluster-lease' };
  const web = { ...inEast, name: 'web' };
  const dryRun = { query: { dryRun: 'All' } };

  async function onlyEast(request) {
    await expectForbidden(request(west));
    return request(east);
  }
  async function follow(resource, options) {
    await eventually(() => onlyEast((client) => openWatch(client, resource, options)));
    return onlyEast((client) => client.list(resource, options));
  }
  const patchStatus = (resource, address) =>
    onlyEast((client) =>
      client.mergePatch(resource, { ...address, subresource: 'status' }, { status: { conditions: [] } }),
    );
  const accept = (hubAcceptsClient) => admin.mergePatch(MANAGED_CLUSTERS, name, { spec: { hubAcceptsClient } });
  const mayRenew = () =>
    isAllowed(
      admin,
      gated.profile.identity.userOf('east'),
      ocm.selfChecks('east').find(({ verb }) => verb === 'renew'),
    );

  before(async () => {
    gated = await GatedHub.start({ profile: 'ocm', withStatus: true });
    admin = gated.hub.admin;
    await gated.registerAdmission();
    await gated.hub.apply(ocm.acceptedCluster('west'), ocm.clusterNamespace('west'), ocm.addOn('west', 'logs'));
    [east, west] = [await gated.agentClient('east'), await gated.agentClient('west')];
    await settlesOn(200, () => west.get(MANAGED_CLUSTERS, { name: 'west' }));
    const foreign = await ocm.renewalRequest('east');
    await settlesOn(403, () => west.create(REQUESTS, {}, foreign, dryRun));
  });
  after(() => gated?.stop());

  it('does all its work from joining to leaving, and no other agent can do it in its place', async () => {
    await step('has no rights before acceptance, even with work waiting', async () => {
      await gated.hub.apply(ocm.managedCluster('east'), ocm.manifestWork('east', 'web'));
      await expectForbidden(east.get(MANAGED_CLUSTERS, name), 'the ManagedCluster east is absent, not accepted');
      await expectForbidden(east.list(MANIFEST_WORKS, inEast));
      await expectForbidden(east.create(REQUESTS, {}, await ocm.renewalRequest('east')));
      expect(await mayRenew()).to.equal(false);
    });

    await step('follows its own ManagedCluster once accepted, and writes its status', async () => {
      await accept(true);
      await gated.hub.apply(ocm.clusterNamespace('east'));
      await settlesOn(200, () => east.get(MANAGED_CLUSTERS, name));
      expect(await follow(MANAGED_CLUSTERS, { query: { fieldSelector: 'metadata.name=east' } })).to.have.length(1);
      await patchStatus(MANAGED_CLUSTERS, name);
      await expectForbidden(east.list(MANAGED_CLUSTERS), 'only named east');
      await expectForbidden(east.list(SECRETS, inEast));
    });

    await step('renews its one Lease', async () => {
      await admin.create(LEASES, inEast, { metadata: lease });
      const current = await onlyEast((client) => client.get(LEASES, lease));
      await onlyEast((client) => client.replace(LEASES, lease, { ...current, spec: { holderIdentity: 'east' } }));
      await expectForbidden(east.get(LEASES, { ...inEast, name: 'another' }));
      await expectForbidden(east.create(LEASES, inEast, { metadata: { name: 'another' } }));
    });

    await step('takes on ManifestWorks, but cannot rewrite them', async () => {
      expect(await follow(MANIFEST_WORKS, inEast)).to.have.length(1);
      await patchStatus(MANIFEST_WORKS, web);
      await onlyEast((client) =>
        client.mergePatch(MANIFEST_WORKS, web, { metadata: { finalizers: [ocm.WORK_FINALIZER] } }),
      );
      await expectForbidden(east.mergePatch(MANIFEST_WORKS, web, { spec: { workload: null } }), 'only the finalizers');
      await expectForbidden(east.list(MANIFEST_WORKS));
    });

    await step('records Events in its namespace', async () => {
      const event = {
        metadata: { ...inEast, name: 'available' },
        eventTime: '2025-06-01T00:00:00.000000Z',
        type: 'Normal',
        action: 'Check',
        reason: 'Available',
        reportingController: 'registration-agent',
        reportingInstance: 'east',
        regarding: { ...inEast, kind: 'ManagedCluster', name: 'east' },
      };
      await onlyEast((client) => client.create(EVENTS, inEast, event));
      const series = { count: 2, lastObservedTime: event.eventTime };
      await onlyEast((client) => client.mergePatch(EVENTS, event.metadata, { series }));
    });

    await step("renews its certificate, and sees no other cluster's requests", async () => {
      const request = await ocm.renewalRequest('east');
      const { metadata } = await onlyEast((client) => client.create(REQUESTS, {}, request));
      await settlesOn(200, () => east.get(REQUESTS, metadata));
      await expectForbidden(west.get(REQUESTS, metadata));
      expect(await follow(REQUESTS, { query: { labelSelector: `${ocm.CLUSTER_LABEL}=east` } })).to.have.length(1);
      for (const selector of ['!=west', ' in (east,west)', '']) {
        await expectForbidden(east.list(REQUESTS, { query: { labelSelector: ocm.CLUSTER_LABEL + selector } }));
      }
      const disguised = await ocm.renewalRequest('east', { metadata: { labels: { [ocm.CLUSTER_LABEL]: 'west' } } });
      await expectForbidden(west.create(REQUESTS, {}, disguised), 'the common name must be');
      expect(await mayRenew()).to.equal(true);
    });

    await step('gets a certificate or a token for an add-on that the hub has put there', async () => {
      const request = await ocm.addOnRequest('east', 'logs');
      await expectForbidden(east.create(REQUESTS, {}, request), 'there is no ManagedClusterAddOn east/logs');
      await gated.hub.apply(ocm.addOn('east', 'logs'));
      await onlyEast((client) => client.create(REQUESTS, {}, request));
      expect(await follow(MANAGED_CLUSTER_ADDONS, inEast)).to.have.length(1);
      await patchStatus(MANAGED_CLUSTER_ADDONS, { ...inEast, name: 'logs' });

      await gated.hub.apply(ocm.tokenAccount('east', 'removed'), ocm.tokenAccount('east', 'logs'));
      const token = (client, account) =>
        client.create(SERVICE_ACCOUNTS, { ...inEast, name: account, subresource: 'token' }, { spec: {} });
      await settlesOn(200, () => token(east, 'logs-agent'));
      await expectForbidden(token(west, 'logs-agent'));
      await expectForbidden(token(east, 'removed-agent'), 'the hub made no such ServiceAccount');
    });

    await step("passes the operator's self-check without gaining what it asks about", async () => {
      for (const resourceAttributes of ocm.selfChecks('east')) {
        const { status } = await east.create(SELF_REVIEWS, {}, { spec: { resourceAttributes } });
        expect(status.allowed, JSON.stringify(resourceAttributes)).to.equal(true);
      }
      const cluster = await east.get(MANAGED_CLUSTERS, name);
      const requests = [
        [REQUESTS, (resource) => east.list(resource)],
        [MANAGED_CLUSTERS, (resource) => east.replace(resource, name, cluster)],
        [CORE_EVENTS, (resource) => east.create(resource, inEast, { metadata: { name: 'core' } })],
      ];
      for (const [resource, request] of requests) {
        await expectForbidden(request(resource));
        expect(await statusOf(request({ ...resource, version: '*' }))).to.equal(404);
      }
    });

    await step("cannot relabel itself even where the hub's own binding is back", async () => {
      const rule = {
        apiGroups: [MANAGED_CLUSTERS.group],
        resources: ['managedclusters'],
        resourceNames: ['west'],
        verbs: ['patch'],
      };
      await gated.hub.grant('system:open-cluster-management:west', [rule], 'Group');
      const relabel = () =>
        west.mergePatch(MANAGED_CLUSTERS, { name: 'west' }, { metadata: { labels: { tier: 'prod' } } });
      await eventually(() => expectForbidden(relabel(), 'only the status of a ManagedCluster'));
    });

    await step('keeps only its ManagedCluster and its ManifestWorks when acceptance is withdrawn', async () => {
      await accept(false);
      await settlesOn(403, () => east.get(LEASES, lease));
      expect(await mayRenew()).to.equal(false);
      expect((await east.get(MANAGED_CLUSTERS, name)).spec.hubAcceptsClient).to.equal(false);
      await patchStatus(MANIFEST_WORKS, web);
    });

    await step('releases its last ManifestWork after the cluster is gone, and then has nothing', async () => {
      await admin.delete(MANAGED_CLUSTERS, name);
      await admin.delete(MANIFEST_WORKS, web);
      await settlesOn(403, () => east.get(MANAGED_CLUSTERS, name));
      expect(await follow(MANIFEST_WORKS, inEast)).to.have.length(1);
      await onlyEast((client) => client.mergePatch(MANIFEST_WORKS, web, { metadata: { finalizers: [] } }));
      await settlesOn(403, () => east.list(MANIFEST_WORKS, inEast));
      await eventually(() => {
        const release = gated.server
          .decisions()
          .findLast(({ rule, path }) => rule === 'manifestworks/work-left' && path);
        expect(release.path).to.deep.equal([
          'ClusterWithWorkLeft:east',
          'ManifestWork:east/web',
          'ManagedCluster:east',
        ]);
      });
    });

    await step('can neither read new work in the namespace that it left, nor make it look taken up', async () => {
      await gated.hub.apply(ocm.manifestWork('east', 'new'), ocm.managedCluster('east'));
      await settlesOn(200, () => east.get(MANAGED_CLUSTERS, name));
      await expectForbidden(east.list(MANIFEST_WORKS, inEast), 'has no ManifestWork left to release');
      const takenUp = { metadata: { finalizers: [ocm.WORK_FINALIZER] } };
      for (const subresource of [undefined, 'status']) {
        await expectForbidden(east.mergePatch(MANIFEST_WORKS, { ...inEast, name: 'new', subresource }, takenUp));
      }
      await expectForbidden(east.create(MANIFEST_WORKS, inEast, ocm.manifestWork('east', 'own', [ocm.WORK_FINALIZER])));
    });
  }).timeout(STEPS_TIMEOUT_MS);
});
