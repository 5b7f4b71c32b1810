import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect } from 'chai';
import { parse, stringify } from 'yaml';
import { admissionRegistration } from '../../src/install/api-server-files.js';
import { approverPermissions } from '../../src/install/approver-permissions.js';
import { authenticated } from '../../src/kube/reviews.js';
import { examine } from '../../src/install/doctor/doctor.js';
import { refusedQuestions } from '../../src/install/doctor/probes.js';
import { servePermissions } from '../../src/install/permissions.js';
import { loadCredentials } from '../../src/kube/credentials.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../src/kube/resources.js';
import { MANAGED_SEEDS, SEEDS } from '../../src/products/gardener/resources.js';
import { profileNamed } from '../../src/products/index.js';
import { PLACEMENTS } from '../../src/products/ocm/resources.js';
import { needsCluster } from '../support/binaries.js';
import { karmadaSubject, signingRequest } from '../support/certificate-requests.js';
import { managedSeed } from '../support/gardener.js';
import { GatedHub } from '../support/gated-hub.js';
import { acceptedCluster } from '../support/ocm.js';
import { eventually } from '../support/processes.js';
import { runSeedgate } from '../support/seedgate.js';

const RBAC = 'rbac.authorization.k8s.io';
const OCM = 'system:open-cluster-management';

describe('seedgate doctor', () => {
  needsCluster();
  let gated, hub, configFile, soundConfig;

  async function findings(check, { profile = gated.profile, kubeconfig = hub.adminKubeconfig, ...rest } = {}) {
    const subject = { profile, serveUser: authenticated('seedgate'), credentials: await loadCredentials(kubeconfig) };
    const all = await examine({ ...subject, ...rest }, check && [check]);
    return all.map(({ status, message, cure }) => `${status}: ${message}${cure ? ` => ${cure}` : ''}`);
  }
  const finds = (check, patterns, options?) =>
    eventually(async () => {
      const lines = await findings(check, options);
      expect(lines, lines.join('\n')).to.have.length(patterns.length);
      patterns.forEach((pattern, index) => expect(lines[index]).to.match(pattern));
    });
  const isSound = (check) =>
    eventually(async () => (await findings(check)).forEach((line) => expect(line, line).to.match(/^ok/)));
  const doctor = (...flags) =>
    runSeedgate(['doctor', '--profile=ocm', `--kubeconfig=${hub.adminKubeconfig}`, ...flags]);

  /** kube-apiserver reloads the file by itself. */
  function rewire(change = (config) => config) {
    const config = parse(soundConfig);
    change(config);
    writeFileSync(`${configFile}.new`, stringify(config));
    renameSync(`${configFile}.new`, configFile);
  }

  function register(change = (webhook) => webhook) {
    const { server, profile } = gated;
    const wiring = { profile, url: new URL(server.url), caCertificate: server.pki.ca.certificate };
    const registration = structuredClone(admissionRegistration(wiring));
    change(registration.webhooks[0]);
    return hub.apply(registration);
  }

  before(async () => {
    gated = await GatedHub.start({ profile: 'ocm' });
    hub = gated.hub;
    await hub.apply(acceptedCluster('east'));
    configFile = hub.apiServer.child.spawnargs.find((flag) => flag.startsWith('--authorization-config=')).split('=')[1];
    soundConfig = readFileSync(configFile, 'utf8');
  });
  after(() => gated?.stop());

  it('exits with 1 while admission is not registered, and with 0 after the cure, having stored nothing', async () => {
    const sick = await doctor('--serve-user=seedgate');
    expect(sick.code).to.equal(1);
    expect(sick.stdout).to.match(/^fault +admission +agent-restriction\S+ is not registered/m);
    expect(sick.stdout).to.match(/^ +cure: apply the registration.yaml/m);

    await register();
    await isSound('admission');
    const cured = await doctor('--serve-user=seedgate', '-o', 'json');
    expect(JSON.parse(cured.stdout), cured.stdout).to.include({ profile: 'ocm', faults: 0, unchecked: 0 });
    expect(cured.code).to.equal(0);
    expect(await hub.admin.list(CERTIFICATE_SIGNING_REQUESTS)).to.deep.equal([]);
  });

  it("keeps its probes out of summaries and metrics, but not an agent that takes the doctor's name", async () => {
    const summary = async () =>
      JSON.parse((await runSeedgate(['audit', 'summary', gated.server.logFile, '-o', 'json'])).stdout);
    const ofAgents = () => gated.server.decisions().filter(({ agent }) => agent);
    expect(ofAgents().map(({ agent }) => agent)).to.include.members(['east', 'seedgate-doctor']);
    const before = await summary();
    expect(before.probes).to.equal(ofAgents().length);
    expect(before.agents.rows.filter(({ agent }) => agent !== 'admin')).to.deep.equal([]);
    expect(await gated.server.metric('seedgate_decisions_total{type="authorization"')).to.equal(0);

    const { user, groups } = gated.profile.identity.userOf('seedgate-doctor');
    const pretender = await hub.clientFor(user, [...groups, 'seedgate.local/probe']);
    for (const header of ['X-Remote-Extra-', 'Impersonate-Extra-']) {
      const headers = { [`${header}seedgate.local%2Fprobe`]: 'none' };
      await pretender.call({ method: 'GET', path: '/api/v1/namespaces/east/secrets/x', headers }).catch(String);
    }
    await eventually(() => expect(ofAgents().at(-1)).to.not.have.property('probe'));
    const after = await summary();
    expect(after.probes).to.equal(before.probes);
    expect(after.refusals.rows[0]).to.include({ agent: 'seedgate-doctor', resource: 'secrets' });
  });

  it('leaves the admissions of others to be counted, but not logged', async () => {
    const counted = () =>
      gated.server.metric('seedgate_decisions_total{type="admission",decision="allow",rule="not-an-agent"');
    await register((webhook) => (webhook.matchConditions = []));
    await eventually(async () => {
      const request = signingRequest('dry', { subject: karmadaSubject('dry') });
      await hub.admin.create(CERTIFICATE_SIGNING_REQUESTS, {}, request, { query: { dryRun: 'All' } });
      expect(await counted()).to.be.above(0);
    });
    expect(gated.server.decisions().filter(({ request }) => request.name === 'dry')).to.deep.equal([]);
    await register();
  });

  it('names a permission that seedgate lacks', async () => {
    const rules = servePermissions(gated.profile);
    const unwatched = (rule) => (rule.resources[0] === 'manifestworks' ? { ...rule, verbs: ['list'] } : rule);
    await hub.grant('seedgate', rules.map(unwatched));
    await finds('permissions', [/^fault: seedgate may not watch manifestworks.* => apply manifests\/overlays\/ocm/]);
    await hub.grant('seedgate', rules);
    await isSound('permissions');
  });

  it('names a kind that is not served, or served in another version', async () => {
    const resource = { group: 'example.com', version: 'v2', kind: 'Thing', plural: 'things', namespaced: false };
    const reading = (version) => ({ profile: { ...gated.profile, watched: [{ resource: { ...resource, version } }] } });
    await finds('kinds', [/^fault: things.example.com is not served.* => install its CRD/], reading('v2'));
    await hub.install([resource]);
    await finds('kinds', [/^fault: things.example.com is served as v2, but ocm reads v1/], reading('v1'));
    await finds('kinds', [/^ok/], reading('v2'));
  });

  it('notices a webhook that is not wired in, and does not guess about its cache', async () => {
    rewire((config) => config.authorizers.pop());
    await finds('webhook', [/^fault: .*not wired in.* => start every kube-apiserver with the flags/]);
    await finds('cache', [/^unchecked/]);
    await finds('cache', [], { confineWrites: 'enforce' });
    rewire();
    await isSound('webhook');
  });

  describe('beside another authorizer', () => {
    let other, answer;
    function chain(...names) {
      rewire((config) => {
        const [rbac, seedgate] = config.authorizers;
        const kubeConfigFile = hub.writeKubeconfig({}, `https://127.0.0.1:${other.address().port}`);
        const webhook = { ...seedgate.webhook, connectionInfo: { type: 'KubeConfigFile', kubeConfigFile } };
        config.authorizers = [
          rbac,
          ...names.map((name) => (name === 'seedgate' ? seedgate : { type: 'Webhook', name, webhook })),
        ];
      });
    }
    before(async () => {
      const { certificate: cert, key } = await hub.pki.server();
      other = createServer({ cert, key }, async (request, response) => {
        const review = await json(request);
        response.setHeader('Content-Type', 'application/json');
        response.end(JSON.stringify({ ...review, status: answer(review.spec.resourceAttributes ?? {}) }));
      });
      await new Promise((resolve) => other.listen(0, '127.0.0.1', resolve));
    });
    after(async () => {
      rewire();
      await finds('authorizers', [/^ok/]);
      other.close().closeAllConnections();
    });

    it('sees one ahead by what it allows, by what it says, or by its calls alone', async () => {
      answer = ({ verb, resource }) => ({ allowed: verb === 'get' && resource === 'manifestworks' });
      chain('other', 'seedgate');
      await finds('authorizers', [/^fault: an authorizer ahead.*allows them get manifestworks.* => take it out/]);
      await finds('authorizers', [/^limit: .*reads are not confined/], { confineWrites: 'enforce' });
      await finds('webhook', [/^ok/]);
      answer = () => ({ allowed: false, reason: 'not yours' });
      await finds('authorizers', [/^fault: .*says "not yours"/]);
      answer = () => ({ allowed: false });
      await finds('authorizers', [/^limit: another authorizer \(other\)/]);
      answer = () => ({ allowed: true });
      await finds('webhook', [/^fault: .*an authorizer ahead of seedgate.*confines nothing/]);
    });

    it('does not take one that uses the same words for seedgate', async () => {
      const refusals = refusedQuestions(gated.profile);
      answer = ({ resource, group = '' }) => ({
        allowed: false,
        reason: refusals.find(
          ({ question: { attributes } }) => attributes.resource === resource && attributes.group === group,
        )?.reason,
      });
      await finds('authorizers', [/^fault: an authorizer ahead/]);
      chain('other');
      await finds('webhook', [/^fault: seedgate is not wired in: .*the product's own authorizer/]);
      await finds('webhook', [/^limit: .*reads are not confined/], { confineWrites: 'enforce' });
    });
  });

  it('notices other rules than it was told of', async () => {
    const profile = { ...gated.profile, rules: profileNamed('karmada').rules };
    await finds('webhook', [/^fault: a webhook answers, but not as ocm would/], { profile });
  });

  it('tells cached allows from cached refusals, with match conditions and without', async () => {
    rewire(({ authorizers }) => (authorizers[1].webhook.authorizedTTL = '0s'));
    await finds('cache', [/^ok.*refusals/, /^fault: the API server caches allows.* => set authorizedTTL/]);
    rewire(({ authorizers }) => Object.assign(authorizers[1].webhook, { unauthorizedTTL: '0s', matchConditions: [] }));
    await finds('cache', [/^fault: the API server caches refusals/, /^ok.*allows/]);
    rewire();
    await isSound('cache');
  });

  for (const [what, change, pattern] of [
    ['a missing rule', (webhook) => webhook.rules.shift(), /is not registered for CREATE/],
    ['failing open', (webhook) => (webhook.failurePolicy = 'Ignore'), /failurePolicy Ignore/],
    ['a selector', (webhook) => (webhook.objectSelector = { matchLabels: { a: 'b' } }), /by its objectSelector/],
    ['a condition that skips agents', (webhook) => (webhook.matchConditions[0].expression = 'false'), /foreign name/],
    ['the wrong CA', (webhook) => (webhook.clientConfig.caBundle = btoa(hub.pki.ca.certificate)), /cannot call.*x509/],
  ]) {
    it(`finds ${what} in the admission registration`, async () => {
      await register(change);
      await finds('admission', [new RegExp(`^fault: .*${pattern.source}.* => .*registration.yaml`), /^ok/]);
      await register();
      await isSound('admission');
    });
  }

  // The group's real version stays with kube-apiserver, whose admission so stands in for the aggregated server's.
  it('tries whether an aggregated API server calls admission', async () => {
    const [group, version] = ['cluster.open-cluster-management.io', 'v9'];
    const service = {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `${version}.${group}` },
      spec: { group, version, groupPriorityMinimum: 1, versionPriority: 1, service: { namespace: 'hub', name: 'api' } },
    };
    await finds('aggregated', []);
    await hub.apply(service);
    await finds('aggregated', [/^ok: the aggregated API server hub\/api calls seedgate/]);
    await register((webhook) => (webhook.clientConfig.caBundle = btoa(hub.pki.ca.certificate)));
    await finds('aggregated', [/^fault: .*cannot call seedgate.*x509.* => give it the admission.yaml/]);
    await register((webhook) => (webhook.matchConditions[0].expression = 'false'));
    await finds('aggregated', [/^fault: .*admits an agent's write without seedgate/]);
    const profile = { ...gated.profile, facts: { groupsWithoutAdmission: [group] } };
    await finds('aggregated', [/^limit: .*calls no admission/], { profile });
    await register();
    await hub.delete(service);
    await isSound('admission');
  });

  it("states what OCM leaves open: a bootstrap token's lists, and Placements that go by claims", async () => {
    await finds('product', []);
    const placement = (name, requiredClusterSelector) => ({
      apiVersion: `${PLACEMENTS.group}/${PLACEMENTS.version}`,
      kind: 'Placement',
      metadata: { namespace: 'default', name },
      spec: { predicates: [{ requiredClusterSelector }] },
    });
    const matchExpressions = [{ key: 'region', operator: 'Exists' }];
    await hub.install([PLACEMENTS]);
    await hub.apply(
      placement('by-cel', { celSelector: { celExpressions: ['size(managedCluster.status.clusterClaims) > 0'] } }),
      placement('by-claim', { claimSelector: { matchExpressions } }),
      placement('by-label', { claimSelector: {}, labelSelector: { matchExpressions } }),
    );
    const rule = { apiGroups: [PLACEMENTS.group], resources: ['managedclusters'], verbs: ['list'] };
    await hub.grant('system:bootstrappers:managedcluster', [rule], 'Group');
    await finds('product', [
      /^limit: system:bootstrappers:managedcluster may list all managedclusters,/,
      /^limit: the Placement default\/by-cel /,
      /^limit: the Placement default\/by-claim /,
    ]);
    await hub.grant('system:bootstrappers:managedcluster', [], 'Group');
    await hub.delete(placement('by-cel'), placement('by-claim'));
  });

  it('names the ManagedSeeds that Gardener cannot bootstrap', async () => {
    await hub.install([MANAGED_SEEDS, SEEDS]);
    await hub.apply(managedSeed('by-token', 'one'), managedSeed('by-account', 'two', 'ServiceAccount'));
    for (const profile of ['gardener-1.71', 'gardener-1.149'].map((name) => profileNamed(name)))
      await finds('alarms', [/^limit: .*ManagedSeed:garden\/by-account .*use BootstrapToken$/], { profile });
  });

  describe("looking for the product's own approver", () => {
    const OWN = 'system:serviceaccount:seedgate:seedgate-approver';
    const approving = approverPermissions({ reads: [] });
    async function approved(name, message) {
      const request = await hub.admin.create(
        CERTIFICATE_SIGNING_REQUESTS,
        {},
        signingRequest(name, { subject: karmadaSubject(name) }),
      );
      const status = { conditions: [{ type: 'Approved', status: 'True', message }] };
      await hub.admin.replace(CERTIFICATE_SIGNING_REQUESTS, { name, subresource: 'approval' }, { ...request, status });
    }
    afterEach(async () => {
      await hub.grant(OWN, []);
      await hub.delete(
        ...(await hub.admin.list(CERTIFICATE_SIGNING_REQUESTS)).map(({ metadata }) =>
          signingRequest(metadata.name, { subject: [] }),
        ),
      );
    });

    for (const [name, message, cure] of [
      [
        'ocm',
        'Auto approving Managed cluster agent certificate after SubjectAccessReview.',
        'enabled-registration-drivers=',
      ],
      ['karmada', 'Auto approving self karmada agent certificate after SubjectAccessReview.', '-agentcsrapproving'],
    ]) {
      it(`goes by the approvals of ${name}, which are a fault only beside seedgate approve`, async () => {
        const profile = profileNamed(name);
        await approved('by-hand', 'This CSR was approved by kubectl certificate approve.');
        await finds('approver', [], { profile });
        await hub.grant(OWN, approving);
        await finds('approver', [/^unchecked/], { profile });
        await hub.grant(OWN, []);
        await approved('own', 'seedgate agent/renewal: it may');
        await finds('approver', [/^ok/], { profile });
        await approved('stock', message);
        await finds('approver', [new RegExp(`^fault: .*on stock;.* => .*${cure}`)], { profile });
        await hub.admin.delete(CERTIFICATE_SIGNING_REQUESTS, { name: 'own' });
        await finds('approver', [/^limit: .*on stock;/], { profile });
      });
    }

    it("goes by the rights of Gardener's, which the documented cure takes and no others", async () => {
      const options = { profile: profileNamed('gardener-1.71') };
      const metadata = { name: 'gardener.cloud:system:controller-manager' };
      const manager = { kind: 'ServiceAccount', namespace: 'garden', name: 'gardener-controller-manager' };
      await hub.apply(
        {
          apiVersion: `${RBAC}/v1`,
          kind: 'ClusterRole',
          metadata,
          rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }],
        },
        {
          apiVersion: `${RBAC}/v1`,
          kind: 'ClusterRoleBinding',
          metadata,
          roleRef: { kind: 'ClusterRole', ...metadata },
          subjects: [manager],
        },
      );
      await finds('approver', [/^limit: .*garden:gardener-controller-manager may approve/], options);
      await hub.grant(OWN, approving);
      await finds('approver', [/^fault: .* => .*docs\/gardener.md/], options);

      const [, patch] = /kubectl patch clusterrole \S+controller-manager .*?'(.*?)'/s.exec(
        readFileSync('docs/gardener.md', 'utf8'),
      );
      await hub.kubectl(hub.adminKubeconfig, ['patch', 'clusterrole', metadata.name, '-p', patch]);
      await approved('earlier', 'Auto approving gardenlet client certificate after SubjectAccessReview.');
      await finds('approver', [/^ok/], options);
      await hub.grant(OWN, []);
      await finds('approver', [/^unchecked: whether any certificate gets renewed/], options);
      const may = async (...words) =>
        (
          await hub.kubectl(hub.adminKubeconfig, [
            'auth',
            'can-i',
            '--as=system:serviceaccount:garden:gardener-controller-manager',
            ...words,
          ])
        ).code === 0;
      expect([
        await may('watch', 'csr'),
        await may('escalate', 'clusterroles'),
        await may('delete', 'secrets'),
      ]).to.deep.equal([true, true, true]);
    });
  });

  describe('looking for bypasses', () => {
    const role = (name, verbs, resources, group = '', namespace = undefined) => ({
      apiVersion: `${RBAC}/v1`,
      kind: namespace ? 'Role' : 'ClusterRole',
      metadata: { name, namespace },
      rules: [{ apiGroups: [group], resources, verbs }],
    });
    const binding = (name, { kind, metadata }, subject, namespace = metadata.namespace) => ({
      apiVersion: `${RBAC}/v1`,
      kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name, namespace },
      roleRef: { apiGroup: RBAC, kind, name: metadata.name },
      subjects: [subject],
    });
    const user = (name) => ({ kind: 'User', name });
    const group = (name) => ({ kind: 'Group', name });
    const leases = role('leases', ['update'], ['leases'], 'coordination.k8s.io');
    const reported = async (profile = gated.profile) =>
      (await findings('bypasses', { profile })).map((line) => /^fault: \w+ (\S+)/.exec(line)?.[1] ?? line);

    it("reports bindings to an agent's user or any of its groups, and no others", async () => {
      const local = role('local', ['*'], ['*'], '*', 'east');
      const clusters = role('clusters', ['get'], ['managedclusters'], 'cluster.open-cluster-management.io');
      const pods = role('pods', ['get'], ['pods']);
      const bindings = [
        binding('to-user', leases, user(`${OCM}:east:x7k2p`)),
        binding('to-all-agents', leases, group(`${OCM}:managed-clusters`)),
        binding('to-absent-cluster', leases, group(`${OCM}:west`), 'west'),
        binding('to-everybody', local, group('system:authenticated')),
        binding('to-add-on', leases, group(`${OCM}:cluster:east:addon:search`)),
        binding('to-person', leases, user('east')),
        binding('other-resource', pods, group(`${OCM}:east`)),
        binding('out-of-scope', clusters, group(`${OCM}:east`), 'east'),
        binding('dangling', role('absent', [], []), group(`${OCM}:managed-clusters`)),
      ];
      await hub.apply(leases, local, clusters, pods, ...bindings);
      expect(await reported()).to.have.members([
        'to-user',
        'to-all-agents',
        'west/to-absent-cluster',
        'east/to-everybody',
      ]);
      await hub.delete(...bindings.slice(0, 4));
      await isSound();
      await hub.delete(...bindings.slice(4));
    });

    it('knows agents that are ServiceAccounts, and passes over what seedgate allows them anyway', async () => {
      const account = { namespace: 'seed-aws', name: 'extension-dns' };
      const open = role('open', ['list'], ['controllerregistrations'], 'core.gardener.cloud');
      const bindings = [
        binding('to-account', leases, { kind: 'ServiceAccount', ...account }),
        binding('to-namespace', leases, group('system:serviceaccounts:seed-aws')),
        binding('to-other-account', leases, { kind: 'ServiceAccount', ...account, name: 'monitoring' }),
        binding('open-anyway', open, group('gardener.cloud:system:seeds')),
      ];
      await hub.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account }, open, ...bindings);
      expect(await reported(profileNamed('gardener-1.149'))).to.have.members(['to-account', 'to-namespace']);
      await hub.delete(...bindings);
    });

    it('has a cure for each sort of binding, and takes an accepted one for a limit', async () => {
      const bindings = [
        binding('everybody', leases, group('system:authenticated')),
        binding('open-cluster-management:managedcluster:east', leases, group(`${OCM}:east`)),
        binding('everybody', leases, group(`${OCM}:east`), 'east'),
      ];
      await hub.apply(...bindings);
      const [shared, stock, plain] = [
        /^fault: ClusterRoleBinding everybody .* => others rely on (?!.*delete).*--accept-binding everybody,/,
        /^fault: .* => .*stock-bindings.yaml.*do not delete them$/,
        /^fault: RoleBinding east\/everybody .* => .*authorizers, delete the binding/,
      ];
      await finds('bypasses', [shared, stock, plain]);
      await finds('bypasses', [/^unchecked: --accept-binding typo names no/, /^limit: .*accepted/, stock, plain], {
        acceptedBindings: ['everybody', 'typo'],
      });
      const names = ['everybody', 'east/everybody', bindings[1].metadata.name];
      const run = await doctor(
        '--serve-user=seedgate',
        '--output=json',
        ...names.map((name) => `--accept-binding=${name}`),
      );
      const ofBindings = JSON.parse(run.stdout).findings.filter(({ check }) => check === 'bypasses');
      expect([run.code, ...ofBindings.map(({ status }) => status)]).to.deep.equal([0, 'limit', 'limit', 'limit']);
      await hub.delete(...bindings);
    });

    it('does not take an agent that may do everything for a working webhook', async () => {
      const admin = binding('admin', role('cluster-admin', [], []), group(`${OCM}:managed-clusters`));
      await hub.apply(admin);
      await finds('webhook', [/^fault: .*confines nothing/]);
      await hub.delete(admin);
    });
  });

  it('says what it could not check for want of rights', async () => {
    const lines = await findings(undefined, { kubeconfig: await hub.kubeconfigFor('visitor') });
    expect(lines.filter((line) => !line.startsWith('unchecked')).join('\n')).to.match(/^ok: all \d+ kinds.*$/);
    expect(lines[0]).to.include('cannot create resource "subjectaccessreviews"');
  });

  describe('when seedgate cannot answer', () => {
    it('tells a seedgate that is down from one without a graph', async () => {
      await gated.server.stop();
      await finds('webhook', [/^fault: the API server's call to a webhook fails.*refused.* => start seedgate serve/]);
      await gated.server.start(['--profile=ocm', `--kubeconfig=${await hub.kubeconfigFor('visitor')}`]);
      await finds('webhook', [/^fault: .*cannot answer from its graph.* => read \/readyz/]);
    });
  });
});
