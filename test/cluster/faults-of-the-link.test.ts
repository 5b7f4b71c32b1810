import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { createAuthority, DAY_MS, issueCertificate } from '../../src/certificates/authority.js';
import { renderKubeconfig } from '../../src/kube/client/kubeconfig.js';
import { SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import { needsCluster } from '../support/binaries.js';
import { FaultRig } from '../support/fault-rig.js';
import { gardenlet, onSecret } from '../support/gardener.js';
import { certificateUser } from '../support/hub.js';
import { intermediateOf, Pki } from '../support/pki.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { Link } from '../support/proxies.js';
import { accessReview } from '../support/server.js';

describe('faults between seedgate and the API server', () => {
  needsCluster('kubectl');
  const folder = scratchFolder();
  const [certificateFile, keyFile, caFile, tokenFile] = ['crt', 'key', 'ca', 'token'].map((name) => join(folder, name));
  let rig, link;

  async function rotateServingCertificate() {
    const pki = await Pki.create();
    const serving = await pki.server();
    copyFileSync(serving.keyFile, keyFile);
    copyFileSync(serving.certificateFile, certificateFile);
    return () => copyFileSync(pki.ca.certificateFile, caFile);
  }

  before(async () => {
    (await rotateServingCertificate())();
    rig = await FaultRig.start({ flags: [`--tls-sni-cert-key=${certificateFile},${keyFile}:localhost`] });
    link = await Link.to(rig.hub.port);
  });
  after(async () => {
    link?.close();
    await rig?.stop();
  });

  it('stays ready on an idle cluster with a limit of 10s', async () => {
    await (await rig.serve(await rig.hub.kubeconfigFor('seedgate'), 10)).ready();
    await rig.grant('idle', 'aws');
    for (let second = 0; second < 13; second++) {
      await sleep(1000);
      expect(await rig.read('aws', 'idle')).to.equal('allow');
    }
    expect((await rig.server.health('/readyz')).status).to.equal(200);
  });

  describe('with a limit of 4s', () => {
    before(async () => {
      const cluster = {
        server: `https://127.0.0.1:${link.port}`,
        'tls-server-name': 'localhost',
        'certificate-authority': caFile,
      };
      const user = certificateUser(await rig.hub.pki.client('seedgate'));
      writeFileSync(join(folder, 'kubeconfig'), renderKubeconfig({ cluster, user }));
      await (await rig.serve(join(folder, 'kubeconfig'))).ready();
    });

    it('answers 503 for all that it might allow behind a frozen link, and heals', async () => {
      await rig.grant('frozen', 'aws');
      link.freeze();
      await rig.place('frozen', 'gcp');
      await rig.outlastLimit();

      const { status, headers } = await rig.server.post(accessReview(gardenlet('aws'), onSecret('get', 'frozen')));
      expect(status).to.equal(503);
      expect(headers).not.to.have.property('retry-after');
      expect(await rig.server.ask(gardenlet('aws'), onSecret('delete', 'unheard-of'))).to.equal('unavailable');
      // This needs no graph, but the agent might have been quarantined meanwhile.
      expect(await rig.server.ask(gardenlet('aws'), onSecret('get', 'any', 'seed-aws'))).to.equal('unavailable');
      expect(await rig.server.ask(gardenlet('aws'), onSecret('list', ''))).to.equal('no-opinion');
      expect(await rig.server.health('/readyz')).to.include({ status: 503 });
      expect(await rig.server.health('/startedz')).to.include({ status: 200 });
      expect(await rig.server.health('/healthz')).to.include({ status: 200 });
      expect(await rig.server.metric('seedgate_informer_age_seconds{kind="Shoot"}')).to.be.above(4);
      await eventually(() => expect(rig.server.decisions().map(({ decision }) => decision)).to.include('unavailable'));

      link.thaw();
      await rig.settlesOn('allow', 'gcp', 'frozen');
      await rig.settlesOn('no-opinion', 'aws', 'frozen');
    });

    it("follows the API server's new certificate once the CA file has changed", async () => {
      const trustNewCa = await rotateServingCertificate();
      await eventually(async () => {
        link.dropConnections();
        expect((await rig.server.health('/readyz')).body).to.match(/certificate/);
      });
      await rig.place('rotated', 'aws');
      trustNewCa();
      await rig.settlesOn('allow', 'aws', 'rotated');
    });

    for (const verb of ['list', 'watch']) {
      it(`names a missing permission to ${verb}, stays unready, and heals when it is granted`, async () => {
        await rig.grant(`no-${verb}`, 'aws');
        const without = (rule) => ({ ...rule, verbs: rule.verbs.filter((other) => other !== verb) });
        await rig.hub.grant(
          'seedgate',
          rig.permissions.map((rule) => (rule.resources[0] === 'shoots' ? without(rule) : rule)),
        );
        const message = `missing permission to ${verb} shoots.core.gardener.cloud`;
        await eventually(async () => expect((await rig.server.health('/readyz')).body).to.include(message));
        expect(rig.server.program.stderr).to.include(message);

        await rig.place(`no-${verb}`, 'gcp');
        await rig.outlastLimit();
        expect(await rig.read('aws', `no-${verb}`)).not.to.equal('allow');
        // Forbidden means unknown. Taken for empty, it would let anybody delete this Shoot's Secrets.
        expect(await rig.server.ask(gardenlet('aws'), onSecret('delete', `no-${verb}.ssh-keypair`))).not.to.equal(
          'allow',
        );
        expect((await rig.server.health('/readyz')).status).to.equal(503);

        await rig.hub.grant('seedgate', rig.permissions);
        await rig.server.ready();
        await rig.settlesOn('allow', 'gcp', `no-${verb}`);
      });
    }
  });

  describe('as kubectl does', () => {
    const proxied = [];
    const proxy = createServer().on('connect', (request, near) => {
      proxied.push(request.url);
      const far = connect(rig.hub.port, '127.0.0.1');
      near.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(near, far, near, () => undefined);
    });
    const proxyAddress = () => `127.0.0.1:${proxy.address().port}`;
    before(() => once(proxy.listen(0, '127.0.0.1'), 'listening'));
    after(() => proxy.close());

    /** How kubectl, and then seedgate's client, get to the hub. */
    async function waysOf(cluster, variables = {}) {
      const kubeconfig = join(folder, 'compared');
      const user = certificateUser(await rig.hub.pki.client('somebody'));
      const trusting = { 'tls-server-name': 'localhost', 'certificate-authority': caFile };
      writeFileSync(kubeconfig, renderKubeconfig({ cluster: { ...trusting, ...cluster }, user }));
      const earlier = process.env;
      process.env = { PATH: earlier.PATH, KUBEBUILDER_ASSETS: earlier.KUBEBUILDER_ASSETS, ...variables };
      const wayOf = async (hasArrived) =>
        [(await hasArrived) ? 'arrives' : 'fails', proxied.splice(0)[0]].join(' ').trim();
      try {
        const byKubectl = await wayOf(
          rig.hub.kubectl(kubeconfig, ['get', '--raw=/api']).then(({ code }) => code === 0),
        );
        const call = (await rig.hub.connect(kubeconfig)).call({ method: 'GET', path: '/api' });
        return [byKubectl, await wayOf(call.then(Boolean, () => false))];
      } finally {
        process.env = earlier;
      }
    }

    it('takes its proxy from the environment', async () => {
      // No proxy is used for 127.0.0.1. 0.0.0.0 leads to the same place, and is not exempt.
      const { port, url } = rig.hub;
      const [server, HTTPS_PROXY] = [`https://0.0.0.0:${port}`, `http://${proxyAddress()}`];
      const [direct, through] = ['arrives', `arrives 0.0.0.0:${port}`];
      for (const [cluster, variables, way] of [
        [{ server }, { HTTPS_PROXY }, through],
        [{ server }, { https_proxy: proxyAddress() }, through],
        [{ server }, { HTTP_PROXY: HTTPS_PROXY }, direct],
        [{ server: url }, { HTTPS_PROXY }, direct],
        [{ server }, { HTTPS_PROXY, NO_PROXY: 'example.org, 0.0.0.0/8' }, direct],
        [{ server }, { HTTPS_PROXY, no_proxy: '0.0.0.0:1' }, through],
        [{ server, 'proxy-url': HTTPS_PROXY }, { NO_PROXY: '*' }, through],
      ]) {
        expect(await waysOf(cluster, variables), JSON.stringify(variables)).to.deep.equal([way, way]);
      }
    });

    it('trusts an intermediate in the CA bundle without its root, and no other', async () => {
      const root = await createAuthority('root', DAY_MS);
      const [issuing, sibling] = [await intermediateOf(root, 'issuing'), await intermediateOf(root, 'sibling')];
      const serving = await issueCertificate(issuing, { commonName: 'hub', hosts: ['localhost'], validForMs: DAY_MS });
      writeFileSync(keyFile, serving.key);
      writeFileSync(certificateFile, serving.certificate);
      const trusting = ({ certificate }) => ({
        server: rig.hub.url,
        'certificate-authority': undefined,
        'certificate-authority-data': btoa(certificate),
      });
      await eventually(async () => expect((await waysOf(trusting(issuing)))[0]).to.equal('arrives'));
      try {
        expect(await waysOf(trusting(issuing))).to.deep.equal(['arrives', 'arrives']);
        expect(await waysOf({ ...trusting(issuing), 'proxy-url': `http://${proxyAddress()}` })).to.deep.equal(
          Array(2).fill(`arrives 127.0.0.1:${rig.hub.port}`),
        );
        expect(await waysOf(trusting(sibling))).to.deep.equal(['fails', 'fails']);
      } finally {
        (await rotateServingCertificate())();
        await eventually(async () => expect((await waysOf({ server: rig.hub.url }))[0]).to.equal('arrives'));
      }
    });
  });

  it('answers 503 until it has synced, and reads a rotated token without logging either', async () => {
    const account = { namespace: 'seedgate', name: 'seedgate' };
    await rig.hub.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
    await rig.hub.grant('system:serviceaccount:seedgate:seedgate', rig.permissions);
    await rig.place('token', 'aws');
    writeFileSync(tokenFile, 'an-expired-token\n');
    await rig.serve(rig.hub.writeKubeconfig({ tokenFile }));
    await eventually(async () =>
      expect((await rig.server.health('/readyz')).body).to.include('not synced (Unauthorized)'),
    );
    expect(await rig.read('aws', 'token')).to.equal('unavailable');
    expect(await rig.server.health('/startedz')).to.include({ status: 503 });

    const { status } = await rig.hub.admin.create(SERVICE_ACCOUNTS, { ...account, subresource: 'token' }, { spec: {} });
    writeFileSync(tokenFile, `${status.token}\n`);
    await rig.settlesOn('allow', 'aws', 'token');
    expect(rig.server.program.stderr).not.to.include('an-expired-token').and.not.to.include(status.token);
  });
});
