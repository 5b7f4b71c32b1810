import { expect } from 'chai';
import { WEBHOOK_CONFIGURATIONS } from '../../src/core/admission/registration.js';
import { servePermissions } from '../../src/install/permissions.js';
import { pathOf } from '../../src/kube/client/client.js';
import { CLUSTER_ROLES, CONFIG_MAPS, LEASES, SECRETS } from '../../src/kube/resources.js';
import { needsCluster } from '../support/binaries.js';
import { GatedHub } from '../support/gated-hub.js';
import { statusOf } from '../support/hub.js';
import { eventually } from '../support/processes.js';
import { acme, backup, onSecret, PROFILE_FILE, TO_SECRET, TO_SITE } from '../support/profile-files.js';
import { settlesOn } from '../support/scripted-agent.js';
import { runSeedgate } from '../support/seedgate.js';

describe('a profile without any admission rule, served with no flag', () => {
  needsCluster();
  const BACKUPS = { group: 'acme.example', version: 'v1', kind: 'Backup', plural: 'backups', namespaced: true };
  const DRY_RUN = { query: { dryRun: 'All' } };
  const inOps = (name?) => ({ namespace: 'ops', name });
  const secret = (name, rest = {}) => ({ apiVersion: 'v1', kind: 'Secret', metadata: inOps(name), ...rest });
  let gated, hub, east;

  const outcomeOf = (call) => call.then(() => 'admitted', String);
  const create = (spec) => outcomeOf(east.create(BACKUPS, inOps(), backup(spec, { name: 'new' }), DRY_RUN));
  const patch = (changes) => outcomeOf(east.mergePatch(BACKUPS, inOps('db'), changes, DRY_RUN));
  const heartbeat = () => east.mergePatch(LEASES, inOps('east'), { spec: { holderIdentity: 'east' } });
  const OWN = { site: 'east', secretName: 'db-key' };
  const becomes = (answer, words) => eventually(async () => expect(await answer()).to.include(words));

  before(async () => {
    acme({
      edges: [TO_SITE, TO_SECRET, { ...TO_SECRET, id: 'more', from: 'Secret:{namespace}/{spec.keys[]}' }],
      grants: [
        { kind: 'Secret', id: 'path', verbs: ['get'], needs: 'path' },
        { kind: 'Secret', id: 'reports', verbs: ['create'], namespaces: ['ops'], unchecked: 'It is a test.' },
        { kind: 'Secret', id: 'sweep', verbs: ['deletecollection'], fieldSelector: 'type=acme/{agent}' },
        { kind: 'Backup', id: 'path', verbs: ['get', 'patch'], needs: 'path' },
        { kind: 'Backup', id: 'create', verbs: ['create'] },
        { kind: 'Lease', id: 'heartbeat', verbs: ['patch'], names: ['ops/{agent}'] },
      ],
    });
    ({ hub } = gated = await GatedHub.start({ profile: PROFILE_FILE }));
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: inOps('east') };
    const mail = backup({ site: 'west', secretName: 'mail-key' }, { name: 'mail' });
    await hub.apply(backup(OWN), mail, secret('db-key'), secret('mail-key'), lease);
    east = await gated.agentClient('east');
  });
  beforeEach(async () => {
    await gated.registerAdmission();
    await becomes(() => create({ site: 'west' }), 'lead to Site:west');
  });
  after(() => gated?.stop());

  it('lets an agent keep a finalizer and use a key that it has, but widen nothing', async () => {
    expect(await patch({ metadata: { finalizers: ['acme.example/agent'] } })).to.equal('admitted');
    expect(await create(OWN)).to.equal('admitted');
    expect(await create({ ...OWN, secretName: 'mail-key' })).to.include('would let it get Secret:ops/mail-key');
    expect(await patch({ spec: { secretName: 'mail-key' } })).to.include('would let it get Secret:ops/mail-key');
    expect(await patch({ spec: { site: 'west' } })).to.include('lead to Site:west');
  });

  it("refuses an owner reference, an account's token and an object past the limit", async () => {
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: '1' }];
    expect(await patch({ metadata: { ownerReferences } })).to.include('an object that it may delete');
    const metadata = { name: 'report', annotations: { 'kubernetes.io/service-account.name': 'admin' } };
    const ofType = (type) => outcomeOf(east.create(SECRETS, inOps(), { metadata, type }, DRY_RUN));
    expect(await ofType('Opaque')).to.equal('admitted');
    expect(await ofType('kubernetes.io/service-account-token')).to.include('type must not be');
    const keys = Array.from({ length: 50_000 }, (_, index) => `key-${index}`);
    expect(await create({ ...OWN, keys })).to.include('too large for seedgate');
  });

  it('admits a deletion by the field selector of a grant', async () => {
    await hub.apply(secret('swept', { type: 'acme/east' }));
    await east.call({ method: 'DELETE', path: pathOf(SECRETS, inOps()), query: { fieldSelector: 'type=acme/east' } });
    expect(await hub.admin.get(SECRETS, inOps('swept'))).to.equal(undefined);
  });

  it('refuses a write through a leftover binding, also to an approval', async () => {
    const { user, groups } = gated.profile.identity.userOf('east');
    const bound = await hub.clientFor(user, [...groups, 'system:masters']);
    const write = (resource, name) => outcomeOf(bound.create(resource, inOps(), { metadata: { name } }));
    expect(await write(CONFIG_MAPS, 'new')).to.include('does not allow this write');
    expect(await write(CLUSTER_ROLES, 'seedgate:approved-references:east')).to.include('no agent may write');
  });

  it('follows the approvals of the command that a refusal names, without a restart', async () => {
    const spec = { site: 'east', secretName: 'new-key', keys: ['other-key'] };
    const [, command] = /seedgate (approve-references .*)$/.exec(await create(spec));
    const run = (words) => runSeedgate([...words.split(' '), `--kubeconfig=${hub.adminKubeconfig}`]);
    expect((await run(command)).code).to.equal(0);
    await becomes(() => create(spec), 'admitted');
    expect((await run('approve-references')).stdout).to.match(/east +Secret:ops\/new-key\neast +Secret:ops\/other-key/);

    expect((await run('approve-references east Secret:ops/other-key --revoke')).code).to.equal(0);
    await becomes(() => create(spec), 'approve-references east Secret:ops/other-key');
    expect((await run('approve-references east Secret:ops/other-key --revoke')).stderr).to.include('is not approved');
    expect((await run('approve-references east secrets/new-key')).stderr).to.include('such as Secret:');
  });

  const registration = { name: 'seedgate' };
  const withFirstWebhook = (path, value) =>
    hub.admin.call({
      method: 'PATCH',
      path: pathOf(WEBHOOK_CONFIGURATIONS, registration),
      contentType: 'application/json-patch+json',
      body: [{ op: 'replace', path: `/webhooks/0/${path}`, value }],
    });
  for (const [what, warning, words] of [
    ['is deleted', () => hub.admin.delete(WEBHOOK_CONFIGURATIONS, registration), 'does not exist'],
    ['is older than the profile', () => withFirstWebhook('rules', []), 'does not cover it'],
    ['fails open', () => withFirstWebhook('failurePolicy', 'Ignore'), 'does not cover it'],
  ]) {
    it(`grants no write that needs admission while the registration ${what}, but reads and heartbeats`, async () => {
      expect(await gated.server.metric('seedgate_admission_registered')).to.equal(1);
      await warning();
      await becomes(() => create(OWN), words);
      expect(await patch({ spec: { secretName: 'mail-key' } })).to.include(words);
      expect(await gated.server.metric('seedgate_admission_registered')).to.equal(0);
      expect(await statusOf(east.get(SECRETS, inOps('db-key')))).to.equal(200);
      expect(await statusOf(heartbeat())).to.equal(200);
    });
  }

  it('allows nothing, and is not ready, while it may not read the quarantines', async () => {
    const rules = servePermissions(gated.profile);
    await hub.grant(
      'seedgate',
      rules.filter(({ resources }) => !resources.includes('clusterroles')),
    );
    await gated.server.stop();
    await gated.server.start([`--profile=${PROFILE_FILE}`, `--kubeconfig=${gated.kubeconfig}`]);
    try {
      await becomes(async () => (await gated.server.health('/startedz')).body, 'permission to list clusterroles');
      await settlesOn(500, heartbeat);
      expect(await gated.server.ask(gated.profile.identity.userOf('east'), onSecret('get', 'db-key'))).to.equal(
        'unavailable',
      );
    } finally {
      await hub.grant('seedgate', rules);
      await gated.restartSeedgate();
    }
  });

  it('answers a request that waits for the graph before it shuts down', async () => {
    await gated.restartSeedgate(['--refusal-grace=2s']);
    const { server, profile } = gated;
    const answer = server.ask(profile.identity.userOf('east'), onSecret('get', 'unknown'));
    await eventually(async () =>
      expect(await server.metric('seedgate_graph_path_check_duration_seconds_count')).to.equal(1),
    );
    const stopped = server.program.stop('SIGTERM');
    expect([await answer, await stopped]).to.deep.equal(['no-opinion', 0]);
    await gated.restartSeedgate();
  });
});
