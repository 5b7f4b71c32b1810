import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import { GraphWaiter } from '../../../src/core/authorizer/graph-waiter.js';
import { servePermissions } from '../../../src/install/permissions.js';
import { CONFIG_MAPS, LEASES, SECRETS, SERVICE_ACCOUNTS } from '../../../src/kube/resources.js';
import * as gardener from '../../../src/products/gardener/resources.js';
import { managedSeed, seed, shoot } from '../../support/gardener.js';
import {
  backupEntry,
  bootstrapAccount,
  bootstrapBinding,
  changed,
  extension,
  fleetOf,
  GARDENER_PROFILES,
  gardenletObject,
  issuerSecret,
  make,
  OfflineGarden,
  RENEW,
  seedRequest,
} from '../../support/gardener-fleet.js';

// The branches and messages of Gardener's rules. test/cluster/ tries each rule through a real kube-apiserver.

const FOREIGN = '403 object does not belong to seed "aws"';
const expiry = (time) => ({ status: { clientCertificateExpirationTimestamp: time } });

for (const profile of GARDENER_PROFILES) {
  describe(`the seed restriction of ${profile}`, () => {
    const { isCurrent, backup, bucket, token, named } = fleetOf(profile);
    let garden;
    beforeEach(() => (garden = new OfflineGarden(profile, 'off')));

    async function answer(write) {
      const { refusal } = await garden.admit(write);
      return refusal ? `${refusal.code} ${refusal.message}` : 'admitted';
    }
    const creating = (object, by = 'aws') => answer({ object, by });

    it('does not judge other callers', async () => {
      expect(await garden.admit({ by: { user: 'admin', groups: [] }, object: seed('gcp') })).to.equal(undefined);
    });

    it('refuses an operation that no rule is for, and admits one that only hardening asks about', async () => {
      expect(await answer({ old: make(LEASES, 'garden/x') })).to.equal('400 unexpected operation: "DELETE"');
      expect(await answer({ old: named('Shoot', 'api'), object: named('Shoot', 'api') })).to.equal('admitted');
    });

    it(`${isCurrent ? 'refuses' : 'admits'} a resource that no rule is about`, async () => {
      expect(await creating(make(gardener.PROJECTS, 'dev'))).to.equal(
        isCurrent ? '400 unexpected resource: "projects.core.gardener.cloud"' : 'admitted',
      );
    });

    it('answers 400 for a field of the wrong type', async () => {
      expect(await creating(make(gardener.BASTIONS, 'garden-dev/x', { spec: { seedName: ['aws'] } }))).to.equal(
        '400 cannot read the object: spec.seedName is not a string',
      );
    });

    it('refuses when a look-up fails, and says so', async () => {
      garden.failure = new Error('connection refused');
      const { verdict, refusal } = await garden.admit({ object: make(SECRETS, 'garden-dev/web.monitoring') });
      expect(verdict).to.equal('unavailable');
      expect(refusal).to.deep.equal({
        code: 500,
        message: 'lookup failed: cannot get shoots.core.gardener.cloud: connection refused',
      });
    });

    it('waits under enforce for the right on which an update rests', async () => {
      garden = new OfflineGarden(profile, 'enforce');
      garden.waiter = new GraphWaiter(garden.authorizer, 60_000);
      const old = make(SECRETS, 'garden-dev/new.monitoring');
      const answered = answer({ old, object: changed(old, { data: { key: 'bmV3' } }) });
      await setImmediate();
      garden.apply(shoot('new', 'aws'));
      expect(await answered).to.equal('admitted');
    });

    it('needs no access to any kind that holds keys', () => {
      const resources = servePermissions(garden.profile).flatMap((rule) => rule.resources);
      expect(resources).to.include('shoots');
      for (const plural of ['secrets', 'internalsecrets', 'shootstates']) expect(resources).not.to.include(plural);
    });

    it('lets an agent delete only the bucket that is named after its Seed', async () => {
      expect(await answer({ old: named('BackupBucket', 'aws-bucket') })).to.equal(
        '403 cannot delete unrelated BackupBucket',
      );
      expect(await answer({ old: bucket('x', 'new'), by: 'new' })).to.equal(
        '500 Seed.core.gardener.cloud "new" not found',
      );
    });

    it("keeps entries out of other seeds' buckets", async () => {
      expect(await creating(backupEntry('new', 'aws', 'gcp-bucket'))).to.equal(FOREIGN);
      expect(await creating(backupEntry('new', 'aws', 'gone'))).to.equal(
        '500 BackupBucket.core.gardener.cloud "gone" not found',
      );
    });

    it('admits a source entry only as a copy made during a restore', async () => {
      const source = backupEntry('source-old', 'aws', 'gcp-bucket', 'web');
      expect(await creating(source)).to.equal(
        '403 creation of source BackupEntry is only allowed during shoot Restore operation (shoot: web)',
      );
      garden.apply(
        changed(named('Shoot', 'web'), { status: { lastOperation: { type: 'Restore', state: 'Processing' } } }),
      );
      expect(await creating(source)).to.match(/^403 could not find original BackupEntry old: /);
      garden.apply(backupEntry('old', 'aws', 'aws-bucket', 'web'));
      expect(await creating(source)).to.equal(
        '403 specification of source BackupEntry must equal specification of original BackupEntry old',
      );
      garden.apply(backupEntry('old', 'aws', 'gcp-bucket', 'web'));
      expect(await creating(source)).to.equal('admitted');
    });

    it("gives a Shoot's former seed its ShootState but not its Secrets", async () => {
      garden.apply(changed(named('Shoot', 'api'), { status: { seedName: 'aws' } }));
      expect(await creating(make(gardener.SHOOT_STATES, 'garden-dev/api'))).to.equal('admitted');
      expect(await creating(make(SECRETS, 'garden-dev/api.monitoring'))).to.equal(FOREIGN);
    });

    it('says which Shoot or bucket is missing', async () => {
      expect(await creating(make(gardener.SHOOT_STATES, 'garden-dev/x'))).to.equal(
        '500 Shoot.core.gardener.cloud "x" not found',
      );
      expect(await creating(make(SECRETS, 'garden-dev/x.ca-cluster'))).to.equal(
        '403 Shoot.core.gardener.cloud "x" not found',
      );
      expect(await creating(make(SECRETS, 'garden/generated-bucket-x'))).to.equal(
        '403 BackupBucket.core.gardener.cloud "x" not found',
      );
    });

    it(`${isCurrent ? 'no longer knows' : 'knows'} the kubeconfig Secret`, async () => {
      expect(await creating(make(SECRETS, 'garden-dev/web.kubeconfig'))).to.equal(isCurrent ? FOREIGN : 'admitted');
    });

    it("names the first problem in the shape of a signing request, in this version's order", async () => {
      const problem = async (rest) =>
        (await creating(await seedRequest('aws', rest))).replace('403 can only create CSRs for seed clusters: ', '');
      expect(await problem({ organizations: ['system:masters'] })).to.equal(
        "subject's organization is not set to [gardener.cloud:system:seeds]",
      );
      expect(await problem({ commonName: 'admin', dnsNames: ['example.org'] })).to.match(
        isCurrent ? /^subject's common name does not/ : /^DNSNames/,
      );
      const request = await seedRequest('aws');
      const repeated = changed(request, { spec: { usages: [...request.spec.usages, 'client auth'] } });
      expect(await creating(repeated)).to.match(isCurrent ? /^admitted/ : /key usages are not set/);
      expect(await creating(changed(request, { spec: { request: btoa('junk') } }))).to.match(/^400 PEM block type/);
    });

    it('admits only bootstrap bindings, and only to the bootstrapper role', async () => {
      const binding = bootstrapBinding('by-account');
      expect(await creating(changed(binding, { metadata: { name: 'admins' } }))).to.equal(FOREIGN);
      expect(await creating({ ...binding, roleRef: { ...binding.roleRef, name: 'cluster-admin' } })).to.equal(
        '403 can only bindings referring to the bootstrapper role',
      );
      expect(await creating(make(SERVICE_ACCOUNTS, 'garden/other'))).to.equal(FOREIGN);
    });

    it('admits bootstrap objects only while the window is open', async () => {
      for (const object of [token('settled'), bootstrapAccount('settled'), bootstrapBinding('settled')]) {
        garden.apply(seed('settled', expiry('2999-01-01T00:00:00Z')), named('ManagedSeed', 'settled'));
        expect(await creating(object)).to.equal('400 managed seed garden/settled is already bootstrapped');
        garden.apply(changed(named('ManagedSeed', 'settled'), RENEW));
        expect(await creating(object)).to.equal('admitted');
        garden.apply(seed('settled', expiry('2020-01-01T00:00:00Z')), named('ManagedSeed', 'settled'));
        expect(await creating(object)).to.equal('admitted');
      }
      expect(await creating(token('gone'))).to.equal('403 ManagedSeed.seedmanagement.gardener.cloud "gone" not found');
    });

    it('checks the form of a bootstrap token', async () => {
      expect(await creating({ ...token('by-token'), type: 'Opaque' })).to.equal('422 unexpected secret type: "Opaque"');
      for (const key of ['usage-bootstrap-authentication', 'usage-bootstrap-signing']) {
        expect(await creating(token('by-token', { [key]: 'false' }))).to.equal(`422 "${key}" must be set to 'true'`);
      }
      expect(await creating(token('by-token', { 'auth-extra-groups': '' }))).to.equal(
        '422 "auth-extra-groups" must not be set',
      );
    });

    it("never repeats a token's description, which is Secret data", async () => {
      for (const description of [
        'hunter2',
        'garden/hunter2',
        'hunter2 seedmanagement.gardener.cloud/v1alpha1.Gardenlet resource',
      ]) {
        expect(await creating(token('by-token', { description })))
          .to.match(/^40[03] /)
          .and.not.to.include('hunter2');
      }
    });

    it('lets only the parent delete a managed Seed, once its ManagedSeed is being deleted', async () => {
      const old = named('Seed', 'settled');
      expect(await answer({ old })).to.equal(
        '403 object can only be deleted if corresponding ManagedSeed has a deletion timestamp',
      );
      garden.apply(
        changed(named('ManagedSeed', 'settled'), { metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } }),
      );
      expect(await answer({ old })).to.equal('admitted');
      expect(await answer({ old, by: 'gcp' })).to.equal('403 object does not belong to seed "gcp"');
      expect(await answer({ old, object: old })).to.equal(FOREIGN);
    });

    it('gives up at an unusable template of its own ManagedSeed', async () => {
      garden.apply(changed(named('ManagedSeed', 'by-token'), { spec: { gardenlet: { config: {} } } }));
      expect(await creating(make(SECRETS, 'garden/settled-backup'))).to.equal(
        '500 seed template is nil for ManagedSeed "by-token"',
      );
    });

    describe("a Secret from a ManagedSeed's template", () => {
      const host = (name, seedName = 'aws') => shoot(name, seedName, {}, 'garden');
      const naming = (name, secret = name) => managedSeed(name, name, 'None', backup(`garden/${secret}`));
      const secretOf = (name, owner = undefined) =>
        changed(make(SECRETS, `garden/${name}`), {
          metadata: { ownerReferences: owner ? [{ kind: 'ManagedSeed', name: owner }] : [] },
        });

      it('costs two gets however many ManagedSeeds there are, and one of an unknown name none', async () => {
        garden = new OfflineGarden(profile, 'audit');
        for (let index = 0; index < 50; index++) {
          garden.apply(host(`m${index}`), naming(`m${index}`), host(`n${index}`, 'gcp'), naming(`n${index}`, 'm49'));
        }
        garden.apply(host('bare'), managedSeed('bare', 'bare'));
        expect(await creating(secretOf('unknown'))).to.equal(FOREIGN);
        expect(garden.lookedUp).to.deep.equal([]);
        expect(await creating(secretOf('m49', 'm49'))).to.equal('admitted');
        expect(garden.lookedUp).to.deep.equal(['managedseeds/m49', 'shoots/m49']);
      });

      it('is refused once the template or the host has changed, though the graph has not heard of it', async () => {
        garden.apply(host('m'), naming('m'));
        expect(await creating(secretOf('m'))).to.equal('admitted');
        garden.store(naming('m', 'other'));
        expect(await creating(secretOf('m'))).to.equal(FOREIGN);
        garden.store(naming('m'), host('m', 'gcp'));
        expect(await creating(secretOf('m'))).to.equal(FOREIGN);
      });

      it('is found through its owner reference without the graph, which proves nothing by itself', async () => {
        garden.store(host('m'), naming('m'), host('n', 'gcp'), naming('n'));
        expect(await creating(secretOf('m', 'm'))).to.equal('admitted');
        expect(await creating(secretOf('n', 'n'))).to.equal(FOREIGN);
        expect(await creating(secretOf('n', 'm'))).to.equal(FOREIGN);
      });

      for (const hardening of ['off', 'enforce']) {
        it(`waits, without an owner reference, for a ManagedSeed that is on its way, under ${hardening}`, async () => {
          garden = new OfflineGarden(profile, hardening).store(host('m'), naming('m'));
          garden.waiter = new GraphWaiter(garden.authorizer, 60_000);
          const answered = creating(secretOf('m'));
          for (const object of [naming('m'), host('m')]) await setImmediate().then(() => garden.apply(object));
          expect(await answered).to.equal('admitted');
          garden.waiter = new GraphWaiter(garden.authorizer, 1);
          expect(await creating(secretOf('unknown'))).to.equal(FOREIGN);
        });
      }

      it('is still admitted while the graph is stale, but never called foreign', async () => {
        garden.apply(host('m'), naming('m')).isCurrent = false;
        expect(await creating(secretOf('m'))).to.equal('admitted');
        expect(await garden.admit({ object: secretOf('unknown') })).to.include({ verdict: 'unavailable' });
      });

      it('is held up, as in Gardener, only by a ManagedSeed without a Shoot that is listed earlier', async () => {
        garden.apply(naming('z'), host('m'), naming('m'));
        expect(await creating(secretOf('m', 'm'))).to.equal('admitted');
        garden.apply(naming('a'));
        expect(await creating(secretOf('m', 'm'))).to.equal('500 Shoot.core.gardener.cloud "a" not found');
        garden.store(host('a', 'gcp'));
        expect(await creating(secretOf('m', 'm'))).to.equal('admitted');
      });
    });

    if (!isCurrent) return;

    it('admits the create of an object that exists, and logs it as that', async () => {
      expect(await garden.admit({ object: seed('gcp') })).to.include({
        verdict: 'allow',
        rule: 'seeds/already-exists',
      });
      garden.failure = new Error('connection refused');
      expect(await creating(seed('gcp'))).to.equal(FOREIGN);
    });

    it('keeps extensions from certificates, bindings, accounts and foreign Leases', async () => {
      const by = extension('aws');
      for (const object of [
        await seedRequest('aws'),
        bootstrapBinding('by-account'),
        make(SERVICE_ACCOUNTS, 'seed-aws/x'),
      ]) {
        expect(await creating(object, by)).to.equal(`403 extension client may not create ${object.kind}s`);
      }
      expect(await creating(make(LEASES, 'gardener-system-seed-lease/aws'), by)).to.equal(
        '403 extension client can only create leases in the namespace for seed "aws"',
      );
    });

    it('holds a bootstrap account to its rule even in the seed namespace', async () => {
      expect(await creating(make(SERVICE_ACCOUNTS, 'seed-aws/gardenlet-bootstrap-x'))).to.match(/^403 ManagedSeed/);
    });

    it('refuses ConfigMaps and InternalSecrets of other names, and Gardenlets outside garden', async () => {
      expect(await creating(make(CONFIG_MAPS, 'garden-dev/web.ca-client'))).to.equal(FOREIGN);
      expect(await creating(make(gardener.INTERNAL_SECRETS, 'garden-dev/web.ca-cluster'))).to.equal(FOREIGN);
      expect(await creating(make(gardener.GARDENLETS, 'other/aws'))).to.equal(
        '400 object must be in namespace: "garden"',
      );
    });

    it('checks the labels of an issuer Secret', async () => {
      for (const key of [
        'shoot.gardener.cloud/name',
        'shoot.gardener.cloud/namespace',
        'discovery.gardener.cloud/public',
      ]) {
        expect(await creating(issuerSecret('x', 'web', { [key]: undefined }))).to.equal(
          `422 label "${key}" is missing`,
        );
      }
      expect(await creating(issuerSecret('x', 'web', { 'discovery.gardener.cloud/public': '' }))).to.equal(
        '422 label "discovery.gardener.cloud/public" value must be set to "serviceaccount"',
      );
    });

    it("admits a token for the agent's own Gardenlet only when a renewal is due", async () => {
      const own = token('aws', { kind: 'Gardenlet' });
      expect(await creating(token('gcp', { kind: 'Gardenlet' }))).to.equal(
        '403 gardenlet garden/gcp does not belong to seed "aws"',
      );
      expect(await creating(own)).to.equal('403 Gardenlet.seedmanagement.gardener.cloud "aws" not found');
      garden.apply(gardenletObject('aws'));
      expect(await creating(own)).to.equal('400 gardenlet garden/aws is already bootstrapped');
      garden.apply(seed('aws', expiry('2020-01-01T00:00:00Z')));
      expect(await creating(own)).to.equal('admitted');
      expect(await creating(token('aws', { kind: 'Other' }))).to.match(/^400 unknown kind ""/);
    });
  });
}
