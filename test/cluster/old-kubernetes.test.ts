import { once } from 'node:events';
import { request } from 'node:https';
import { expect } from 'chai';
import { admissionRegistration } from '../../src/install/api-server-files.js';
import { pathOf } from '../../src/kube/client/client.js';
import { CONFIG_MAPS, SECRETS } from '../../src/kube/resources.js';
import { readSchemas } from '../../src/kube/schema-sources.js';
import { lookUpField } from '../../src/kube/schemas.js';
import { SEEDS, SHOOTS } from '../../src/products/gardener/resources.js';
import { liftQuarantine } from '../../src/quarantine/store.js';
import { needsCluster, OLD_API_SERVER } from '../support/binaries.js';
import { gardenlet, secret, shoot } from '../support/gardener.js';
import { statusOf } from '../support/hub.js';
import { InstalledHub } from '../support/installed-hub.js';
import { eventually } from '../support/processes.js';
import { runSeedgate } from '../support/seedgate.js';
import { step, STEPS_TIMEOUT_MS } from '../support/steps.js';

describe('kube-apiserver 1.25, started from the output of init --kubernetes-version 1.25', () => {
  needsCluster('kubectl', OLD_API_SERVER);
  const installed = new InstalledHub({ init: ['--kubernetes-version=1.25', '--fail-closed'] });
  const web = { namespace: 'garden-dev', name: 'web' };
  const labelled = { metadata: { labels: { touched: 'yes' } } };
  const notOk = async () =>
    (await installed.diagnose()).filter(({ status }) => status !== 'ok').map(({ status, code }) => `${status} ${code}`);
  const mayWrite = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create'] }];

  before(() => installed.start('webhook', 1, OLD_API_SERVER));
  after(() => installed.stop());

  it('confines reads and writes', async () => {
    const { hub, owner, stranger } = installed;
    expect(await statusOf(installed.readSecret(owner))).to.equal(200);
    expect(await statusOf(installed.readSecret(stranger))).to.equal(403);
    expect(await statusOf(owner.mergePatch(SHOOTS, web, labelled))).to.equal(200);
    await hub.ensureNamespace('seedgate');
    expect(await statusOf(owner.create(SECRETS, { namespace: 'seedgate' }, secret('planted', 'seedgate')))).to.equal(
      403,
    );

    const privileged = await hub.clientFor(gardenlet('gcp').user, [...gardenlet('gcp').groups, 'system:masters']);
    const refusal = await privileged
      .create(CONFIG_MAPS, { namespace: 'default' }, { metadata: { name: 'new' } })
      .catch(String);
    expect(refusal).to.match(/"confine-writes\S+" denied/);
  });

  it("publishes the schemas that a profile file's fields are checked against", async () => {
    const schemas = await readSchemas(installed.hub.admin, [SECRETS]);
    const results = ['type', 'tpye'].map((key) => lookUpField(schemas.get(SECRETS), [key]).result);
    expect(results).to.deep.equal(['found', 'missing']);
  });

  it('has the doctor state what fails open, which is a fault only where a binding allows writes', async () => {
    const limits = ['limit admission-for-everybody', 'limit writes-fail-open'];
    expect(await notOk()).to.deep.equal(limits);
    await installed.hub.grant(gardenlet('gcp').user, mayWrite);
    expect(await notOk()).to.deep.equal([...limits, 'fault binding-opens-writes']);
    await installed.hub.grant(gardenlet('gcp').user, []);
  });

  it('quarantines through the webhook for all writes, and does not rely on that where a binding allows some', async () => {
    const { hub } = installed;
    const quarantine = () =>
      runSeedgate(['quarantine', 'gcp', '--reason=stolen', `--kubeconfig=${hub.adminKubeconfig}`]);
    await hub.grant(gardenlet('gcp').user, mayWrite);
    const bound = await quarantine();
    expect([bound.code, bound.stdout.includes('whenever seedgate is down or slow')]).to.deep.equal([1, true]);
    await hub.grant(gardenlet('gcp').user, []);
    expect(await quarantine()).to.include({ code: 0 });
    const privileged = await hub.clientFor(gardenlet('gcp').user, [...gardenlet('gcp').groups, 'system:masters']);
    expect(await privileged.mergePatch(SHOOTS, web, labelled).catch(String)).to.include('is quarantined');
    await liftQuarantine(hub.admin, 'gcp');
    await eventually(async () =>
      expect(await privileged.mergePatch(SHOOTS, web, labelled).catch(String)).not.to.include('is quarantined'),
    );
  });

  describe('with seedgate stopped', () => {
    let finishHeldWrite;
    before(async () => {
      const { hub, replicas } = installed;
      const { certificate: cert, key } = await hub.pki.client(gardenlet('aws').user, gardenlet('aws').groups);
      const headers = { 'Content-Type': 'application/merge-patch+json' };
      const options = { method: 'PATCH', ca: hub.pki.ca.certificate, cert, key, headers, agent: false };
      const held = request(hub.url + pathOf(SEEDS, { name: 'aws' }), options);
      held.flushHeaders();
      await eventually(() => expect(replicas[0].decisions().at(-1)).to.include({ rule: 'seeds/own' }));
      await replicas[0].stop('SIGKILL');
      finishHeldWrite = async () => {
        held.end(JSON.stringify({ spec: { secretRef: { namespace: 'kube-system', name: 'root' } } }));
        const [response] = await once(held, 'response');
        return response.resume().statusCode;
      };
    });

    it('fails closed, and can be repaired', async () => {
      await step('lets others make only the writes that no rule judges', async () => {
        const { hub } = installed;
        await hub.apply(shoot('new', 'aws'), { apiVersion: 'v1', kind: 'ConfigMap', metadata: web });
        await hub.delete(shoot('new', 'aws'), secret('web'));
        expect(await statusOf(hub.admin.mergePatch(SHOOTS, web, labelled))).to.equal(500);
        expect(await statusOf(hub.apply(secret('new')))).to.equal(500);
      });

      await step('refuses a write that was authorized before, and whose body comes only now', async () => {
        expect(await finishHeldWrite()).to.equal(500);
      });

      await step('lets agents do nothing', async () => {
        expect(await statusOf(installed.owner.mergePatch(SHOOTS, web, labelled))).to.equal(500);
      });

      await step('lets an admin repair it', async () => {
        const account = {
          apiVersion: 'v1',
          kind: 'ServiceAccount',
          metadata: { namespace: 'seedgate', name: 'seedgate' },
        };
        await installed.hub.apply(secret('seedgate-tls', 'seedgate'), account);
        await installed.hub.delete({
          apiVersion: 'admissionregistration.k8s.io/v1',
          kind: 'ValidatingWebhookConfiguration',
          metadata: { name: 'seedgate' },
        });
        await eventually(() => installed.hub.apply(secret('new')));
      });

      await step(
        'has the doctor fault the registration for a current version, whose match conditions are dropped',
        async () => {
          const url = new URL(`https://127.0.0.1:${installed.balancer.port}`);
          await installed.hub.apply(admissionRegistration({ profile: installed.profile, url, caCertificate: '' }));
          expect(await notOk()).to.include('fault admission-blocks-repair');
        },
      );
    }).timeout(STEPS_TIMEOUT_MS);
  });
});
