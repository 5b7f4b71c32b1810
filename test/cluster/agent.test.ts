import { createPrivateKey, webcrypto, X509Certificate } from 'node:crypto';
import { lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'yaml';
import { SecretStore } from '../../src/certificates/agent/secret-store.js';
import { createAuthority, DAY_MS, issueCertificate, P256 } from '../../src/certificates/authority.js';
import { x509 } from '../../src/certificates/x509.js';
import { embeddedUser, renderKubeconfig } from '../../src/kube/client/kubeconfig.js';
import { CERTIFICATE_SIGNING_REQUESTS as REQUESTS, SECRETS, SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import { MANAGED_CLUSTER_ADDONS, MANAGED_CLUSTERS } from '../../src/products/ocm/resources.js';
import { needsCluster } from '../support/binaries.js';
import { Spoke, whoIs } from '../support/certificate-ends.js';
import { base64 } from '../support/certificate-requests.js';
import { Hub, statusOf } from '../support/hub.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { Link } from '../support/proxies.js';
import { runSeedgate } from '../support/seedgate.js';
import { bootstrapKubeconfig, requesterRules } from '../support/signer.js';

// The test plays approver and signer, since the real ones do not fail on demand.
describe('the agent', () => {
  needsCluster();
  const PREFIX = 'system:open-cluster-management:';
  const HOUR_MS = 3_600_000;
  const ocmRules = [
    ...requesterRules(),
    { apiGroups: ['certificates.k8s.io'], resources: ['certificatesigningrequests'], verbs: ['list'] },
    { apiGroups: [MANAGED_CLUSTERS.group], resources: ['managedclusters'], verbs: ['create', 'get', 'list'] },
    { apiGroups: [MANAGED_CLUSTERS.group], resources: ['managedclusters/status'], verbs: ['patch'] },
    { apiGroups: [MANAGED_CLUSTER_ADDONS.group], resources: ['managedclusteraddons'], verbs: ['list'] },
    { apiGroups: [MANAGED_CLUSTER_ADDONS.group], resources: ['managedclusteraddons/status'], verbs: ['patch'] },
    { apiGroups: [''], resources: ['serviceaccounts/token'], verbs: ['create'] },
  ];
  const clientCaFile = join(scratchFolder(), 'client-ca.crt');
  let hub, token;
  let clusters = 0;

  const request = (name) => hub.admin.get(REQUESTS, { name });
  const setStatus = (name, subresource, status) => hub.admin.mergePatch(REQUESTS, { name, subresource }, { status });
  const mark = (name, type, rest) => setStatus(name, 'approval', { conditions: [{ type, status: 'True', ...rest }] });
  async function issue(name, { authority = hub.pki.ca, ...changes } = {}) {
    const asked = new x509.Pkcs10CertificateRequest(atob((await request(name)).spec.request));
    const key = createPrivateKey(authority.key).export({ type: 'pkcs8', format: 'der' });
    const certificate = await x509.X509CertificateGenerator.create({
      subject: asked.subjectName,
      issuer: new x509.X509Certificate(authority.certificate).subjectName,
      notBefore: new Date(Date.now() - 300_000),
      notAfter: new Date(Date.now() + 100 * DAY_MS),
      publicKey: asked.publicKey,
      signingKey: await webcrypto.subtle.importKey('pkcs8', key, P256, false, ['sign']),
      signingAlgorithm: P256,
      ...changes,
    });
    await mark(name, 'Approved');
    await setStatus(name, 'status', { certificate: base64(`${certificate.toString('pem')}\n`) });
  }
  const newSpoke = (settings) =>
    new Spoke({ profile: 'ocm', cluster: `c${++clusters}`, kubeconfig: token, ...settings });
  async function joined(settings, issuance) {
    const spoke = newSpoke(settings);
    await issue(await spoke.ask(), issuance);
    await spoke.reach('current');
    return spoke;
  }
  const requesterOf = async (name) => (await request(name)).spec.username;
  const conditionOf = async (resource, name, type) =>
    (await hub.admin.get(resource, name)).status.conditions.find((condition) => condition.type === type);
  const rotated = () => conditionOf(MANAGED_CLUSTERS, { name: `c${clusters}` }, 'ClusterCertificateRotated');
  const sponsor = (cluster) => hub.kubeconfigFor(`${PREFIX}${cluster}:x`, [`${PREFIX}managed-clusters`]);

  before(async () => {
    hub = await Hub.start({ clientCaFile });
    await hub.install([MANAGED_CLUSTERS, MANAGED_CLUSTER_ADDONS], { withStatus: true });
    await hub.grant(`${PREFIX}managed-clusters`, ocmRules, 'Group');
    await hub.grant('system:bootstrappers:ocm', ocmRules, 'Group');
    token = await bootstrapKubeconfig(hub, { id: 'abcdef', group: 'system:bootstrappers:ocm' });
    const client = await hub.connect(token);
    await eventually(() => client.list(REQUESTS));
  });
  after(() => hub?.stop());

  it('registers, asks, resumes after a restart, and stores the layout of format 1', async () => {
    const spoke = newSpoke({ cluster: 'first' });
    const name = await spoke.ask();
    expect(await spoke.data()).to.have.all.keys('seedgate-format', 'seedgate-pending.key', 'seedgate-pending.json');
    const { metadata, spec } = await request(name);
    expect(metadata).to.deep.include({
      generateName: 'first-',
      labels: { 'open-cluster-management.io/cluster-name': 'first' },
    });
    expect(spec).to.not.have.property('expirationSeconds');
    expect((await hub.admin.get(MANAGED_CLUSTERS, { name: 'first' })).spec).to.deep.equal({ hubAcceptsClient: false });

    expect(await spoke.restart().ask()).to.equal(name);
    await issue(name);
    await spoke.restart().reach('current');
    const data = await spoke.data();
    expect(data).to.have.all.keys('seedgate-format', 'tls.crt', 'tls.key', 'kubeconfig', 'cluster-name', 'agent-name');
    expect(data).to.include({ 'seedgate-format': '1', 'cluster-name': 'first' });
    expect(data['tls.key']).to.match(/^-----BEGIN EC PRIVATE KEY-----/);
    expect(parse(data.kubeconfig)).to.deep.include({
      clusters: [{ name: 'hub', cluster: { server: hub.url, 'certificate-authority': hub.pki.ca.certificateFile } }],
      users: [{ name: 'default-auth', user: { 'client-certificate': 'tls.crt', 'client-key': 'tls.key' } }],
      contexts: [
        { name: 'default-context', context: { cluster: 'hub', user: 'default-auth', namespace: 'configuration' } },
      ],
    });
    expect((await whoIs(hub, spoke.kubeconfig)).username).to.equal(`${PREFIX}first:${data['agent-name']}`);
  });

  it('sends no second request when it dies just after sending the first', async () => {
    const spoke = newSpoke();
    await spoke.agent.step();
    const prepared = await spoke.data();
    const name = await spoke.ask();
    await (await spoke.store.read()).write(prepared);
    expect(await spoke.restart().ask()).to.equal(name);
    await issue(name);
    await spoke.reach('current');
  });

  it('renews between 25 and 20% of the lifetime, by itself, when the bootstrap kubeconfig is gone', async () => {
    const spoke = await joined();
    await spoke.restart({ kubeconfig: join(spoke.folder, 'gone') }).reach('current');
    spoke.leave(0.251);
    expect((await spoke.agent.step()).kind).to.equal('current');
    spoke.leave(0.199);
    expect(await requesterOf(await spoke.ask())).to.match(/^system:open-cluster-management:c\d+:/);
  });

  it('does without a damaged bootstrap kubeconfig until its certificate expires', async () => {
    const spoke = await joined();
    const kubeconfig = hub.writeKubeconfig({ token: 'unused' });
    const withoutUser = readFileSync(kubeconfig, 'utf8').replace('users:', 'lost:');
    for (const damaged of [withoutUser, 'users: [', '']) {
      writeFileSync(kubeconfig, damaged);
      expect((await spoke.restart({ kubeconfig }).agent.step()).kind).to.equal('current');
    }
    spoke.leave(0.1);
    expect(await requesterOf(await spoke.ask())).to.include(PREFIX);
    spoke.leave(0);
    await spoke.reach('failed', /cannot use kubeconfig/);
  });

  it('makes up for a failed registration after a restart, but does not undo a removal', async () => {
    await hub.grant('early', requesterRules());
    const spoke = await joined({ cluster: 'early', kubeconfig: await hub.kubeconfigFor('early') });
    const registered = () => hub.admin.get(MANAGED_CLUSTERS, { name: 'early' });
    expect(await registered()).to.equal(undefined);
    await spoke.restart({ kubeconfig: token }).reach('current');
    expect((await registered()).spec).to.deep.equal({ hubAcceptsClient: false });
    await hub.admin.delete(MANAGED_CLUSTERS, { name: 'early' });
    await spoke.restart().reach('current');
    expect(await registered()).to.equal(undefined);
  });

  it('repairs its status within minutes', async () => {
    const spoke = await joined();
    const address = { name: `c${clusters}`, subresource: 'status' };
    await hub.admin.mergePatch(MANAGED_CLUSTERS, address, { status: { conditions: [] } });
    await spoke.agent.step();
    expect(await rotated()).to.equal(undefined);
    spoke.aheadMs = 3 * 60_000;
    await spoke.agent.step();
    expect(await rotated()).to.include({ status: 'True' });
  });

  it('goes back to its stored name and certificate when another name is withdrawn', async () => {
    const spoke = await joined();
    const before = await spoke.data();
    await spoke.restart({ options: { 'agent-name': 'oops' } }).ask();
    await spoke.restart({ options: {} }).reach('current');
    expect(await spoke.data()).to.deep.equal(before);
  });

  for (const isOwn of [true, false]) {
    it(isOwn ? 'removes the token that its kubeconfig used' : "leaves somebody else's token alone", async () => {
      const inFolder = newSpoke();
      const inSecret = newSpoke({ store: new SecretStore(hub.admin, { namespace: 'default', name: `c${clusters}` }) });
      const files = { token: 'theirs', ...(isOwn && { kubeconfig: 'users: [{ user: { tokenFile: token } }]' }) };
      mkdirSync(inFolder.folder);
      for (const [name, content] of Object.entries(files)) writeFileSync(join(inFolder.folder, name), content);
      await (await inSecret.store.read()).write(files);
      for (const spoke of [inFolder, inSecret]) {
        await issue(await spoke.ask());
        await spoke.reach('current');
      }
      const file = lstatSync(join(inFolder.folder, 'token'), { throwIfNoEntry: false });
      expect([file?.isFile(), (await inSecret.data()).token]).to.deep.equal(
        isOwn ? [undefined, undefined] : [true, 'theirs'],
      );
    });
  }

  it('bootstraps again after expiry, also if a renewal was pending', async () => {
    const spoke = await joined();
    spoke.leave(0.0001);
    const renewal = await spoke.ask();
    spoke.leave(0);
    const next = await spoke.ask();
    expect(next).to.not.equal(renewal);
    expect(await requesterOf(next)).to.equal('system:bootstrap:abcdef');
    expect(spoke.agent.hasUsableCredentials).to.equal(false);
  });

  it('bootstraps again when its name changes or its key is lost', async () => {
    const renamed = (await joined()).restart({ options: { 'agent-name': 'new' } });
    const keyless = await joined();
    rmSync(join(keyless.folder, 'tls.key'));
    for (const spoke of [renamed, keyless]) {
      expect(await requesterOf(await spoke.ask())).to.equal('system:bootstrap:abcdef');
    }
  });

  describe('when the hub gets another client CA', () => {
    let retired;
    const trust = (...authorities) =>
      writeFileSync(clientCaFile, authorities.map(({ certificate }) => certificate).join(''));
    async function accepts(authority, status) {
      const pair = await issueCertificate(authority, { commonName: 'somebody', validForMs: DAY_MS });
      await eventually(async () => {
        const client = await hub.connect(hub.writeKubeconfig(embeddedUser(pair)));
        expect(await statusOf(client.call({ method: 'GET', path: '/api' }))).to.equal(status);
      });
    }
    async function distrusted(settings?) {
      retired = await createAuthority('retired-ca', DAY_MS);
      trust(hub.pki.ca, retired);
      await accepts(retired, 200);
      const spoke = await joined(settings, { authority: retired });
      trust(hub.pki.ca);
      await accepts(retired, 401);
      return spoke;
    }

    it('is unready until it has joined again with its bootstrap credentials', async () => {
      const spoke = await distrusted();
      const name = await spoke.ask();
      expect([await requesterOf(name), spoke.agent.hasUsableCredentials]).to.deep.equal([
        'system:bootstrap:abcdef',
        false,
      ]);
      await issue(name);
      await spoke.reach('current');
      expect(spoke.agent.hasUsableCredentials).to.equal(true);
      expect((await whoIs(hub, spoke.kubeconfig)).username).to.include(PREFIX);
    });

    it('fails with --once if it has none, and goes on with its certificate if the CA comes back', async () => {
      const spoke = await distrusted({ profile: 'karmada' });
      const flags = ['--profile=karmada', `--cluster-name=c${clusters}`, `--folder=${spoke.folder}`];
      const { code, stderr } = await runSeedgate(['agent', ...flags, '--once', '--timeout=3s']);
      expect(code).to.equal(1);
      expect(stderr).to.include('the hub does not accept the stored credentials');

      await spoke.restart({ kubeconfig: undefined }).reach('failed', /does not accept/);
      expect(spoke.agent.hasUsableCredentials).to.equal(false);
      trust(hub.pki.ca, retired);
      await spoke.reach('current');
      expect(spoke.agent.hasUsableCredentials).to.equal(true);
    });

    it("asks again for an add-on, with the cluster agent's credentials", async () => {
      const options = { addon: 'search', 'addon-user': 'reader', 'addon-groups': 'readers' };
      const spoke = await distrusted({ cluster: 'moved', kubeconfig: await sponsor('moved'), options });
      expect(await requesterOf(await spoke.ask())).to.equal(`${PREFIX}moved:x`);
      expect(spoke.agent.hasUsableCredentials).to.equal(false);
    });
  });

  it('keeps its credentials for current while the hub is out of reach', async () => {
    const link = await Link.to(hub.port);
    const kubeconfig = join(scratchFolder(), 'kubeconfig');
    writeFileSync(kubeconfig, readFileSync(token, 'utf8').replace(`:${hub.port}`, `:${link.port}`));
    const spoke = await joined({ kubeconfig }).finally(() => link.close());
    expect((await spoke.restart().agent.step()).kind).to.equal('current');
    expect(spoke.agent.hasUsableCredentials).to.equal(true);
  });

  it('renews when the additional data changes, and stores it with the new certificate', async () => {
    const spoke = await joined();
    const kubeconfig = hub.writeKubeconfig({ token: 'expired' });
    writeFileSync(kubeconfig, readFileSync(kubeconfig, 'utf8').replaceAll(' hub\n', ' renamed\n'));
    const name = await spoke.restart({ kubeconfig }).ask();
    expect((await spoke.data()).kubeconfig).to.not.include('renamed');
    await issue(name);
    await spoke.reach('current');
    expect((await spoke.data()).kubeconfig).to.include('renamed');
  });

  const mishaps = {
    'is denied': [(name) => mark(name, 'Denied', { reason: 'Policy', message: 'no' }), /Denied: Policy: no/],
    fails: [(name) => setStatus(name, 'status', { conditions: [{ type: 'Failed', status: 'True' }] }), /Failed/],
    'brings another subject': [(name) => issue(name, { subject: 'CN=other' }), /another subject/],
    'brings another key': [
      (name) => issue(name, { publicKey: new x509.X509Certificate(hub.pki.ca.certificate).publicKey }),
      /another key/,
    ],
    'brings a certificate that the hub does not accept': [
      async (name) => issue(name, { authority: await createAuthority('other-ca', DAY_MS) }),
      /does not accept the certificate/,
    ],
    'brings an expired certificate': [(name) => issue(name, { notAfter: new Date() }), /has expired/],
  };
  for (const [mishap, [cause, expected]] of Object.entries(mishaps)) {
    it(`keeps the old certificate, reports, and recovers when a request ${mishap}`, async () => {
      const spoke = await joined();
      const before = await spoke.data();
      spoke.leave(0.1);
      await cause(await spoke.ask());
      await spoke.reach('refused', expected);
      expect(await spoke.data()).to.deep.equal(before);
      expect(await rotated()).to.include({ status: 'False', reason: 'ClientCertificateUpdateFailed' });
      expect((await rotated()).message).to.match(expected);

      await issue(await spoke.ask());
      await spoke.reach('current');
      expect((await spoke.data())['tls.key']).to.not.equal(before['tls.key']);
      expect(await rotated()).to.include({ status: 'True', reason: 'ClientCertificateUpdated' });
    });
  }

  it('starts over when its request is deleted, or replaced under the same name', async () => {
    const spoke = newSpoke();
    for (const isReplaced of [false, true]) {
      const name = await spoke.ask();
      const { spec } = await request(name);
      await hub.admin.delete(REQUESTS, { name });
      if (isReplaced) await hub.admin.create(REQUESTS, {}, { metadata: { name }, spec });
      await spoke.reach('waiting', /was deleted/);
      expect(await spoke.ask()).to.not.equal(name);
    }
  });

  it('reports a failed read, and keeps key and name', async () => {
    const [rule] = requesterRules();
    await hub.grant('blind', [{ ...rule, verbs: ['create'] }]);
    const spoke = newSpoke({ profile: 'karmada', kubeconfig: await hub.kubeconfigFor('blind') });
    const name = await spoke.ask();
    await spoke.reach('failed', /forbidden/);
    await hub.grant('blind', [rule]);
    expect(await spoke.ask()).to.equal(name);
  });

  it('waits for a certificate that is not valid yet', async () => {
    const spoke = newSpoke();
    await issue(await spoke.ask(), { notBefore: new Date(Date.now() - 60_000) });
    spoke.aheadMs = -HOUR_MS / 2;
    await spoke.reach('waiting', /not valid before/);
    spoke.aheadMs = 0;
    await spoke.reach('current');
  });

  it('does not renew at once a certificate that is due on arrival', async () => {
    const spoke = await joined({}, { notBefore: new Date(Date.now() - 1000 * DAY_MS) });
    expect((await spoke.agent.step()).kind).to.equal('current');
    spoke.aheadMs = 51 * DAY_MS;
    expect((await spoke.agent.step()).kind).to.equal('advanced');
  });

  it('waits longer after each denial, and ends its run once it has a certificate', async () => {
    const spoke = newSpoke();
    const delays = [];
    spoke.clock.sleep = async (ms) => {
      const pending = await spoke.pending();
      if (!pending && ms > 0) delays.push(ms);
      if (pending?.uid) await (delays.length < 3 ? mark(pending.name, 'Denied') : issue(pending.name));
    };
    expect(await spoke.agent.run(new AbortController().signal, 'current')).to.equal(true);
    expect(delays.map((ms) => Math.ceil(Math.log2(ms / 1_000)))).to.deep.equal([1, 2, 3]);
    expect(spoke.agent.attempts).to.deep.equal({ stored: 1, refused: 3, failed: 0 });
  });

  for (const canList of [true, false]) {
    it(`halts at ten unfinished requests of its own, ${canList ? 'not counting copies' : 'without listing them'}`, async () => {
      await hub.grant('unlisting', requesterRules());
      const spoke = newSpoke(canList ? {} : { profile: 'karmada', kubeconfig: await hub.kubeconfigFor('unlisting') });
      const names = [await spoke.ask()];
      const { metadata, spec } = await request(names[0]);
      const copy = { metadata: { generateName: 'copy-', labels: metadata.labels }, spec };
      await Promise.all(Array.from({ length: 10 }, () => hub.admin.create(REQUESTS, {}, copy)));
      while (names.length < 10) {
        spoke.aheadMs += HOUR_MS;
        names.push(await spoke.ask());
      }
      spoke.aheadMs += HOUR_MS;
      await spoke.restart().reach('failed', /10 earlier requests are unfinished/);
      expect((await spoke.pending()).name).to.equal(names[9]);

      const options = { addon: 'search' };
      if (canList) await newSpoke({ cluster: `c${clusters}`, kubeconfig: token, options }).ask();
      await mark(names[0], 'Denied');
      expect(await spoke.ask()).to.not.be.oneOf(names);
    });
  }

  it("survives a write conflict in a Secret, and keeps others' keys", async () => {
    const address = { namespace: 'default', name: 'credentials' };
    await hub.apply({ apiVersion: 'v1', kind: 'Secret', metadata: address });
    const secret = new SecretStore(hub.admin, address);
    let interfere = async () => undefined;
    const store = { description: secret.description, read: () => secret.read().finally(() => interfere()) };
    const spoke = newSpoke({ store });
    await issue(await spoke.ask());
    const { key } = await spoke.pending();

    interfere = () => hub.admin.mergePatch(SECRETS, address, { data: { theirs: '/w==' } });
    expect((await spoke.agent.step()).cause).to.include('was changed by somebody else');
    await spoke.reach('current');
    expect((await hub.admin.get(SECRETS, address)).data).to.include({ 'tls.key': base64(key), theirs: '/w==' });
    expect(await rotated()).to.include({ status: 'True' });
  });

  describe("beside the product's own agent", () => {
    const inSecret = (settings?) =>
      newSpoke({ store: new SecretStore(hub.admin, { namespace: 'default', name: `c${clusters + 1}` }), ...settings });
    const write = async (spoke, changes) => (await spoke.store.read()).write(changes);
    async function current(spoke) {
      await issue(await spoke.ask());
      await spoke.reach('current');
      return spoke.data();
    }
    const embeddedKubeconfig = (pair) =>
      renderKubeconfig({
        cluster: { server: hub.url, 'certificate-authority-data': base64(hub.pki.ca.certificate) },
        user: embeddedUser(pair),
      });

    it("lays its kubeconfig out as client-go does, since OCM's agent compares the text", async () => {
      const { kubeconfig } = await current(inSecret());
      expect(kubeconfig.split('\n').slice(0, 7)).to.deep.equal([
        'apiVersion: v1',
        'clusters:',
        '- cluster:',
        `    certificate-authority: ${hub.pki.ca.certificateFile}`,
        `    server: ${hub.url}`,
        '  name: hub',
        'contexts:',
      ]);
    });

    it('takes a kubeconfig that differs only in layout for no change, and keeps its text', async () => {
      const spoke = inSecret();
      const kubeconfig = JSON.stringify({ ...parse((await current(spoke)).kubeconfig), preferences: {} });
      await write(spoke, { kubeconfig });
      expect((await spoke.restart().agent.step()).kind).to.equal('current');
      spoke.leave(0.15);
      expect(await current(spoke)).to.include({ kubeconfig });
    });

    it('leaves the Secret and the status to a program that replaces its credentials, until that one fails to renew', async () => {
      const spoke = inSecret({ options: { 'agent-name': 'ours' } });
      await current(spoke);
      const { certificate, key } = await hub.pki.client(`${PREFIX}c${clusters}:theirs`, []);
      await write(spoke, { 'tls.crt': certificate, 'tls.key': key, 'agent-name': 'theirs' });
      const theirs = await spoke.data();
      await spoke.reach('failed', /another program has replaced the credentials in the Secret default\/c\d+/);
      expect(await spoke.data()).to.deep.equal(theirs);
      expect(await rotated()).to.include({ status: 'True' });

      spoke.aheadMs = Date.parse(new X509Certificate(certificate).validTo) - Date.now() - 1_000;
      await spoke.ask();
    });

    it('takes no second seedgate agent for such a program', async () => {
      const spoke = inSecret();
      await spoke.ask();
      const second = new Spoke({ profile: 'ocm', cluster: `c${clusters}`, kubeconfig: token, store: spoke.store });
      await current(second);
      expect((await spoke.agent.step()).kind).to.equal('current');
    });

    for (const [profile, names] of [
      ['karmada', ['karmada-kubeconfig', 'kubeconfig']],
      ['gardener-1.71', ['kubeconfig']],
    ]) {
      it(`gives ${profile}'s agent a kubeconfig that needs no file, also in place of 0.1.0's`, async () => {
        const spoke = newSpoke({ profile });
        const data = await current(spoke);
        for (const name of names) {
          const alone = join(scratchFolder(), name);
          writeFileSync(alone, data[name]);
          expect(data[name]).to.not.include(hub.pki.ca.certificateFile);
          expect((await whoIs(hub, alone)).username).to.match(new RegExp(`:c${clusters}$`));
        }
        const cluster = { server: hub.url, 'certificate-authority': hub.pki.ca.certificateFile };
        const user = { 'client-certificate': 'tls.crt', 'client-key': 'tls.key' };
        for (const kubeconfig of [token, undefined]) {
          await write(spoke, { [names[0]]: undefined, kubeconfig: renderKubeconfig({ cluster, user }) });
          expect((await spoke.restart({ kubeconfig }).agent.step()).kind).to.equal('current');
          expect(await spoke.data()).to.deep.equal(data);
        }
      });
    }

    it("takes over the Secret of karmadactl register with no token, and yields to karmada-agent's rotation", async () => {
      await hub.grant('system:karmada:agents', requesterRules(), 'Group');
      const spoke = inSecret({ profile: 'karmada', kubeconfig: undefined });
      const subject = { commonName: `system:karmada:agent:c${clusters}`, organizations: ['system:karmada:agents'] };
      const register = async (validForMs) => {
        const kubeconfig = embeddedKubeconfig(await issueCertificate(hub.pki.ca, { ...subject, validForMs }));
        await write(spoke, { 'karmada-kubeconfig': kubeconfig });
      };
      await register(DAY_MS);
      expect(await requesterOf(await spoke.ask())).to.equal(subject.commonName);
      await current(spoke);
      await register(200 * DAY_MS);
      await spoke.reach('failed', /another program/);
    });
  });

  it("asks for the subject that the add-on's manager has registered, unless an option says otherwise", async () => {
    const addOn = { namespace: 'managed', name: 'search' };
    const status = (changes) =>
      hub.admin.mergePatch(MANAGED_CLUSTER_ADDONS, { ...addOn, subresource: 'status' }, { status: changes });
    await hub.apply({
      apiVersion: `${MANAGED_CLUSTER_ADDONS.group}/v1alpha1`,
      kind: 'ManagedClusterAddOn',
      metadata: addOn,
    });
    await status({
      registrations: [
        { signerName: 'example.org/mesh', subject: { user: 'tunnel', organizationUnit: ['edge'] } },
        { signerName: 'kubernetes.io/kube-apiserver-client', subject: { user: 'reader', groups: ['a', 'b'] } },
      ],
    });
    const kubeconfig = await sponsor('managed');
    const spoke = newSpoke({ cluster: 'managed', kubeconfig });
    for (const [options, subject] of [
      [{ signer: 'example.org/mesh' }, 'OU=edge\nCN=tunnel'],
      [{ 'addon-groups': 'c' }, 'O=c\nCN=reader'],
      [{}, 'O=a\nO=b\nCN=reader'],
    ]) {
      await issue(await spoke.restart({ options: { addon: 'search', ...options } }).ask());
      await spoke.reach('current');
      expect(spoke.certificate().subject).to.equal(subject);
    }

    await status({ kubeClientDriver: 'token' });
    await spoke.reach('failed', /another agent has set the kubeClientDriver .* to token/);
    await spoke.restart().reach('current');
    expect((await hub.admin.get(MANAGED_CLUSTER_ADDONS, addOn)).status.kubeClientDriver).to.equal('csr');

    await spoke.restart({ kubeconfig: hub.writeKubeconfig({ token: 'expired' }) }).reach('failed', /does not accept/);
    expect(spoke.agent.hasUsableCredentials).to.equal(true);
  });

  it('asks a custom signer for an add-on, and stores no kubeconfig', async () => {
    const options = { addon: 'proxy', signer: 'example.org/mesh', 'addon-user': 'tunnel', 'addon-units': 'edge' };
    const spoke = newSpoke({ cluster: 'mesh', kubeconfig: await sponsor('mesh'), options });
    const name = await spoke.ask();
    expect((await request(name)).spec.signerName).to.equal('example.org/mesh');
    await issue(name);
    await spoke.reach('current');
    expect(spoke.certificate().subject).to.equal('OU=edge\nCN=tunnel');
    expect(await spoke.data()).to.have.all.keys('seedgate-format', 'tls.crt', 'tls.key', 'cluster-name');
    spoke.leave(0.1);
    expect(await requesterOf(await spoke.ask())).to.equal(`${PREFIX}mesh:x`);
  });

  it("keeps an add-on's token", async () => {
    const [addOn, account] = ['search', 'search-agent'].map((name) => ({ namespace: 'tokens', name }));
    const user = 'system:serviceaccount:tokens:search-agent';
    const patchStatus = (status) =>
      hub.admin.mergePatch(MANAGED_CLUSTER_ADDONS, { ...addOn, subresource: 'status' }, { status });
    const provide = async () => {
      const { uid } = (await hub.admin.create(SERVICE_ACCOUNTS, { namespace: 'tokens' }, { metadata: account }))
        .metadata;
      await patchStatus({
        conditions: [{ type: 'TokenInfrastructureReady', status: 'True', message: `ready (UID: ${uid})` }],
      });
      return uid;
    };
    const options = { addon: 'search', 'addon-auth': 'token' };
    const spoke = newSpoke({
      cluster: 'tokens',
      kubeconfig: await sponsor('tokens'),
      options,
      expirationSeconds: 7200,
    });
    await spoke.reach('waiting', /does not exist/);

    await hub.apply({
      apiVersion: `${MANAGED_CLUSTER_ADDONS.group}/v1alpha1`,
      kind: 'ManagedClusterAddOn',
      metadata: addOn,
    });
    await patchStatus({
      registrations: [{ signerName: 'kubernetes.io/kube-apiserver-client', subject: { groups: ['g'] } }],
    });
    await spoke.reach('waiting', /not yet TokenInfrastructureReady/);
    const { status } = await hub.admin.get(MANAGED_CLUSTER_ADDONS, addOn);
    expect([status.kubeClientDriver, status.registrations[0].subject]).to.deep.equal(['token', { user }]);

    await provide();
    const { validity } = await spoke.reach('current');
    expect(validity.notAfter - validity.notBefore).to.equal(2 * HOUR_MS);
    expect(await conditionOf(MANAGED_CLUSTER_ADDONS, addOn, 'TokenRefreshed')).to.include({
      reason: 'AddonTokenRefreshed',
    });

    await hub.admin.delete(SERVICE_ACCOUNTS, account);
    const uid = await provide();
    await spoke.reach('stored');
    await eventually(async () => expect(await whoIs(hub, spoke.kubeconfig)).to.include({ username: user, uid }));
    spoke.leave(0.21);
    expect((await spoke.agent.step()).kind).to.equal('current');
    spoke.leave(0.19);
    expect((await spoke.agent.step()).kind).to.equal('stored');

    spoke.aheadMs = 0;
    // As after a change of the hub's signing key: the claims are right, and the signature is not.
    const unsigned = (await spoke.data()).token.replace(/[^.]+$/, 'AAAA');
    await (await spoke.store.read()).write({ token: unsigned });
    await spoke.restart({ kubeconfig: hub.writeKubeconfig({ token: 'expired' }) }).reach('failed');
    expect(spoke.agent.hasUsableCredentials).to.equal(false);
    await spoke.restart({ kubeconfig: await sponsor('tokens') }).reach('stored');
    expect(await whoIs(hub, spoke.kubeconfig)).to.include({ username: user });

    const theirs = await hub.admin.create(SERVICE_ACCOUNTS, { ...account, subresource: 'token' }, { spec: {} });
    await (await spoke.store.read()).write({ token: theirs.status.token });
    await spoke.reach('failed', /another program/);
  });
});
