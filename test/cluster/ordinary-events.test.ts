import { expect } from 'chai';
import { SHOOTS } from '../../src/products/gardener/resources.js';
import { placeQuarantine } from '../../src/quarantine/store.js';
import { needsCluster } from '../support/binaries.js';
import { FaultRig } from '../support/fault-rig.js';
import { firstTries } from '../support/first-tries.js';
import { gardenlet, onSecret } from '../support/gardener.js';
import { eventually } from '../support/processes.js';
import { Saboteur } from '../support/proxies.js';
import { runSeedgate } from '../support/seedgate.js';

const DEFINITIONS = {
  group: 'apiextensions.k8s.io',
  version: 'v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
  namespaced: false,
};
// Only Gardener's own rules let an agent delete a Secret because nothing refers to it.
const OFF = '--hardening=off';
const SHOOT_DEFINITION = { name: 'shoots.core.gardener.cloud' };

describe('ordinary events on a hub', () => {
  needsCluster();
  let rig, saboteur, kubeconfig;

  const strangerDeletes = (name) => rig.server.ask(gardenlet('gcp'), onSecret('delete', name));
  const installed = (value) =>
    eventually(async () =>
      expect(await rig.server.metric('seedgate_informer_installed{kind="Shoot"}')).to.equal(value),
    );

  /** The objects stay in storage, as they do when an APIService is deleted. */
  async function serveShoots(served) {
    const { spec } = await rig.hub.admin.get(DEFINITIONS, SHOOT_DEFINITION);
    await rig.hub.admin.mergePatch(DEFINITIONS, SHOOT_DEFINITION, {
      spec: { versions: [{ ...spec.versions[0], served }] },
    });
  }

  before(async () => {
    rig = await FaultRig.start();
    saboteur = await Saboteur.before(rig.hub);
    kubeconfig = rig.hub.writeKubeconfig({ token: 'unused' }, saboteur.url);
    await (await rig.serve(kubeconfig, 4, OFF)).ready();
  });
  after(async () => {
    saboteur?.close();
    await rig?.stop();
  });

  it('one kind that cannot be read leaves the questions that do not rest on it', async () => {
    await rig.grant('one-stale', 'aws');
    saboteur.intercept = ({ path }, response) => path.endsWith('/serviceaccounts') && response.writeHead(500).end();
    await eventually(async () =>
      expect((await rig.server.health('/readyz')).body).to.include('serviceaccounts: stale'),
    );
    await rig.grant('while-stale', 'aws');
    expect(await rig.read('gcp', 'one-stale')).to.equal('unavailable');
    expect(await strangerDeletes('unheard-of')).to.equal('unavailable');
    expect(await rig.server.health('/startedz')).to.include({ status: 200 });
    saboteur.intercept = () => false;
    await rig.server.ready();
  });

  it('quarantines that cannot be read stay in force, and nobody else is allowed anything', async () => {
    await rig.grant('unsynced', 'aws');
    await placeQuarantine(rig.hub.admin, 'cut-off', 'stolen');
    const withoutGraph = (seed) => rig.server.ask(gardenlet(seed), onSecret('get', 'any', `seed-${seed}`));
    await eventually(async () => expect(await withoutGraph('cut-off')).to.equal('no-opinion'));
    saboteur.intercept = ({ path }, response) => path.endsWith('/clusterroles') && response.writeHead(500).end();
    await rig.settlesOn('unavailable', 'aws', 'unsynced');
    await eventually(async () => expect((await rig.server.health('/readyz')).body).to.match(/clusterroles\S*: stale/));
    expect([await withoutGraph('cut-off'), await withoutGraph('aws')]).to.deep.equal(['no-opinion', 'unavailable']);
    saboteur.intercept = () => false;
    await rig.server.ready();
  });

  it('a kind that stops being served is unknown, and gives no absence after a fresh start either', async () => {
    await rig.grant('unserved', 'aws');
    await serveShoots(false);
    await installed(0);
    expect(await rig.read('aws', 'unserved')).to.equal('unavailable');
    expect(await strangerDeletes('unserved.ssh-keypair')).to.equal('unavailable');
    expect((await rig.server.health('/readyz')).body).to.include('shoots.core.gardener.cloud: no longer served');

    await (await rig.serve(kubeconfig, 4, OFF)).ready();
    expect(await rig.read('aws', 'unserved')).to.equal('no-opinion');
    expect(await strangerDeletes('unserved.ssh-keypair')).to.equal('unavailable');
    const question = [
      'delete',
      'secrets/unserved.ssh-keypair',
      '-n',
      'garden-dev',
      '--profile=gardener-1.71',
      OFF,
      `--kubeconfig=${kubeconfig}`,
    ];
    for (const command of [['explain', '--agent=gcp'], ['who-can']]) {
      const { code, stdout, stderr } = await runSeedgate([...command, ...question]);
      expect(code).to.equal(2);
      expect(stderr).to.include('not served by this cluster').and.to.include('shoots.core.gardener.cloud');
      expect(stdout + stderr)
        .to.include('may be incomplete')
        .and.not.to.match(/may not|No agent/);
    }

    await serveShoots(true);
    await rig.settlesOn('allow', 'aws', 'unserved');
    await eventually(async () => expect(await strangerDeletes('unheard-of')).to.equal('allow'));
    expect(await strangerDeletes('unserved.ssh-keypair')).to.equal('no-opinion');
  });

  it('a removed CRD is unknown until it is back', async () => {
    await rig.grant('reinstalled', 'aws');
    await rig.hub.admin.delete(DEFINITIONS, SHOOT_DEFINITION);
    await installed(0);
    expect(await strangerDeletes('reinstalled.ssh-keypair')).to.equal('unavailable');
    await rig.hub.install([SHOOTS]);
    await rig.grant('reinstalled', 'gcp');
    await rig.settlesOn('no-opinion', 'aws', 'reinstalled');
  });

  it('an agent that is ahead of the graph meets no 403, and no other may delete its Secret meanwhile', async () => {
    saboteur.eventDelayMs = 25;
    await (await rig.serve(kubeconfig, 4, OFF, '--refusal-grace=0s')).ready();
    expect((await firstTries(rig, saboteur, 20, 'impatient')).refusedOwners).to.be.above(0);

    // Far more than the default, which a busy machine could outlast. The benchmark tries the default.
    await (await rig.serve(kubeconfig, 20, OFF, '--refusal-grace=2s')).ready();
    const { fullLists, ...wrong } = await firstTries(rig, saboteur, 300);
    expect(wrong).to.deep.equal({ refusedOwners: 0, allowedStrangers: 0 });
    expect(fullLists).to.be.above(0);
  });
});
