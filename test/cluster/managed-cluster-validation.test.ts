import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { webhookConfiguration } from '../../src/core/admission/registration.js';
import { newSecretPath, SECRET_PATH_FILE } from '../../src/core/admission/secret-path.js';
import { servePermissions } from '../../src/install/permissions.js';
import { isAllowed } from '../../src/kube/client/access-review.js';
import { NAMESPACES } from '../../src/kube/resources.js';
import { profileNamed } from '../../src/products/index.js';
import { MANAGED_CLUSTERS } from '../../src/products/ocm/resources.js';
import { needsCluster } from '../support/binaries.js';
import { Hub, statusOf } from '../support/hub.js';
import { acceptedCluster, managedCluster, SET_LABEL, withUrls } from '../support/ocm.js';
import { eventually } from '../support/processes.js';
import { expectForbidden, settlesOn } from '../support/scripted-agent.js';
import { Server } from '../support/server.js';

const PATH = '/validate-cluster-open-cluster-management-io-v1-managedcluster';
const GROUP = 'cluster.open-cluster-management.io';

describe('ManagedCluster validation, with real RBAC behind the reviews', () => {
  needsCluster();
  const profile = profileNamed('ocm');
  const secretPath = newSecretPath();
  let hub, server, editor, acceptor, blueTeam, bothTeams;
  const inSet = (set) => ({ labels: { [SET_LABEL]: set } });
  const create = (client, object, options?) => client.create(MANAGED_CLUSTERS, {}, object, options);
  const patch = (client, name, change) => client.mergePatch(MANAGED_CLUSTERS, { name }, change);
  const dryRun = { query: { dryRun: 'All' } };

  async function expectBadRequest(call, ...causes) {
    const error = await call.catch((refusal) => refusal);
    expect(error.status).to.equal(400);
    for (const cause of causes) expect(error.message).to.include(cause);
  }

  before(async () => {
    hub = await Hub.start();
    await hub.grant('seedgate', servePermissions(profile));
    await hub.grant(
      'editors',
      [{ apiGroups: [GROUP], resources: ['managedclusters', 'managedclusters/status'], verbs: ['*'] }],
      'Group',
    );
    const joining = (...resourceNames) => [
      { apiGroups: [GROUP], resources: ['managedclustersets/join'], resourceNames, verbs: ['create'] },
    ];
    await hub.grant('blue-team', joining('blue'), 'Group');
    await hub.grant('both-teams', joining('blue', 'green'));
    await hub.grant('acceptor', [
      {
        apiGroups: ['register.open-cluster-management.io'],
        resources: ['managedclusters/accept'],
        resourceNames: ['east', 'west', 'leaving'],
        verbs: ['update'],
      },
    ]);
    editor = await hub.clientFor('editor', ['editors']);
    acceptor = await hub.clientFor('acceptor', ['editors']);
    blueTeam = await hub.clientFor('member', ['editors', 'blue-team']);
    bothTeams = await hub.clientFor('both-teams', ['editors']);
    server = await Server.prepare();
    writeFileSync(join(dirname(server.serving.certificateFile), SECRET_PATH_FILE), secretPath);
    await server.start([
      '--profile=ocm',
      `--kubeconfig=${await hub.kubeconfigFor('seedgate')}`,
      '--allow-anonymous-callers',
    ]);
  });
  after(() => Promise.all([server?.stop(), hub?.stop()]));

  it("is ready and validates on a hub without OCM's CRDs", async () => {
    await server.ready();
    const review = async (username) => {
      const resource = { group: GROUP, version: 'v1', resource: 'managedclusters' };
      const request = {
        uid: 'u',
        operation: 'CREATE',
        resource,
        userInfo: { username },
        object: acceptedCluster('east'),
      };
      const { body } = await server.post(
        { apiVersion: 'admission.k8s.io/v1beta1', kind: 'AdmissionReview', request },
        { path: secretPath + PATH },
      );
      return JSON.parse(body).response;
    };
    await eventually(async () => expect((await review('acceptor')).allowed).to.equal(true));
    expect((await review('editor')).status).to.deep.equal({
      status: 'Failure',
      code: 403,
      reason: 'Forbidden',
      message: `managedclusters/accept.${GROUP} "east" is forbidden: user "editor" may not accept this cluster`,
      details: { group: GROUP, kind: 'managedclusters/accept', name: 'east' },
    });
  });

  describe('once the CRD is installed and the webhook registered', () => {
    before(async () => {
      await hub.install([MANAGED_CLUSTERS], { withStatus: true });
      await hub.apply(managedCluster('from.before', withUrls('http://old'), { finalizers: ['example.org/hold'] }));
      const caBundle = btoa(server.pki.ca.certificate);
      await hub.apply(webhookConfiguration(profile, (path) => ({ url: server.url + secretPath + path, caBundle })));
      await settlesOn(400, () => create(editor, managedCluster('a.b'), dryRun));
    });

    it('refuses an ill-typed object', () =>
      expectBadRequest(
        create(editor, managedCluster('typed', { hubAcceptsClient: 'true' })),
        'spec.hubAcceptsClient is not a boolean',
      ));

    it('refuses a name that cannot be a namespace, or is reserved, even to an admin and without URLs', async () => {
      for (const name of ['a.b', 'x'.repeat(64)]) {
        await expectBadRequest(create(hub.admin, managedCluster(name)), 'is not a valid namespace name');
      }
      for (const name of ['kube-system', 'default', 'managed-clusters']) {
        await expectBadRequest(create(hub.admin, managedCluster(name)), 'is reserved');
      }
      expect(await statusOf(create(editor, managedCluster('x'.repeat(63))))).to.equal(200);
    });

    it('names every fault at once, before it asks who may accept', () => {
      const spec = { hubAcceptsClient: true, ...withUrls('http://h', 'https://good', 'https:///path') };
      return expectBadRequest(create(editor, managedCluster('a.b', spec)), '"a.b"', '"http://h"', '"https:///path"');
    });

    it('checks new URLs in an update, and lets a cluster with an old fault be deleted', async () => {
      await expectBadRequest(
        patch(editor, 'from.before', { spec: withUrls('http://old', 'http://new') }),
        '"http://new"',
      );
      await patch(editor, 'from.before', { spec: withUrls('http://old', 'https://new:6443') });
      await editor.delete(MANAGED_CLUSTERS, { name: 'from.before' });
      await patch(editor, 'from.before', { metadata: { finalizers: [] } });
      expect(await editor.get(MANAGED_CLUSTERS, { name: 'from.before' })).to.equal(undefined);
    });

    it('lets only a user with the right for that name create an accepted cluster, in a dry run too', async () => {
      await expectForbidden(create(editor, acceptedCluster('east'), dryRun), 'user "editor" may not accept');
      await expectForbidden(create(acceptor, acceptedCluster('north')), 'user "acceptor" may not accept');
      await create(acceptor, acceptedCluster('east'));
    });

    it('asks in an update only when acceptance is turned on', async () => {
      await create(editor, managedCluster('west'));
      await expectForbidden(patch(editor, 'west', { spec: { hubAcceptsClient: true } }), 'managedclusters/accept');
      await patch(acceptor, 'west', { spec: { hubAcceptsClient: true } });
      await patch(editor, 'west', { spec: { leaseDurationSeconds: 30 } });
      await patch(editor, 'west', { spec: { hubAcceptsClient: false } });
    });

    it('refuses acceptance into a terminating namespace, before it asks who may accept', async () => {
      await hub.ensureNamespace('leaving');
      await create(acceptor, acceptedCluster('leaving'), dryRun);
      await hub.admin.delete(NAMESPACES, { name: 'leaving' });
      await expectForbidden(create(editor, acceptedCluster('leaving')), 'the namespace "leaving" is terminating');
      await create(editor, managedCluster('leaving'));
      await expectForbidden(patch(acceptor, 'leaving', { spec: { hubAcceptsClient: true } }), 'is terminating');
    });

    it('needs the right to join a set, by user or by group, and asks about acceptance first', async () => {
      await expectForbidden(create(editor, acceptedCluster('south', inSet('blue'))), 'managedclusters/accept');
      await expectForbidden(
        create(editor, managedCluster('south', {}, inSet('blue'))),
        `managedclustersets/join.${GROUP} "blue"`,
      );
      await create(editor, managedCluster('no-set', {}, inSet('')));
      await create(blueTeam, managedCluster('south', {}, inSet('blue')));
      await patch(editor, 'south', { metadata: { labels: { tier: 'prod' } } });
    });

    it('needs the old set and then the new one for a move, and the old one to leave', async () => {
      await create(blueTeam, managedCluster('moving', {}, inSet('blue')));
      await expectForbidden(
        patch(editor, 'moving', { metadata: inSet('green') }),
        'remove a cluster from the set "blue"',
      );
      await expectForbidden(
        patch(blueTeam, 'moving', { metadata: inSet('green') }),
        'add a cluster to the set "green"',
      );
      await patch(bothTeams, 'moving', { metadata: inSet('green') });
      await expectForbidden(
        patch(blueTeam, 'moving', { metadata: inSet(null) }),
        'remove a cluster from the set "green"',
      );
      await patch(bothTeams, 'moving', { metadata: inSet(null) });
    });

    it('logs what it admits and refuses, whoever the caller', async () => {
      await expectForbidden(create(editor, acceptedCluster('logged'), dryRun));
      await expectBadRequest(create(hub.admin, managedCluster('a.b'), dryRun));
      await create(bothTeams, managedCluster('logged', {}, inSet('blue')), dryRun);
      await eventually(() => {
        const records = server
          .decisions()
          .map(({ type, user, decision, rule }) => `${type} ${user} ${decision} ${rule}`);
        expect(records).to.include.members([
          'admission editor deny managedclusters/accept',
          'admission admin deny managedclusters/valid',
          'admission both-teams allow managedclusters/valid',
        ]);
      });
    });

    it('says so when its own look-ups fail, and still admits what needs none', async () => {
      await hub.grant('seedgate', []);
      const self = { user: 'seedgate', groups: [] };
      await eventually(async () =>
        expect(await isAllowed(hub.admin, self, { verb: 'get', resource: 'namespaces' })).to.equal(false),
      );
      await expectForbidden(
        create(hub.admin, acceptedCluster('late')),
        'lookup failed, so try again: cannot get namespaces',
      );
      await expectForbidden(
        create(hub.admin, managedCluster('late', {}, inSet('blue'))),
        'cannot create subjectaccessreviews',
      );
      await create(editor, managedCluster('late'));

      await hub.grant('seedgate', servePermissions(profile));
      await settlesOn(200, () => create(hub.admin, acceptedCluster('mended'), dryRun));
    });
  });
});
