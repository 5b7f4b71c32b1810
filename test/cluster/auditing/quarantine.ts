import { expect } from 'chai';
import { WEBHOOK_CONFIGURATIONS } from '../../../src/admission/registration.js';
import { examine } from '../../../src/install/doctor/doctor.js';
import { servePermissions } from '../../../src/install/permissions.js';
import type { KubeClient } from '../../../src/kube/client.js';
import { loadCredentials } from '../../../src/kube/credentials.js';
import { CLUSTER_ROLES, SECRETS } from '../../../src/kube/resources.js';
import { authenticated } from '../../../src/kube/reviews.js';
import { quarantineObject } from '../../../src/policy/quarantines.js';
import { gardenlet, onSecret, secret, secretBinding, seed, shoot } from '../../support/gardener.js';
import type { GatedHub } from '../../support/gated-hub.js';
import { statusOf } from '../../support/hub.js';
import { eventually } from '../../support/processes.js';
import { binding } from '../../support/rbac.js';
import { runSeedgate } from '../../support/seedgate.js';
import { accessReview } from '../../support/server.js';

const EXTENSION = authenticated('system:serviceaccount:seed-eu:extension-dns');
const WITHOUT_GRAPH = onSecret('get', 'any', 'seed-eu');

export function describeQuarantines(gatedHub: () => GatedHub): void {
  describe('a quarantine', () => {
    let gated: GatedHub;
    /** RBAC lets all three do everything. The name of the neighbour's seed holds that of the other two's. */
    let agent: KubeClient, extension: KubeClient, neighbour: KubeClient;
    const everything = binding(
      'everything',
      'cluster-admin',
      [gardenlet('eu'), gardenlet('eu-2'), EXTENSION].map(({ user }) => ({ kind: 'User', name: user })),
    );

    const run = (...words: string[]) =>
      runSeedgate([...words, `--profile=${gated.profile.name}`, `--kubeconfig=${gated.hub.adminKubeconfig}`]);
    const quarantine = (...words: string[]) => run('quarantine', '--serve-user=seedgate', ...words);
    const outcomeOf = (call) => call.then(() => 'admitted', String);
    const unjudgedWrite = (client: KubeClient) =>
      outcomeOf(
        client.call({
          method: 'POST',
          path: '/api/v1/namespaces/default/limitranges',
          query: { dryRun: 'All' },
          body: { metadata: { name: 'new' } },
        }),
      );

    before(async () => {
      gated = gatedHub();
      await gated.registerAdmission();
      // As 0.1.0 registered it.
      const { webhooks } = await gated.hub.admin.get(WEBHOOK_CONFIGURATIONS, { name: 'seedgate' });
      await gated.hub.admin.mergePatch(WEBHOOK_CONFIGURATIONS, { name: 'seedgate' }, { webhooks: [webhooks[0]] });
      await gated.hub.apply(seed('eu'), secret('eu'), secretBinding('eu'), shoot('eu', 'eu'));
      [agent, neighbour] = [await gated.agentClient('eu'), await gated.agentClient('eu-2')];
      extension = await gated.hub.clientFor(EXTENSION.user, EXTENSION.groups);
    });

    it('takes all from the agent and its extensions, without a denial, and logs their attempts', async () => {
      const read = () => statusOf(agent.get(SECRETS, { namespace: 'garden-dev', name: 'eu' }));
      await eventually(async () => expect(await read()).to.equal(200));
      const lease = { verb: 'get', group: 'coordination.k8s.io', resource: 'leases', namespace: 'seed-eu', name: 'a' };
      expect(await gated.server.ask(EXTENSION, lease)).to.equal('allow');

      const { code, stdout } = await quarantine('eu', '--reason', 'stolen \u001b[2J');
      expect(code).to.equal(0);
      expect(stdout)
        .to.match(/^eu is quarantined\n[^]*Open watches/)
        .and.not.include('Note');
      expect(await read()).to.equal(403);
      expect(await gated.server.ask(EXTENSION, lease)).to.equal('no-opinion');
      const { body } = await gated.server.post(accessReview(gardenlet('eu'), WITHOUT_GRAPH));
      expect(JSON.parse(body).status).to.deep.equal({ allowed: false, reason: 'this cluster is quarantined' });
      expect(await gated.server.ask(gardenlet('eu-2'), onSecret('get', 'any', 'seed-eu-2'))).to.equal('allow');
      await eventually(() =>
        expect(gated.server.decisions().findLast(({ user }) => user === EXTENSION.user)).to.include({
          agent: 'eu',
          rule: 'quarantine',
        }),
      );
      expect((await quarantine()).stdout)
        .to.match(/^eu +20\S+ +stolen /m)
        .and.not.include('\u001b');
    });

    it('refuses the writes that RBAC allows, and names the binding', async () => {
      await gated.hub.apply(everything);
      expect((await quarantine('eu', '--reason=stolen')).stdout).to.include('ClusterRoleBinding everything');
      expect(await unjudgedWrite(agent)).to.include('this cluster is quarantined');
      expect(await unjudgedWrite(extension)).to.include('this cluster is quarantined');
      expect(await unjudgedWrite(neighbour)).to.equal('admitted');
    });

    it('is neither lifted nor placed by an agent whom RBAC would let', async () => {
      const name = 'seedgate:quarantine:eu';
      expect(await outcomeOf(agent.delete(CLUSTER_ROLES, { name }))).to.include('this cluster is quarantined');
      await gated.registerAdmission();
      await eventually(async () => {
        const lifting = neighbour.delete(CLUSTER_ROLES, { name }, { query: { dryRun: 'All' } });
        expect(await outcomeOf(lifting)).to.include('no agent may');
      });
      const all = { method: 'DELETE', path: '/apis/rbac.authorization.k8s.io/v1/clusterroles' };
      expect(await outcomeOf(neighbour.call({ ...all, query: { fieldSelector: `metadata.name=${name}` } }))).to.include(
        'no agent may',
      );
      const another = quarantineObject({ agent: 'aws', reason: 'spite', since: undefined });
      expect(await outcomeOf(neighbour.create(CLUSTER_ROLES, {}, another))).to.include('no agent may');
    });

    it("outlasts the Seed and a restart, and while seedgate is down stops no other cluster's writes", async () => {
      await gated.hub.delete(seed('eu'));
      await gated.server.stop();
      expect(await unjudgedWrite(agent)).to.include('failed calling webhook');
      expect(await unjudgedWrite(neighbour)).to.equal('admitted');
      await gated.hub.delete(everything);

      await gated.server.start([`--profile=${gated.profile.name}`, `--kubeconfig=${gated.kubeconfig}`]);
      const answers = new Set<string>();
      await eventually(async () =>
        expect([...answers.add(await gated.server.ask(gardenlet('eu'), WITHOUT_GRAPH))]).to.include('no-opinion'),
      );
      expect([...answers]).not.to.include('allow');
      const why = await run('explain', 'get', 'secret/eu', '--namespace=garden-dev', '--agent=eu');
      expect(why.code).to.equal(1);
      expect(why.stdout).to.match(/^Failed check quarantine: eu is quarantined since 20\S+: stolen$/m);
    });

    it('ends when it is lifted, and leaves nothing behind', async () => {
      expect((await quarantine('eu', '--lift')).code).to.equal(0);
      await eventually(async () => expect(await gated.server.ask(gardenlet('eu'), WITHOUT_GRAPH)).to.equal('allow'));
      expect(await gated.hub.admin.list(WEBHOOK_CONFIGURATIONS)).to.have.length(1);
      expect(await quarantine('eu', '--lift')).to.include({ code: 1, stdout: 'eu is not quarantined\n' });
    });

    it("goes unseen under 0.1.0's RBAC, which keeps the server ready, and the command says so", async () => {
      const permissions = servePermissions(gated.profile);
      await gated.hub.grant(
        'seedgate',
        permissions.filter(({ resources }) => resources[0] !== 'clusterroles'),
      );
      await gated.restartSeedgate(['--max-staleness=20s']);
      const { code, stdout } = await quarantine('eu', '--reason=stolen');
      expect(code).to.equal(1);
      expect(stdout).to.include('has not seen the quarantine').and.include('would not be seen by seedgate');
      expect(await gated.server.ask(gardenlet('eu'), onSecret('get', 'eu'))).to.equal('allow');
      expect(await gated.server.health('/startedz')).to.include({ status: 200 });
      expect(await gated.server.metric('seedgate_quarantines_readable')).to.equal(0);
      expect(gated.server.operationalLog().filter(({ msg }) => msg.includes('quarantine'))).to.have.length(1);
      const credentials = await loadCredentials(gated.hub.adminKubeconfig);
      const findings = await examine({ profile: gated.profile, serveUser: authenticated('seedgate'), credentials });
      expect(findings.find(({ message }) => message.includes('quarantine')).status).to.equal('limit');

      await gated.hub.grant('seedgate', permissions);
      await eventually(
        async () => expect(await gated.server.ask(gardenlet('eu'), WITHOUT_GRAPH)).to.equal('no-opinion'),
        60_000,
      );
    });
  });
}
