import { join } from 'node:path';
import { expect } from 'chai';
import { servePermissions } from '../../src/install/permissions.js';
import { SECRETS } from '../../src/kube/resources.js';
import { GARDENLETS, MANAGED_SEEDS, SEEDS } from '../../src/products/gardener/resources.js';
import { needsCluster, PROJECT_ROOT } from '../support/binaries.js';
import { gardenlet, managedSeed, secret, shoot } from '../support/gardener.js';
import { fleetOf } from '../support/gardener-fleet.js';
import { GatedHub } from '../support/gated-hub.js';
import { statusOf } from '../support/hub.js';
import { hubAudit } from '../support/hub-audit.js';
import { eventually } from '../support/processes.js';
import { settlesOn } from '../support/scripted-agent.js';

const profile = 'gardener-1.149';
const ACCOUNT = 'system:serviceaccount:seedgate:seedgate';
const FLOW_CONTROL = 'flowcontrol.apiserver.k8s.io/v1';

describe("admission's look-ups on a real API server", () => {
  needsCluster('kubectl');
  const { backup, objects, token } = fleetOf(profile);
  const audit = hubAudit(ACCOUNT);
  const names = Array.from({ length: 20 }, (_, index) => `m${index}`);
  const naming = (name, secretName = name) => managedSeed(name, name, 'None', backup(`garden/${secretName}`));
  let gated, hub, agent;

  const create = (object, client = agent) =>
    client.create(SECRETS, { namespace: object.metadata.namespace }, object, { query: { dryRun: 'All' } });
  const creating = (name) => statusOf(create(secret(name, 'garden')));
  const hubMetric = async (name, ...labels) => {
    const { stdout } = await hub.kubectl(hub.adminKubeconfig, ['get', '--raw=/metrics']);
    const lines = stdout.split('\n').filter((line) => [`${name}{`, ...labels].every((part) => line.includes(part)));
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  };

  before(async () => {
    // So few seats that twenty writes fill their priority level.
    const seats = ['--max-requests-inflight=15', '--max-mutating-requests-inflight=15'];
    gated = await GatedHub.prepare({ profile, flags: [...audit.flags, ...seats] });
    ({ hub } = gated);
    for (const file of ['base/account.yaml', 'components/flow-control/flow-control.yaml']) {
      const applied = await hub.kubectl(hub.adminKubeconfig, ['apply', '-f', join(PROJECT_ROOT, 'manifests', file)]);
      expect(applied).to.include({ code: 0, stderr: '' });
    }
    await hub.grant(ACCOUNT, servePermissions(gated.profile));
    gated.kubeconfig = await hub.kubeconfigFor(ACCOUNT);
    await hub.apply(...objects, ...names.flatMap((name) => [shoot(name, 'aws', {}, 'garden'), naming(name)]));
    await gated.restartSeedgate();
    await gated.registerAdmission();
    agent = await gated.agentClient('aws');
    await settlesOn(403, () => create(secret('unknown', 'garden')));
  });
  after(() => gated?.stop());

  it("read nothing for a Secret of an unknown name, and two objects for a ManagedSeed's", async () => {
    expect(await audit.callsDuring(async () => expect(await creating('other')).to.equal(403))).to.deep.equal([]);
    expect(await audit.callsDuring(async () => expect(await creating('m7')).to.equal(200))).to.deep.equal([
      'get managedseeds/m7',
      'get shoots/m7',
    ]);
  });

  it('follow a ManagedSeed that was changed a moment ago', async () => {
    for (let round = 1; round <= 10; round++) {
      await hub.apply(naming('m0', `round-${round}`));
      const statuses = await Promise.all([creating(`round-${round}`), creating(`round-${round - 1}`)]);
      expect(statuses).to.deep.equal([200, 403]);
    }
    await hub.apply(naming('m0'));
  });

  it('do not queue behind the writes that wait for them, under the shipped FlowSchema', async () => {
    expect(await Promise.all(names.map(creating))).to.deep.equal(names.map(() => 200));
    const dispatched = 'apiserver_flowcontrol_dispatched_requests_total';
    expect(await hubMetric(dispatched, 'flow_schema="seedgate"', 'priority_level="seedgate"')).to.be.at.least(40);
  });

  it('outlast a 429', async () => {
    const limited = { nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: { type: 'Reject' } };
    const metadata = { name: 'narrow' };
    const resourceRules = [{ verbs: ['get'], apiGroups: ['*'], resources: ['managedseeds'], namespaces: ['*'] }];
    const rules = [{ subjects: [{ kind: 'User', user: { name: ACCOUNT } }], resourceRules }];
    const spec = { priorityLevelConfiguration: metadata, matchingPrecedence: 2, rules };
    const schema = { apiVersion: FLOW_CONTROL, kind: 'FlowSchema', metadata, spec };
    await hub.apply(
      { apiVersion: FLOW_CONTROL, kind: 'PriorityLevelConfiguration', metadata, spec: { type: 'Limited', limited } },
      schema,
    );
    const rejected = () => hubMetric('apiserver_flowcontrol_rejected_requests_total', 'flow_schema="narrow"');
    // Such a level still has one seat, so it takes several writes at once.
    const { user, groups } = gardenlet('aws');
    const unqueued = await hub.clientFor(user, [...groups, 'system:masters']);
    const statuses = [];
    await eventually(async () => {
      statuses.push(...names.slice(0, 8).map((name) => statusOf(create(secret(name, 'garden'), unqueued))));
      expect(await rejected()).to.be.above(0);
    });
    await hub.delete(schema);
    expect(await Promise.all(statuses)).to.have.members(statuses.map(() => 200));
  });

  it('need no kind that the request does not rest on', () =>
    hub.withoutKind(GARDENLETS, async () => {
      expect(await creating('m7')).to.equal(200);
      expect(await statusOf(create(token('by-token')))).to.equal(200);
    }));

  it('do not take a kind that is not served for an absent Seed, after a fresh start either', async () => {
    const forJoinedSeed = async () => (await create(token('settled')).catch((error) => error)).message;
    // RBAC allows these writes, so that admission alone stands in their way.
    await hub.grant(
      'gardener.cloud:system:seeds',
      [{ apiGroups: [''], resources: ['secrets'], verbs: ['create'] }],
      'Group',
    );
    expect(await forJoinedSeed()).to.include('is already bootstrapped');
    await hub.withoutKind(SEEDS, async () => {
      expect(await forJoinedSeed()).to.include('lookup failed: cannot get seeds');
      await gated.restartSeedgate();
      expect(await forJoinedSeed()).to.include('lookup failed: cannot get seeds');
    });
  });

  it('do not call a Secret foreign while ManagedSeeds are not served', () =>
    hub.withoutKind(MANAGED_SEEDS, async () => {
      expect(await creating('m7')).to.equal(500);
      await gated.restartSeedgate();
      expect(await creating('m7')).to.equal(500);
    }));
});
