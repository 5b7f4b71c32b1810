import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { pino } from 'pino';
import { Approver } from '../../src/certificates/approver/approver.js';
import { progressOf } from '../../src/certificates/signing-requests.js';
import { approverPermissions } from '../../src/install/approver-permissions.js';
import { pathOf } from '../../src/kube/client/client.js';
import { CERTIFICATE_SIGNING_REQUESTS as REQUESTS, CLUSTER_ROLES } from '../../src/kube/resources.js';
import { GARDENLETS, MANAGED_SEEDS, SEEDS } from '../../src/products/gardener/resources.js';
import { tokenSecretName } from '../../src/products/gardener/v1.149.js';
import { CLUSTERS } from '../../src/products/karmada/resources.js';
import { MANAGED_CLUSTER_ADDONS, MANAGED_CLUSTERS } from '../../src/products/ocm/resources.js';
import { liftQuarantine, placeQuarantine } from '../../src/quarantine/store.js';
import { needsCluster } from '../support/binaries.js';
import { approvalPolicy, approverKubeconfig, Spoke, startApprover, whoIs } from '../support/certificate-ends.js';
import { karmadaSubject, seedSubject, signingRequest } from '../support/certificate-requests.js';
import { managedSeed, seed } from '../support/gardener.js';
import { Hub, statusOf } from '../support/hub.js';
import { hubAudit } from '../support/hub-audit.js';
import { eventually } from '../support/processes.js';
import { jsonLines, startSeedgate } from '../support/seedgate.js';
import { bootstrapKubeconfig, requesterRules, startSigner } from '../support/signer.js';

describe('the approver, with kube-controller-manager signing', () => {
  needsCluster('kube-controller-manager');
  let hub, signer, token;
  const audit = hubAudit('approver-gardener-1.149');
  const object = ({ group, version, kind }, metadata, spec = {}) => ({
    apiVersion: `${group}/${version}`,
    kind,
    metadata,
    spec,
  });
  const approvers = [];
  const start = async (...args) => approvers[approvers.push(await startApprover(hub, ...args)) - 1];
  const request = (name) => hub.admin.get(REQUESTS, { name });
  const phaseOf = async (name) => progressOf(await request(name)).phase;
  const submit = (client, name, subject, spec) => client.create(REQUESTS, {}, signingRequest(name, { subject }, spec));
  const reported = (approver, name, verdict) =>
    eventually(
      () =>
        approver.reportsOn(name).find((report) => report.verdict === verdict) ??
        expect.fail(JSON.stringify(approver.reportsOn(name))),
    );
  const requester = async (user, ...subresources) => {
    await hub.grant(user, requesterRules(...subresources));
    const client = await hub.clientFor(user);
    await eventually(() => client.get(REQUESTS, { name: 'none' }));
    return client;
  };

  before(async () => {
    hub = await Hub.start({ flags: audit.flags });
    await hub.install([CLUSTERS, SEEDS, MANAGED_SEEDS, GARDENLETS, MANAGED_CLUSTERS, MANAGED_CLUSTER_ADDONS]);
    signer = startSigner(hub);
    await hub.grant('system:bootstrappers', requesterRules('clusteragent', 'seedclient'), 'Group');
    await hub.grant('system:karmada:agents', requesterRules('selfclusteragent'), 'Group');
    await hub.grant('gardener.cloud:system:seeds', requesterRules('seedclient'), 'Group');
    await hub.grant(
      'system:open-cluster-management:managed-clusters',
      [
        ...requesterRules(),
        {
          apiGroups: ['register.open-cluster-management.io'],
          resources: ['managedclusters/clientcertificates'],
          verbs: ['renew'],
        },
      ],
      'Group',
    );
    token = await bootstrapKubeconfig(hub);
  });
  afterEach(() => Promise.all(approvers.splice(0).map((approver) => approver.stop())));
  after(() => Promise.all([signer?.stop(), hub?.stop()]));

  describe('whatever the fleet', () => {
    const fleets = [
      ['karmada', 'system:karmada:agent:one', 'agent/self', 'AutoApproved'],
      ['gardener-1.71', 'gardener.cloud:system:seed:one', 'gardenlet/renewal', 'AutoApproved'],
      ['gardener-1.149', 'gardener.cloud:system:seed:one', 'gardenlet/renewal', 'AutoApproved'],
      ['ocm', 'system:open-cluster-management:one:x', 'agent/renewal', 'AutoApprovedByHubCSRApprovingController'],
    ];
    for (const [profile, user, rule, reason] of fleets) {
      it(`takes an agent of ${profile} from a bootstrap token to a certificate, and renews it`, async () => {
        const isOcm = profile === 'ocm';
        await start(profile, isOcm ? { 'bootstrap-groups': 'system:bootstrappers' } : {});
        const options = isOcm ? { 'agent-name': 'x' } : {};
        const spoke = new Spoke({ profile, cluster: 'one', kubeconfig: token, options, expirationSeconds: 3600 });
        await spoke.reach('current');
        const first = spoke.certificate();
        expect((await whoIs(hub, spoke.kubeconfig)).username).to.equal(user);

        if (profile === 'karmada') await hub.apply(object(CLUSTERS, { name: 'one' }));
        spoke.leave(0.19);
        const renewal = await spoke.ask();
        await spoke.reach('current');
        expect(spoke.certificate().publicKey.equals(first.publicKey)).to.equal(false);
        expect((await whoIs(hub, spoke.kubeconfig)).username).to.equal(user);
        const { spec, status } = await request(renewal);
        expect(spec).to.include({ username: user, expirationSeconds: 3600 });
        expect(status.conditions[0]).to.include({ type: 'Approved', status: 'True', reason });
        expect(status.conditions[0].message).to.include(rule);
      });
    }

    it('looks at a refused request again, and reports each cause once', async () => {
      const approver = await start('karmada');
      await submit(await requester('late'), 'late', karmadaSubject('late'));
      await reported(approver, 'late', 'not-yet');
      await hub.admin.mergePatch(REQUESTS, { name: 'late' }, { metadata: { labels: { touched: 'yes' } } });
      await hub.grant('late', requesterRules('clusteragent'));
      await reported(approver, 'late', 'approve');
      expect(approver.reportsOn('late').map(({ reason }) => reason)).to.deep.equal([
        'the requester may not create certificatesigningrequests.certificates.k8s.io/clusteragent',
        'a SubjectAccessReview allows the requester to bootstrap an agent',
      ]);
    });

    it("leaves pending, and says why, a request for another's name or to another signer", async () => {
      const approver = await start('karmada');
      const agent = await requester('system:karmada:agent:a', 'selfclusteragent', 'clusteragent');
      await submit(agent, 'theft', karmadaSubject('b'));
      await submit(agent, 'astray', karmadaSubject('a'), { signerName: 'example.org/signer' });
      expect((await reported(approver, 'theft', 'never')).rule).to.equal('agent/requester');
      expect((await reported(approver, 'astray', 'never')).reason).to.include('the signer is "example.org/signer"');
      for (const name of ['theft', 'astray']) expect((await request(name)).status).to.deep.equal({});
    });

    it('skips requests that are finished or being deleted', async () => {
      for (const name of ['denied', 'deleted']) await submit(hub.admin, name, karmadaSubject('x'));
      const conditions = [{ type: 'Denied', status: 'True' }];
      await hub.admin.mergePatch(REQUESTS, { name: 'denied', subresource: 'approval' }, { status: { conditions } });
      await hub.admin.mergePatch(REQUESTS, { name: 'deleted' }, { metadata: { finalizers: ['example.org/hold'] } });
      await hub.admin.delete(REQUESTS, { name: 'deleted' });
      await submit(hub.admin, 'later', karmadaSubject('x'));
      const approver = await start('karmada');
      await reported(approver, 'later', 'approve');
      expect([...approver.reportsOn('denied'), ...approver.reportsOn('deleted')]).to.deep.equal([]);
    });

    it('reports a permission that it lacks once, and carries on when it has it', async () => {
      const rules = approverPermissions(approvalPolicy('karmada'));
      const approver = await start('karmada');
      const client = await hub.clientFor('approver-karmada');
      const [, approval] = rules;
      await hub.grant(
        'approver-karmada',
        rules.filter((rule) => rule !== approval),
      );
      const probe = () => client.replace(REQUESTS, { name: 'none', subresource: 'approval' }, {});
      await eventually(async () => expect(await statusOf(probe())).to.equal(403));
      await submit(hub.admin, 'held-up', karmadaSubject('x'));
      expect((await reported(approver, 'held-up', 'unavailable')).reason).to.include(
        'certificatesigningrequests/approval',
      );
      await hub.grant('approver-karmada', rules);
      await reported(approver, 'held-up', 'approve');
      expect(approver.reportsOn('held-up')).to.have.length(2);
    });

    it('gives a quarantined cluster nothing until that is lifted, and nobody anything while it may not read quarantines', async () => {
      const flags = [`--kubeconfig=${await approverKubeconfig(hub, 'karmada')}`, '--bind-address=127.0.0.1'];
      await placeQuarantine(hub.admin, 'cut-off', 'stolen');
      const approver = startSeedgate(['approve', '--profile=karmada', '--health-port=0', ...flags]);
      approvers.push(approver);
      const recorded = (name, decision) =>
        approver.until(() => {
          const own = jsonLines(approver.stdout).filter(({ request }) => request.name === name);
          return own.find((record) => record.decision === decision).rule;
        });
      await submit(hub.admin, 'cut-off', karmadaSubject('cut-off'));
      expect(await recorded('cut-off', 'no-opinion')).to.equal('quarantine');
      expect(await phaseOf('cut-off')).to.equal('pending');
      await liftQuarantine(hub.admin, 'cut-off');
      await recorded('cut-off', 'allow');

      await hub.grant('approver-karmada', approverPermissions(approvalPolicy('karmada')).slice(0, -1));
      const client = await hub.clientFor('approver-karmada');
      await eventually(async () => expect(await statusOf(client.get(CLUSTER_ROLES, { name: 'none' }))).to.equal(403));
      await submit(hub.admin, 'blind', karmadaSubject('blind'));
      expect(await recorded('blind', 'unavailable')).to.equal('quarantine');
      expect(await phaseOf('blind')).to.equal('pending');
      await hub.grant('approver-karmada', approverPermissions(approvalPolicy('karmada')));
      await recorded('blind', 'allow');
    });

    it('approves nothing in a dry run', async () => {
      const approver = await start('karmada', {}, true);
      await submit(hub.admin, 'dry', karmadaSubject('x'));
      await reported(approver, 'dry', 'approve');
      expect(await phaseOf('dry')).to.equal('pending');
    });

    it('approves each request once when two replicas run', async () => {
      const replicas = [await start('karmada'), await start('karmada')];
      const names = Array.from({ length: 8 }, (_, index) => `race-${index}`);
      await Promise.all(names.map((name) => submit(hub.admin, name, karmadaSubject(name))));
      for (const name of names) await eventually(async () => expect(await phaseOf(name)).to.not.equal('pending'));
      await Promise.all(replicas.map((replica) => replica.stop()));
      for (const name of names) {
        expect((await request(name)).status.conditions).to.have.length(1);
        expect(replicas.flatMap((replica) => replica.reportsOn(name)).map(({ verdict }) => verdict)).to.deep.equal([
          'approve',
        ]);
      }
    });

    for (const seen of ['before', 'after']) {
      it(`reports an approval whose answer was lost, and which it sees ${seen} the failure`, async () => {
        const name = `lost-${seen}`;
        const verdicts = [];
        const client = Object.create(hub.admin);
        const isShown = () =>
          [...approver.informer.objects()].some(
            (object) => object.metadata.name === name && progressOf(object).phase === 'pending',
          );
        let delayed;
        client.replace = async (...args) => {
          if (args[1].name !== name) return hub.admin.replace(...args);
          delayed = () => hub.admin.replace(...args);
          if (seen === 'before') await delayed().then(() => eventually(() => expect(isShown()).to.equal(false)));
          throw new Error('socket hang up');
        };
        const report = ({ metadata }, { verdict }) => metadata.name === name && verdicts.push(verdict);
        const log = pino({ level: 'silent' });
        const approver = new Approver({ client, policy: approvalPolicy('karmada'), dryRun: false, log, report });
        const controller = new AbortController();
        const running = approver.run(controller.signal);
        approvers.push({ stop: () => (controller.abort(), running) });
        await submit(hub.admin, name, karmadaSubject('x'));
        await eventually(() => expect(verdicts).to.have.length(1));
        if (seen === 'after') await delayed();
        await eventually(() =>
          expect(verdicts).to.deep.equal(seen === 'after' ? ['unavailable', 'approve'] : ['approve']),
        );
      });
    }

    it('does not approve a request that was swapped while it was judged', async () => {
      const policy = approvalPolicy('karmada');
      policy.shapes[1].approvalRules[1].refusalReason = async ({ agent }) => {
        if (agent !== 'honest') return 'not this one';
        await hub.admin.delete(REQUESTS, { name: 'swapped' });
        await submit(hub.admin, 'swapped', karmadaSubject('victim'));
      };
      const controller = new AbortController();
      const report = (_, { agent }) => agent === 'victim' && controller.abort();
      await submit(hub.admin, 'swapped', karmadaSubject('honest'));
      const log = pino({ level: 'silent' });
      await new Approver({ client: hub.admin, policy, dryRun: false, log, report }).run(controller.signal);
      expect(await phaseOf('swapped')).to.equal('pending');
    });
  });

  describe("going by the hub's objects", () => {
    it('renews for a Karmada cluster only while it exists, and bootstraps it only while it does not', async () => {
      const approver = await start('karmada');
      await submit(await requester('system:karmada:agent:gone', 'selfclusteragent'), 'renew', karmadaSubject('gone'));
      expect((await reported(approver, 'renew', 'not-yet')).reason).to.include('the Cluster gone does not exist');
      await hub.apply(object(CLUSTERS, { name: 'gone' }));
      await reported(approver, 'renew', 'approve');
      await submit(await hub.connect(token), 'rejoin', karmadaSubject('gone'));
      expect((await reported(approver, 'rejoin', 'not-yet')).reason).to.include('the Cluster gone exists already');
    });

    it("ties a ManagedSeed's token to that seed without reading a Secret", async () => {
      const status = { clientCertificateExpirationTimestamp: '2999-01-01T00:00:00Z' };
      await hub.apply(managedSeed('ms1', 'shoot'), seed('ms1', { status }));
      const approver = await start('gardener-1.149');
      const parent = await hub.connect(await bootstrapKubeconfig(hub, { id: '8e977b' }));
      await eventually(() => submit(parent, 'for-other', seedSubject('other')));
      await submit(parent, 'for-own', seedSubject('ms1'));
      await submit(await hub.connect(token), 'by-hand', seedSubject('ms1'));
      expect((await reported(approver, 'for-own', 'not-yet')).reason).to.include('is not annotated renew-kubeconfig');
      const metadata = { annotations: { 'gardener.cloud/operation': 'renew-kubeconfig' } };
      await hub.admin.mergePatch(MANAGED_SEEDS, { namespace: 'garden', name: 'ms1' }, { metadata });
      await reported(approver, 'for-own', 'approve');
      expect((await reported(approver, 'for-other', 'not-yet')).reason).to.include('were made for the seed ms1');
      expect((await reported(approver, 'by-hand', 'not-yet')).reason).to.include('has a gardenlet already');
    });

    it('gives an OCM cluster that was accepted in advance to the first token only, until it is imported anew', async () => {
      const approver = await start('ocm', { 'bootstrap-groups': 'system:bootstrappers' });
      const east = object(MANAGED_CLUSTERS, { name: 'east' }, { hubAcceptsClient: true });
      await hub.apply(east);
      const ask = () => new Spoke({ profile: 'ocm', cluster: 'east', kubeconfig: token }).ask();
      const first = await ask();
      await reported(approver, first, 'approve');
      const second = await ask();
      expect((await reported(approver, second, 'not-yet')).reason).to.include(`${first} was approved for it`);

      await hub.admin.delete(REQUESTS, { name: second });
      await hub.delete(east);
      // The hub keeps its times to the second.
      await sleep(1_000);
      await hub.apply(east);
      await reported(approver, await ask(), 'approve');
    });

    it('gives such a cluster to one of two tokens that ask at once', async () => {
      await hub.apply(object(MANAGED_CLUSTERS, { name: 'west' }, { hubAcceptsClient: true }));
      const names = [];
      for (const kubeconfig of [token, await bootstrapKubeconfig(hub)]) {
        names.push(await new Spoke({ profile: 'ocm', cluster: 'west', kubeconfig }).ask());
      }
      const approver = await start('ocm', { 'bootstrap-groups': 'system:bootstrappers' });
      const verdicts = () => names.map((name) => approver.reportsOn(name)[0]?.verdict);
      await eventually(() => expect(verdicts()).to.have.members(['approve', 'not-yet']));
    });

    it("lists once for all of a token's hopeless requests, and sees a ManagedSeed that is newer than that list", async () => {
      await hub.admin.call({ method: 'DELETE', path: pathOf(REQUESTS) });
      const tokenOf = async (name) => {
        await hub.apply(managedSeed(name, 'shoot'));
        return hub.connect(await bootstrapKubeconfig(hub, { id: tokenSecretName('garden', name).slice(-6) }));
      };
      const flooder = await tokenOf('ms2');
      let approver;
      const calls = await audit.callsDuring(async () => {
        approver = await start('gardener-1.149');
        for (let index = 0; index < 10; index++) {
          await eventually(() => submit(flooder, `hopeless-${index}`, seedSubject(`other-${index}`)));
          await reported(approver, `hopeless-${index}`, 'not-yet');
        }
      });
      expect(calls.filter((call) => /^list (managedseeds|gardenlets)\/$/.test(call))).to.deep.equal([
        'list managedseeds/',
      ]);

      const newcomer = await tokenOf('ms3');
      await eventually(() => submit(newcomer, 'not-its-own', seedSubject('other')));
      expect((await reported(approver, 'not-its-own', 'not-yet')).reason).to.include('were made for the seed ms3');
      await submit(newcomer, 'its-own', seedSubject('ms3'));
      await reported(approver, 'its-own', 'approve');
    });

    describe('while a kind is not served', () => {
      const joined = { status: { conditions: [{ type: 'ManagedClusterJoined', status: 'True' }] } };
      const ocmOptions = { 'bootstrap-groups': 'system:bootstrappers' };
      const asking = (profile, cluster, kubeconfig = token) => new Spoke({ profile, cluster, kubeconfig }).ask();
      before(() =>
        hub.apply(seed('joined', joined), object(CLUSTERS, { name: 'joined' }), {
          ...object(MANAGED_CLUSTERS, { name: 'joined' }),
          ...joined,
        }),
      );

      async function holdsBack(profile, resource, ask, reason) {
        let approver, name;
        await hub.withoutKind(resource, async () => {
          approver = await start(profile, profile === 'ocm' ? ocmOptions : {});
          name = await ask();
          expect((await reported(approver, name, 'unavailable')).reason).to.include(
            `${resource.plural}.${resource.group} is not served`,
          );
        });
        expect((await reported(approver, name, 'not-yet')).reason).to.include(reason);
        expect(await phaseOf(name)).to.equal('pending');
      }

      for (const [profile, resource, reason] of [
        ['gardener-1.71', SEEDS, 'has a gardenlet already'],
        ['karmada', CLUSTERS, 'exists already'],
        ['ocm', MANAGED_CLUSTERS, 'has joined already'],
      ]) {
        it(`gives no token a joined cluster of ${profile}`, () =>
          holdsBack(profile, resource, () => asking(profile, 'joined'), reason));
      }

      it("gives a ManagedSeed's token no other seed", async () => {
        await hub.apply(managedSeed('ms4', 'shoot'));
        const tied = await bootstrapKubeconfig(hub, { id: tokenSecretName('garden', 'ms4').slice(-6) });
        await holdsBack('gardener-1.149', MANAGED_SEEDS, () => asking('gardener-1.149', 'free', tied), 'the seed ms4');
      });

      it('renews nothing for a Karmada cluster that was removed', async () => {
        const agent = await requester('system:karmada:agent:removed', 'selfclusteragent');
        const ask = () => submit(agent, 'removed', karmadaSubject('removed')).then(() => 'removed');
        await holdsBack('karmada', CLUSTERS, ask, 'does not exist');
      });

      it('approves what does not rest on that kind', () =>
        hub.withoutKind(CLUSTERS, async () => {
          const approver = await start('karmada', { rejoin: 'allow' });
          await reported(approver, await asking('karmada', 'plain'), 'approve');
          await submit(
            await requester('system:karmada:agent:plain', 'selfclusteragent', 'clusteragent'),
            'plain',
            karmadaSubject('plain'),
          );
          expect((await reported(approver, 'plain', 'approve')).rule).to.equal('agent/bootstrap');
        }));
    });

    it('gives an OCM add-on its certificate once it is installed', async () => {
      const prefix = 'system:open-cluster-management:';
      const approver = await start('ocm', { addons: 'search' });
      const kubeconfig = await hub.kubeconfigFor(`${prefix}c1:x`, [`${prefix}c1`, `${prefix}managed-clusters`]);
      await hub.apply(object(MANAGED_CLUSTERS, { name: 'c1' }, { hubAcceptsClient: true }));
      const spoke = new Spoke({ profile: 'ocm', cluster: 'c1', kubeconfig, options: { addon: 'search' } });
      const name = await spoke.ask();
      expect(name).to.match(/^addon-c1-search-/);
      await reported(approver, name, 'not-yet');
      await hub.apply(object(MANAGED_CLUSTER_ADDONS, { namespace: 'c1', name: 'search' }));
      await spoke.reach('current');
      expect(spoke.certificate().subjectAltName).to.equal('DNS:search.addon.open-cluster-management.io');
      expect((await whoIs(hub, spoke.kubeconfig)).username).to.equal(`${prefix}cluster:c1:addon:search:agent:search`);
      expect(await spoke.data()).to.not.have.property('agent-name');
    });
  });
});
