import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { WEBHOOK_CONFIGURATIONS } from '../../src/core/admission/registration.js';
import { CERTIFICATE_SIGNING_REQUESTS as REQUESTS, SECRETS } from '../../src/kube/resources.js';
import { SEEDS } from '../../src/products/gardener/resources.js';
import { needsCluster } from '../support/binaries.js';
import { approverKubeconfig, Spoke } from '../support/certificate-ends.js';
import { seedSubject, signingRequest } from '../support/certificate-requests.js';
import { secret, secretBinding, seed, shoot } from '../support/gardener.js';
import { GatedHub } from '../support/gated-hub.js';
import { statusOf } from '../support/hub.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { jsonLines, runSeedgate, startSeedgate } from '../support/seedgate.js';
import { bootstrapKubeconfig, requesterRules, startSigner } from '../support/signer.js';
import { step, STEPS_TIMEOUT_MS } from '../support/steps.js';

describe('a gardenlet joining through seedgate approve, agent and serve', () => {
  needsCluster('kube-controller-manager');
  const profile = 'gardener-1.71';
  const listening = ['--bind-address=127.0.0.1', '--health-port=0'];
  let gated, hub, signer, approver, token;
  const recordOn = (name) =>
    eventually(
      () => jsonLines(approver.stdout).find(({ request }) => request.name === name) ?? expect.fail('no record'),
    );
  const health = async (program, path) => {
    const url = await program.until(() => jsonLines(program.stderr).find(({ msg }) => msg === 'listening').health);
    return (await fetch(url + path)).text();
  };
  const agentArgs = (name, ...flags) => [
    'agent',
    `--profile=${profile}`,
    `--cluster-name=${name}`,
    `--bootstrap-kubeconfig=${token}`,
    ...flags,
  ];

  before(async () => {
    gated = await GatedHub.start({ profile, withStatus: true });
    ({ hub } = gated);
    await gated.registerAdmission();
    signer = startSigner(hub);
    approver = startSeedgate([
      'approve',
      `--profile=${profile}`,
      `--kubeconfig=${await approverKubeconfig(hub, profile)}`,
      ...listening,
    ]);
    await hub.grant('system:bootstrappers', requesterRules('seedclient'), 'Group');
    token = await bootstrapKubeconfig(hub, { id: 'abcdef' });
    await hub.apply(seed('aws'), secret('web'), secretBinding('web'), shoot('web', 'aws'), secret('foreign'));
  });
  after(() => Promise.all([approver?.stop(), signer?.stop(), gated?.stop()]));

  const folder = scratchFolder();

  it('gets and renews its own identity, and no other', async () => {
    await step('goes from a token to a certificate with which it reads its own Secret and no other', async () => {
      const { code, stderr } = await runSeedgate(agentArgs('aws', `--folder=${folder}`, '--once', '--expiration=1h'));
      expect(code, stderr).to.equal(0);
      expect(stderr).to.not.match(/PRIVATE KEY|abcdef\./);
      const gardenlet = await hub.connect(join(folder, 'kubeconfig'));
      const read = (name) => statusOf(gardenlet.get(SECRETS, { namespace: 'garden-dev', name }));
      await eventually(async () => expect(await read('web')).to.equal(200));
      expect(await read('foreign')).to.equal(403);

      const record = await recordOn(jsonLines(stderr).find(({ request }) => request).request);
      expect(record).to.deep.include({
        v: 1,
        type: 'approval',
        profile,
        user: 'system:bootstrap:abcdef',
        agent: 'aws',
        decision: 'allow',
        rule: 'gardenlet/bootstrap',
        certificate: {
          signer: 'kubernetes.io/kube-apiserver-client',
          commonNames: ['gardener.cloud:system:seed:aws'],
          organizations: ['gardener.cloud:system:seeds'],
        },
      });
    });

    await step('starts with a warning when its bootstrap kubeconfig has been emptied', async () => {
      const emptied = join(scratchFolder(), 'bootstrap');
      writeFileSync(emptied, '');
      const flags = [`--folder=${folder}`, '--once', `--bootstrap-kubeconfig=${emptied}`];
      const { code, stderr } = await runSeedgate(agentArgs('aws', ...flags));
      expect(code, stderr).to.equal(0);
      expect(stderr).to.include('doing without the bootstrap kubeconfig');
    });

    await step('keeps that identity from the token, since the Seed now shows a valid certificate', async () => {
      expect((await hub.admin.get(SEEDS, { name: 'aws' })).status).to.have.property(
        'clientCertificateExpirationTimestamp',
      );
      const { code, stderr } = await runSeedgate(
        agentArgs('aws', `--folder=${scratchFolder()}`, '--once', '--timeout=1s'),
      );
      expect(code, stderr).to.equal(1);
      await (await hub.connect(token)).create(REQUESTS, {}, signingRequest('again', { subject: seedSubject('aws') }));
      expect((await recordOn('again')).reason).to.include('the Seed aws has a gardenlet already');
    });

    await step("keeps other seeds' identities from it", async () => {
      const gardenlet = await hub.connect(join(folder, 'kubeconfig'));
      const steal = () => gardenlet.create(REQUESTS, {}, signingRequest('theft', { subject: seedSubject('gcp') }));
      expect(await steal().catch(String)).to.include('does not belong to seed');
      // The approver holds even where a binding lets the request past a missing registration.
      await hub.grant('gardener.cloud:system:seed:aws', requesterRules('seedclient'));
      await hub.admin.delete(WEBHOOK_CONFIGURATIONS, { name: 'seedgate' });
      await eventually(steal).finally(() => gated.registerAdmission());
      expect(await recordOn('theft')).to.include({ decision: 'no-opinion', rule: 'gardenlet/requester' });
      expect((await hub.admin.get(REQUESTS, { name: 'theft' })).status).to.deep.equal({});
    });

    await step('renews with no RBAC at all, and notices a deleted request that it may no longer read', async () => {
      const spoke = new Spoke({ profile, cluster: 'gcp', kubeconfig: token, expirationSeconds: 3600 });
      await spoke.reach('current');
      spoke.leave(0.19);
      await hub.admin.delete(REQUESTS, { name: await spoke.ask() });
      await spoke.reach('waiting', /was deleted/);
      const name = await spoke.ask();
      await spoke.reach('stored');
      expect(await recordOn(name)).to.include({ user: 'gardener.cloud:system:seed:gcp', rule: 'gardenlet/renewal' });
    });

    await step('keeps running with a Secret, and both ends serve health and metrics and stop on SIGTERM', async () => {
      const secrets = { apiGroups: [''], resources: ['secrets'] };
      await hub.grant('spoke', [
        { ...secrets, verbs: ['create'] },
        { ...secrets, verbs: ['get', 'update'], resourceNames: ['hub'] },
      ]);
      const flags = ['--secret=default/hub', `--kubeconfig=${await hub.kubeconfigFor('spoke')}`, ...listening];
      const agent = startSeedgate(agentArgs('azure', ...flags));
      try {
        await agent.until(async () => expect(await health(agent, '/readyz')).to.equal('ok\n'));
        expect((await hub.admin.get(SECRETS, { namespace: 'default', name: 'hub' })).data).to.include.keys('tls.crt');
        await eventually(async () =>
          expect(await health(agent, '/metrics')).to.include('seedgate_agent_attempts_total{outcome="stored"} 1'),
        );
        expect(await health(approver, '/readyz')).to.equal('ok\n');
        expect(await health(approver, '/metrics')).to.include(
          'seedgate_decisions_total{type="approval",decision="no-opinion",rule="gardenlet/requester"} 1',
        );
        expect(await Promise.all([agent.stop('SIGTERM'), approver.stop('SIGTERM')])).to.deep.equal([0, 0]);
      } finally {
        await agent.stop();
      }
    });
  }).timeout(STEPS_TIMEOUT_MS);
});
