import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { pathOf } from '../../src/kube/client/client.js';
import { CONFIG_MAPS, NAMESPACES, SECRETS, SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import { SHOOTS } from '../../src/products/gardener/resources.js';
import { needsCluster } from '../support/binaries.js';
import { gardenlet, onSecret, secret, shoot } from '../support/gardener.js';
import { statusOf } from '../support/hub.js';
import { InstalledHub } from '../support/installed-hub.js';
import { eventually } from '../support/processes.js';
import { runSeedgate } from '../support/seedgate.js';
import { accessReview } from '../support/server.js';

describe('--confine-writes on an API server without flags, where RBAC lets agents do everything', () => {
  needsCluster('kubectl');
  const shared = ['--admission-only'];
  const installed = new InstalledHub({ init: shared, serve: [...shared, '--allow-anonymous-callers'] });
  const web = { namespace: 'garden-dev', name: 'web' };
  const keyPair = { namespace: 'garden-keys', name: 'keys.ssh-keypair' };
  const labelled = { metadata: { labels: { touched: 'yes' } } };
  const dryRun = { query: { dryRun: 'All' } };
  const REFUSAL = /admission webhook "confine-writes\S+" denied the request: the profile gardener-1.71 does not allow/;

  const outcomeOf = (call) => call.then(() => 'admitted', String);
  const patchShoot = (client) => client.mergePatch(SHOOTS, web, labelled, dryRun);
  const apply = (client, resource, body) =>
    client.call({
      method: 'PATCH',
      path: pathOf(resource, body.metadata),
      contentType: 'application/apply-patch+yaml',
      query: { fieldManager: 'agent', force: 'true', dryRun: 'All' },
      body,
    });
  const codes = async (wanted, mode?) =>
    (await installed.diagnose(mode)).filter(({ status }) => status === wanted).map(({ code }) => code);
  async function restart(...flags) {
    await installed.replicas[0].stop();
    await installed.startReplica(installed.replicas[0], ...flags);
  }

  before(async () => {
    await installed.start(undefined, 1);
    await installed.hub.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: web });
    await installed.hub.apply(shoot('keys', 'aws', {}, keyPair.namespace), secret(keyPair.name, keyPair.namespace));
  });
  after(() => installed.stop());

  it('needs no file on the control plane', () => {
    expect(existsSync(join(installed.folder, 'kube-apiserver'))).to.equal(false);
  });

  const writes = {
    'a patch': patchShoot,
    'an update': async (client) => client.replace(SHOOTS, web, await installed.hub.admin.get(SHOOTS, web), dryRun),
    'a server-side apply': (client) => apply(client, SHOOTS, shoot('web', 'aws')),
    'a delete': (client) => client.delete(SECRETS, keyPair, dryRun),
    'a delete of a collection': (client) =>
      client.call({ method: 'DELETE', path: pathOf(SECRETS, { namespace: keyPair.namespace }), ...dryRun }),
  };
  for (const [what, write] of Object.entries(writes)) {
    it(`admits ${what} only from the agent that has a path`, async () => {
      expect(await outcomeOf(write(installed.owner))).to.equal('admitted');
      expect(await outcomeOf(write(installed.stranger))).to.match(REFUSAL);
    });
  }

  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'default', name: 'new' } };
  const forbidden = {
    'a create': (client) => client.create(CONFIG_MAPS, { namespace: 'default' }, configMap),
    'a create by server-side apply': (client) => apply(client, CONFIG_MAPS, configMap),
    'a Namespace': (client) => client.create(NAMESPACES, {}, { metadata: { name: 'new' } }),
    'a token': (client) => client.create(SERVICE_ACCOUNTS, { ...web, subresource: 'token' }, { spec: {} }),
    'a subresource': (client) => client.mergePatch(NAMESPACES, { name: 'default', subresource: 'status' }, labelled),
    'a kind that the profile does not know': (client) =>
      client.call({
        method: 'POST',
        path: '/api/v1/namespaces/default/limitranges',
        body: { metadata: { name: 'new' } },
      }),
    'a connection': (client) =>
      client.call({ method: 'POST', path: '/api/v1/namespaces/default/services/none/proxy/', body: {} }),
  };
  for (const [what, write] of Object.entries(forbidden)) {
    it(`refuses what no grant covers: ${what}`, async () => {
      expect(await outcomeOf(write(installed.owner))).to.match(REFUSAL);
    });
  }

  const reviews = (client) =>
    Promise.all(
      [
        ['authentication.k8s.io/v1/selfsubjectreviews', {}],
        ['authentication.k8s.io/v1/tokenreviews', { spec: { token: 'none' } }],
        ['authorization.k8s.io/v1/selfsubjectrulesreviews', { spec: { namespace: 'default' } }],
        ['authorization.k8s.io/v1/selfsubjectaccessreviews', { spec: { resourceAttributes: { verb: 'get' } } }],
      ].map(([path, body]) => statusOf(client.call({ method: 'POST', path: `/apis/${path}`, body }))),
    );

  it('leaves reviews and reads alone', async () => {
    expect(await reviews(installed.stranger)).to.deep.equal([200, 200, 200, 200]);
    expect(await statusOf(installed.readSecret(installed.stranger))).to.equal(200);
  });

  it('does not tell an anonymous caller who may read what', async () => {
    const question = accessReview(gardenlet('aws'), onSecret('get', 'web'));
    const options = { path: installed.profile.authorizationPath, agent: false, rejectUnauthorized: false };
    expect((await installed.replicas[0].post(question, options)).status).to.equal(404);
  });

  it('answers and records an admission review only at the secret path', async () => {
    const [replica] = installed.replicas;
    const secretPath = readFileSync(join(installed.folder, 'serve/admission-path'), 'utf8').trim();
    const review = (name) => ({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: {
        uid: '1',
        userInfo: { username: gardenlet('aws').user, groups: gardenlet('aws').groups },
        operation: 'DELETE',
        resource: { resource: 'secrets' },
        name,
      },
    });
    const post = (prefix, route, name) =>
      replica.post(review(name), {
        path: `${prefix}/webhooks/admission/${route}`,
        agent: false,
        rejectUnauthorized: false,
      });
    for (const route of ['confine-writes', 'seedrestriction']) {
      for (const prefix of ['', '/guess', secretPath.slice(0, -1), `${secretPath.slice(0, -1)}x`]) {
        const { status, body } = await post(prefix, route, 'forged');
        expect([status, body.includes(secretPath)]).to.deep.equal([404, false]);
      }
    }
    expect((await post(secretPath, 'confine-writes', 'real')).status).to.equal(200);
    const names = () => replica.decisions().map(({ request }) => request.name);
    await eventually(() => expect(names()).to.include('real').and.not.include('forged'));
    expect(replica.program.stderr).not.to.include(secretPath);
  });

  async function withOnly(verbs: string[], work: () => Promise<void>) {
    const grant = (rule) => installed.hub.grant('gardener.cloud:system:seeds', [rule], 'Group');
    await grant({ apiGroups: [''], resources: ['secrets'], verbs });
    await work().finally(() => grant({ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }));
  }

  it('has the doctor fault a binding that leads round admission, and take open reads for a limit', async () => {
    expect(await codes('fault')).to.deep.equal(['binding-escapes']);
    await withOnly(['get', 'update'], async () => {
      expect(await codes('fault')).to.deep.equal([]);
      expect(await codes('limit')).to.include.members(['admission-only', 'binding-opens-reads']);
    });
  });

  it('counts a quarantine as a success only once no binding lets the agent read', async () => {
    const quarantine = (flag) =>
      runSeedgate(['quarantine', 'gcp', flag, `--kubeconfig=${installed.hub.adminKubeconfig}`]);
    await withOnly(['get', 'update'], async () => {
      const { code, stdout } = await quarantine('--reason=stolen');
      expect([code, /lets it get secrets\n/.test(stdout)], stdout).to.deep.equal([1, true]);
    });
    await withOnly(['update'], async () => expect(await quarantine('--reason=stolen')).to.include({ code: 0 }));
    await quarantine('--lift');
  });

  describe('with seedgate stopped or in another mode', () => {
    afterEach(async () => {
      await installed.init('--overwrite');
      await installed.register();
      await restart();
      await eventually(async () => expect(await outcomeOf(patchShoot(installed.stranger))).to.match(REFUSAL));
    });

    it("stops agents' writes, and nobody else's, while seedgate is down", async () => {
      await installed.replicas[0].stop();
      expect(await outcomeOf(patchShoot(installed.owner))).to.match(/failed calling webhook/);
      expect(await reviews(installed.owner)).to.deep.equal([200, 200, 200, 200]);
      await installed.hub.apply(secret('by-the-admin'), shoot('web', 'aws'));
    });

    it('is found out when the server was not given the flag', async () => {
      await restart('--confine-writes=off');
      expect(await outcomeOf(patchShoot(installed.stranger))).to.equal('admitted');
      expect(await codes('fault')).to.include('writes-not-enforced');
    });

    it('only marks under audit, and then depends on nothing', async () => {
      await installed.init('--overwrite', '--confine-writes=audit');
      await installed.register();
      await restart('--confine-writes=audit');
      expect(await outcomeOf(patchShoot(installed.stranger))).to.equal('admitted');
      await eventually(() => {
        const record = installed.replicas[0].decisions().findLast(({ rule }) => rule === 'shoots/no-path');
        expect(record).to.deep.include({
          agent: 'gcp',
          decision: 'allow',
          hardening: { rule: 'confine-writes', mode: 'audit' },
        });
      });
      expect(await codes('limit', 'audit')).to.include('writes-not-enforced');
      await installed.replicas[0].stop();
      const event = { metadata: { name: 'new' }, involvedObject: { namespace: 'default' } };
      const path = '/api/v1/namespaces/default/events';
      await eventually(() => installed.owner.call({ method: 'POST', path, body: event }));
    });
  });
});
