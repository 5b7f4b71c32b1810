import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { chosenGuard } from '../../src/cli/commands/guard.js';
import { Installer } from '../../src/guard/installer.js';
import { BINDINGS, POLICIES, renderGuard } from '../../src/guard/render.js';
import { CLUSTER_ROLE_BINDINGS } from '../../src/kube/resources.js';
import { needsCluster } from '../support/binaries.js';
import { Hub, statusOf } from '../support/hub.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { jsonLines, runSeedgate, startSeedgate } from '../support/seedgate.js';
import { step, STEPS_TIMEOUT_MS } from '../support/steps.js';

const PRESET = ['--preset', 'hypershift'];
const PROXIES = { group: 'config.openshift.io', version: 'v1', kind: 'Proxy', plural: 'proxies', namespaced: false };
const CLUSTER = { name: 'cluster' };

describe('seedgate guard with the hypershift preset', () => {
  needsCluster('kubectl');
  const dir = scratchFolder();
  const kubeconfig = join(dir, 'kubeconfig');
  const guard = chosenGuard({ preset: 'hypershift' });
  const [{ policy, binding }] = renderGuard(guard);
  let hub,
    operator,
    edits = 0;
  /** The results of the set-up: of creating what `render` prints, of `apply`, and of an edit straight after it. */
  let created, applied, refusal;

  const editProxy = (client) => client.mergePatch(PROXIES, CLUSTER, { spec: { httpProxy: `proxy-${edits++}` } });
  const restartApiServer = async () => {
    await hub.apiServer.stop();
    await hub.startApiServer();
  };

  before(async () => {
    hub = await Hub.start();
    const ca = hub.pki.ca.certificateFile;
    const flags = ['--dir', dir, '--server', hub.url, '--certificate-authority', ca, '--client-ca-file', ca];
    const { code, stderr } = await runSeedgate(['guard', 'identity', ...PRESET, ...flags]);
    expect(code, stderr).to.equal(0);
    operator = await hub.connect(kubeconfig);
    await hub.install([PROXIES]);
    await hub.apply({ apiVersion: 'config.openshift.io/v1', kind: 'Proxy', metadata: CLUSTER, spec: {} });

    expect(await statusOf(operator.get(PROXIES, CLUSTER))).to.equal(401);
    // This file is the API server's --client-ca-file.
    copyFileSync(join(dir, 'client-ca.crt'), ca);
    await restartApiServer();
    await hub.kubectl(hub.adminKubeconfig, ['apply', '-f', join(dir, 'clusterrolebinding.yaml')]);
    await eventually(() => operator.get(PROXIES, CLUSTER));

    const { stdout } = await runSeedgate(['guard', 'render', ...PRESET]);
    created = await hub.kubectl(kubeconfig, ['create', '--dry-run=server', '-o', 'name', '-f', '-'], stdout);
    applied = await runSeedgate(['guard', 'apply', ...PRESET, '--kubeconfig', kubeconfig]);
    refusal = await editProxy(hub.admin).catch((error) => error);
  });
  after(() => hub?.stop());

  it('renders what kubectl takes', () => {
    expect(created.stderr).to.equal('');
    expect(created.stdout.match(/(?<=\/hypershift\.).*(?=-binding)/g).join()).to.equal(
      'config,mirror,icsp,definitions,user-access',
    );
  });

  it('refuses an admin, and admits a label change and the designated certificate, as soon as apply ends', async () => {
    const { code, stdout, stderr } = applied;
    expect(code, stderr).to.equal(0);
    expect(stdout).to.include('hypershift.config is in force for proxies.config.openshift.io');
    expect(stderr).to.include('oauths.config.openshift.io: the cluster does not serve it yet');

    expect(refusal.status).to.equal(422);
    expect(refusal.message).to.include('make the change in its HostedCluster');
    expect(await statusOf(hub.admin.mergePatch(PROXIES, CLUSTER, { metadata: { labels: { a: 'b' } } }))).to.equal(200);
    expect(await statusOf(editProxy(operator))).to.equal(200);
  });

  it("keeps an admin from removing the designated user's rights", async () => {
    const address = { name: 'hcco-cluster-admin' };
    expect(await statusOf(hub.admin.delete(CLUSTER_ROLE_BINDINGS, address))).to.equal(422);
    expect(await statusOf(hub.admin.mergePatch(CLUSTER_ROLE_BINDINGS, address, { subjects: [] }))).to.equal(422);
  });

  it('stores nothing when the only difference is a default that the API server fills in', async () => {
    const [rendered] = renderGuard(guard);
    delete rendered.policy.spec.failurePolicy;
    const actions = [];
    await new Installer(hub.admin, guard).install(rendered, ({ action }) => actions.push(action));
    expect(actions).to.deep.equal(['unchanged', 'unchanged']);
  });

  describe('watch', () => {
    let watch, health;
    const isReady = () =>
      watch.until(async () => expect(await (await fetch(`${health}/readyz`)).text()).to.equal('ok\n'));
    const isRestored = (resource, wanted) =>
      watch.until(async () => {
        const live = await hub.admin.get(resource, wanted.metadata);
        expect(live.spec).to.deep.equal(wanted.spec);
        expect(live.metadata.labels).to.include(wanted.metadata.labels);
      });

    before(async () => {
      await hub.admin.mergePatch(POLICIES, policy.metadata, { metadata: { labels: null } });
      const flags = ['--kubeconfig', kubeconfig, '--bind-address', '127.0.0.1', '--health-port', '0'];
      watch = startSeedgate(['guard', 'watch', ...PRESET, ...flags]);
      health = await watch.until(() => jsonLines(watch.stderr)[0].health);
      await isReady();
    });
    after(() => watch?.stop());

    it('undoes each harm with one write, until it is stopped', async () => {
      await step('knows its policy though the label was taken off before it started', () =>
        isRestored(POLICIES, policy),
      );

      await step('brings back a deleted policy and a deleted binding', async () => {
        await hub.delete(policy, binding);
        await isRestored(POLICIES, policy);
        await isRestored(BINDINGS, binding);
      });

      await step('restores the whole spec and the label, and leaves other metadata', async () => {
        const nothing = { objectSelector: { matchLabels: { never: 'set' } } };
        await hub.admin.mergePatch(BINDINGS, binding.metadata, { spec: { matchResources: nothing } });
        await hub.admin.mergePatch(POLICIES, policy.metadata, {
          metadata: { labels: null, annotations: { note: 'mine' }, managedFields: [{}] },
          spec: {
            failurePolicy: 'Ignore',
            matchConstraints: nothing,
            matchConditions: [{ name: 'off', expression: 'false' }],
          },
        });
        await isRestored(POLICIES, policy);
        await isRestored(BINDINGS, binding);
        expect((await hub.admin.get(POLICIES, policy.metadata)).metadata.annotations).to.deep.equal({ note: 'mine' });
      });

      await step('carries on after the API server restarts', async () => {
        await restartApiServer();
        await hub.delete(policy);
        await isRestored(POLICIES, policy);
        await isReady();
        await eventually(async () => expect(await statusOf(editProxy(hub.admin))).to.equal(422));
      });

      await step('has written once for each harm and no more, and ends cleanly', async () => {
        expect(await (await fetch(`${health}/metrics`)).text()).to.include('\nseedgate_guard_restorations_total 5\n');
        expect(await watch.stop('SIGTERM')).to.equal(0);
        expect(jsonLines(watch.stderr).filter(({ msg }) => msg === 'restored')).to.have.length(5);
      });
    }).timeout(STEPS_TIMEOUT_MS);
  });
});
