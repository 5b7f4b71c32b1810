import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { expect } from 'chai';
import { parse, stringify } from 'yaml';
import { admissionRegistration } from '../../src/install/api-server-files.js';
import { authenticated } from '../../src/install/doctor/agent-subjects.js';
import { examine } from '../../src/install/doctor/doctor.js';
import { servePermissions } from '../../src/install/permissions.js';
import { loadCredentials } from '../../src/kube/credentials.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../src/kube/resources.js';
import { profileNamed } from '../../src/products/index.js';
import { needsCluster } from '../support/binaries.js';
import { GatedHub } from '../support/gated-hub.js';
import { acceptedCluster } from '../support/ocm.js';
import { eventually } from '../support/processes.js';
import { runSeedgate } from '../support/seedgate.js';

const RBAC = 'rbac.authorization.k8s.io';
const OCM = 'system:open-cluster-management';

describe('seedgate doctor', () => {
  needsCluster();
  let gated, hub, configFile, soundConfig;

  async function findings(check, { profile = gated.profile, kubeconfig = hub.adminKubeconfig } = {}) {
    const subject = { profile, serveUser: authenticated('seedgate'), credentials: await loadCredentials(kubeconfig) };
    const all = await examine(subject, check && [check]);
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
    rewire();
    await isSound('webhook');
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

  it('is not misled about the cache by the calls of busy agents', async () => {
    const agent = await gated.agentClient('east');
    let busy = true;
    const load = [0, 1, 2].map(async (worker) => {
      for (let call = 0; busy; call++)
        await agent.get(CERTIFICATE_SIGNING_REQUESTS, { name: `${worker}-${call}` }).catch(String);
    });
    try {
      expect((await findings('cache')).join('\n')).to.match(/^ok.*\nok/);
      rewire(({ authorizers }) => (authorizers[1].webhook.unauthorizedTTL = '0s'));
      await finds('cache', [/^fault: the API server caches refusals/, /^ok.*allows/]);
    } finally {
      busy = false;
      await Promise.all(load);
      rewire();
    }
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

  it('says that it cannot check the admission of an aggregated API server', async () => {
    const [group, version] = ['aggregated.example.com', 'v1'];
    const service = {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `${version}.${group}` },
      spec: { group, version, groupPriorityMinimum: 1, versionPriority: 1, service: { namespace: 'no', name: 'no' } },
    };
    const rules = [{ resource: { group, version, plural: 'things' }, operations: ['CREATE'] }];
    const profile = { ...gated.profile, admission: [{ name: 'things', path: '/things', rules }] };
    await hub.apply(service);
    await finds('admission', [/^fault/, /^unchecked: .*aggregated API server of v1.aggregated/], { profile });
    await hub.delete(service);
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
