import { cpSync, renameSync, rmSync } from 'node:fs';
import { expect } from 'chai';
import { needsCluster } from '../support/binaries.js';
import { FaultRig } from '../support/fault-rig.js';
import { secret } from '../support/gardener.js';
import { eventually } from '../support/processes.js';
import { Link, Saboteur } from '../support/proxies.js';
import { runSeedgate } from '../support/seedgate.js';

describe('faults of the API server and etcd', function () {
  this.timeout(180_000);
  needsCluster();
  let rig, toEtcd;

  before(async () => {
    rig = await FaultRig.start({ etcdVia: async (port) => (toEtcd = await Link.to(port)).port });
    await (await rig.serve(await rig.hub.kubeconfigFor('seedgate'))).ready();
  });
  after(async () => {
    await rig?.stop();
    toEtcd?.close();
  });

  /** Moves a Shoot from aws to gcp, and returns a function that puts etcd back to before the move. */
  async function moveAfterBackup(name) {
    const { hub } = rig;
    await rig.grant(name, 'aws');
    hub.etcd.child.kill('SIGSTOP');
    cpSync(hub.etcdFolder, `${hub.etcdFolder}.backup`, { recursive: true });
    hub.etcd.child.kill('SIGCONT');
    // Enough revisions that the restored etcd does not catch up with the lost ones during the test.
    for (let index = 0; index < 40; index++) await rig.place(name, index % 2 ? 'gcp' : 'metal');
    await rig.settlesOn('allow', 'gcp', name);
    return async () => {
      await hub.etcd.stop();
      rmSync(hub.etcdFolder, { recursive: true });
      renameSync(`${hub.etcdFolder}.backup`, hub.etcdFolder);
      hub.startEtcd();
    };
  }

  it('goes stale when the API server is cut off from etcd, though its watches still look healthy', async () => {
    await rig.grant('cut-off', 'aws');
    toEtcd.freeze();
    await rig.outlastLimit();
    expect(await rig.read('aws', 'cut-off')).to.equal('unavailable');
    toEtcd.thaw();
    toEtcd.dropConnections();
    await rig.grant('cut-off', 'gcp');
    await rig.settlesOn('no-opinion', 'aws', 'cut-off');
  });

  // With etcd 3.5 an API server answers consistent lists from its watch cache. With 3.4 it does so only if told.
  it('follows etcd back to an earlier state under an API server that keeps running, wherever lists come from', async () => {
    const saboteur = await Saboteur.before(rig.hub);
    saboteur.intercept = ({ isList, query }) => void (isList && query.set('resourceVersion', '0'));
    const listingFromCache = rig.hub.writeKubeconfig({ token: 'unused' }, saboteur.url);
    const others = [await rig.another(listingFromCache)];
    try {
      const restore = await moveAfterBackup('under');
      await others[0].settlesOn('allow', 'gcp', 'under');
      await restore();
      await rig.outlastLimit();
      others.push(await rig.another(listingFromCache));
      const rigs = [rig, ...others];
      for (const each of rigs) {
        expect(await each.read('gcp', 'under')).not.to.equal('allow');
        await each.settlesOn('allow', 'aws', 'under');
        await eventually(() => expect(each.server.program.stderr).to.include('watch cache is ahead of etcd'));
      }
      const question = ['who-can', 'get', 'secrets/under', '-n', 'garden-dev', '--profile=gardener-1.71'];
      const asked = await runSeedgate([...question, `--kubeconfig=${listingFromCache}`]);
      expect(asked).to.include({ code: 2, stdout: '' });
      expect(asked.stderr).to.include('watch cache is ahead of etcd');

      // The cache holds the lost move, would replay it to a watch, and still lists it once etcd has caught up.
      for (const writes of [0, 100]) {
        for (let index = 0; index < writes; index++) await rig.hub.apply(secret(`filler-${index}`));
        await rig.outlastLimit();
        for (const each of rigs) expect(await each.read('gcp', 'under')).not.to.equal('allow');
      }
    } finally {
      await Promise.all(others.map(({ server }) => server.stop()));
      saboteur.close();
    }
  });

  it('goes stale while the API server is down, backs off, and heals when it is back', async () => {
    await rig.grant('restart', 'aws');
    await rig.hub.apiServer.stop();
    const failures = () => rig.server.metric('seedgate_informer_failures_total{kind="Shoot"}');
    const [before, since] = [await failures(), performance.now()];
    await rig.outlastLimit();
    expect(await rig.read('aws', 'restart')).to.equal('unavailable');
    // A slow machine only makes the retries fewer.
    expect((await failures()) - before).to.be.within(1, 4 + (performance.now() - since) / 750);
    await rig.hub.startApiServer();
    await rig.grant('restart', 'gcp');
    await rig.settlesOn('no-opinion', 'aws', 'restart');
  });

  it('follows etcd back to an earlier state across a restart of the API server', async () => {
    const restore = await moveAfterBackup('across');
    await rig.hub.apiServer.stop();
    await restore();
    await Promise.all([rig.hub.startApiServer(), rig.outlastLimit()]);
    expect(await rig.read('gcp', 'across')).not.to.equal('allow');
    await rig.settlesOn('allow', 'aws', 'across');
    await rig.grant('after-restore', 'gcp');
  });
});
