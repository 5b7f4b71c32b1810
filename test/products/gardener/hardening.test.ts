import { expect } from 'chai';
import { HARDENING_MODES } from '../../../src/core/authorizer/policy.js';
import { SECRETS } from '../../../src/kube/resources.js';
import { profileNamed } from '../../../src/products/index.js';
import { recording } from '../../support/conformance.js';
import { managedSeed, seed } from '../../support/gardener.js';
import {
  changed,
  fleetOf,
  GARDENER_PROFILES,
  gardenletObject,
  make,
  OfflineGarden,
  typed,
  uidOf,
} from '../../support/gardener-fleet.js';
import { additions, authorizerHoles } from '../../support/gardener-questions.js';
import { admissionHoles, ownWrites } from '../../support/gardener-writes.js';
import { Offline } from '../../support/offline.js';
import { PROFILE_FILE, profileOf } from '../../support/profile-files.js';

const outcome = ({ verdict, hardening }) => (hardening ? `${verdict} ${hardening}` : verdict);

for (const profile of GARDENER_PROFILES) {
  describe(`hardening of ${profile}`, () => {
    const { isCurrent, backup, bucket, named } = fleetOf(profile);
    const inEachMode = (attempt, options = {}) =>
      Promise.all(
        HARDENING_MODES.map(async (mode) => outcome(await attempt(new OfflineGarden(profile, mode, options)))),
      );
    const writing = (write) => (garden) => garden.apply(...(write.old ? [write.old] : [])).admit(write);
    const ALWAYS = ['allow', 'allow', 'allow'];
    const closedBy = (rule, refusal = 'deny') => ['allow', `allow ${rule}`, `${refusal} ${rule}`];
    let more;
    before(async () => (more = await additions(profile)));

    for (const { rule, title, abuse, use } of authorizerHoles(profile)) {
      it(`${rule}: ${title}`, async () => {
        const asking = (question) => (garden) => garden.apply(...more).may(...question);
        expect(await inEachMode(asking(abuse))).to.deep.equal(closedBy(rule, 'no-opinion'));
        expect(await inEachMode(asking(use))).to.deep.equal(ALWAYS);
      });
    }

    for (const { rule, title, abuse, use } of admissionHoles(profile, uidOf)) {
      it(`${rule}: ${title}`, async () => {
        expect(await inEachMode(writing(abuse))).to.deep.equal(closedBy(rule));
        expect(await inEachMode(writing(use))).to.deep.equal(ALWAYS);
      });
    }

    it('lets a gardenlet register its Seed, which has its UID by the time of admission', async () => {
      const object = seed('new', { metadata: { name: 'new', uid: '80836e98-e71d-401a-bad1-a3ce05fe8f2a' } });
      expect(await inEachMode(writing({ by: 'new', object }))).to.deep.equal(ALWAYS);
    });

    it("broken-managed-seed: one ManagedSeed without a Shoot blocks another's Secret", async () => {
      const creating = (by) => (garden) => {
        const others = [...garden.held];
        garden.held.clear();
        garden.apply(managedSeed('broken', 'gone'), ...others.map(([, object]) => object));
        return garden.admit({ by, object: make(SECRETS, 'garden/by-token-backup') });
      };
      expect(await inEachMode(creating('aws'))).to.deep.equal([
        'deny',
        'deny broken-managed-seed',
        'allow broken-managed-seed',
      ]);
      expect(await inEachMode(creating('gcp'))).to.deep.equal(['deny', 'deny', 'deny']);
    });

    if (isCurrent) {
      it('existing-object: any create admitted because the name is taken', async () => {
        const write = { object: named('BackupBucket', 'gcp-bucket') };
        expect(await inEachMode(writing(write))).to.deep.equal(closedBy('existing-object'));
        const { refusal } = await new OfflineGarden(profile, 'enforce').admit(write);
        expect(refusal).to.include({ code: 409, reason: 'AlreadyExists' });
      });

      it('lets a gardenlet start: it adds the default domains to its Seed, and creates its Gardenlet', async () => {
        const options = { 'approved-references': 'garden/chart-*', 'default-domain-secrets': 'garden/default-domain*' };
        const garden = new OfflineGarden(profile, 'enforce', options).apply(seed('fresh'));
        const withDns = (dns) => ({ by: 'fresh', old: seed('fresh'), object: seed('fresh', { spec: { dns } }) });
        const naming = (target) => ({ credentialsRef: typed(SECRETS, target) });
        const defaults = withDns({ defaults: [naming('garden/default-domain-example-org')] });
        expect(outcome(await garden.admit(defaults))).to.equal('allow');
        for (const dns of [
          { defaults: [naming('garden/gcp-backup')] },
          { provider: naming('garden/default-domain') },
        ]) {
          expect(outcome(await garden.admit(withDns(dns)))).to.equal('deny self-granted-reference');
        }
        const closed = new OfflineGarden(profile, 'enforce');
        expect(outcome(await closed.admit(defaults))).to.equal('deny self-granted-reference');

        const ociRepository = { pullSecretRef: { name: 'chart-pull' }, caBundleSecretRef: { name: 'chart-ca' } };
        const own = gardenletObject('fresh', defaults.object.spec);
        const object = changed(own, { spec: { deployment: { helm: { ociRepository } } } });
        expect(outcome(await garden.apply(defaults.object).admit({ by: 'fresh', object }))).to.equal('allow');
      });

      it('lets a Seed have the references that the operator wrote into its Gardenlet', async () => {
        const spec = backup('garden/fresh-backup');
        const garden = new OfflineGarden(profile, 'enforce').store(gardenletObject('fresh', spec));
        expect(outcome(await garden.admit({ by: 'fresh', object: seed('fresh', { spec }) }))).to.equal('allow');
      });
    }

    it('has a test above for every rule', () => {
      const holes = [...authorizerHoles(profile), ...admissionHoles(profile, uidOf)].map(({ rule }) => rule);
      const tested = new Set([...holes, 'broken-managed-seed', ...(isCurrent ? ['existing-object'] : [])]);
      const ids = profileNamed(profile).hardening.map(({ id }) => id);
      expect([...tested]).to.have.members(ids);
    });

    it("has nothing against any of a gardenlet's own writes", async () => {
      for (const write of await ownWrites(profile, uidOf)) {
        expect(await inEachMode(writing(write)), JSON.stringify(write)).to.deep.equal(ALWAYS);
      }
    });

    it('admits a bucket with the credentials of a Seed that the graph has not seen yet', async () => {
      const garden = new OfflineGarden(profile, 'enforce').store(
        seed('fresh', { spec: backup('garden/fresh-backup') }),
      );
      expect(outcome(await garden.admit({ by: 'fresh', object: bucket('first', 'fresh') }))).to.equal('allow');
    });

    it('admits the references that the operator approves, for reading only', async () => {
      const options = { 'approved-references': 'garden/backup-{seed}+aws:garden/dns-*' };
      const garden = new OfflineGarden(profile, 'enforce', options);
      const registers = async (by, target) =>
        (await garden.admit({ by, old: seed(by), object: seed(by, { spec: backup(target) }) })).verdict;
      expect(await registers('aws', 'garden/backup-aws')).to.equal('allow');
      expect(await registers('aws', 'garden/dns-internal')).to.equal('allow');
      expect(await registers('aws', 'garden/backup-aws-eu')).to.equal('deny');
      expect(await registers('aws', 'garden-x/backup-aws')).to.equal('deny');
      expect(await registers('gcp', 'garden/dns-internal')).to.equal('deny');
      const object = managedSeed('by-token', 'by-token', 'BootstrapToken', backup('garden/backup-aws'));
      expect((await garden.admit({ old: named('ManagedSeed', 'by-token'), object })).verdict).to.equal('deny');
    });

    it('follows generated Secrets to the namespace that the operator names', async () => {
      const creating = (namespace) => writing({ object: make(SECRETS, `${namespace}/generated-bucket-aws-bucket`) });
      const options = { 'generated-secret-namespace': 'backups' };
      expect(await inEachMode(creating('backups'), options)).to.deep.equal(ALWAYS);
      expect(await inEachMode(creating('garden'), options)).to.deep.equal(closedBy('unchecked-secret'));
    });

    it('checks a reference that an extending file computes', async () => {
      const variables = { key: { expression: 'object.spec.key' } };
      const edges = [{ on: 'Seed', id: 'key', from: 'Secret:garden/{variables.key}', use: 'read' }];
      profileOf({ version: 1, name: 'more', extends: profile, variables, edges });
      const garden = new OfflineGarden(PROFILE_FILE, 'enforce', {}, profile);
      const creating = async (spec) => outcome(await garden.admit({ by: 'new', object: seed('new', { spec }) }));
      expect([await creating({}), await creating({ key: 'any' })]).to.deep.equal([
        'allow',
        'deny self-granted-reference',
      ]);
    });

    it('names the command or option that lifts a refusal', async () => {
      const garden = new OfflineGarden(profile, 'enforce');
      const told = async (write, to = garden) => (await to.admit(write)).refusal?.message;
      const spec = { ...backup('garden/new'), dns: { provider: backup('garden/dns').backup } };
      const repointing = { old: named('Seed', 'aws'), object: seed('aws', { spec }) };
      expect(await told(repointing)).to.match(/seedgate approve-references aws Secret:garden\/new Secret:garden\/dns$/);
      const approving = new OfflineGarden(profile, 'enforce', { 'approved-references': 'aws:garden/new+garden/d*' });
      expect(await told(repointing, approving)).to.equal(undefined);

      const old = named('BackupBucket', 'aws-bucket');
      const generatedSecretRef = { namespace: 'backups', name: 'generated-bucket-aws-bucket' };
      const object = { ...old, status: { generatedSecretRef } };
      const secret = `backups/${generatedSecretRef.name}`;
      for (const message of [
        await told({ old, object, subresource: 'status' }),
        await told({ object: make(SECRETS, secret) }),
        garden.apply(object).may('aws', 'get', SECRETS, secret).reason,
      ]) {
        expect(message).to.include('option generated-secret-namespace');
      }
    });

    it('names the cause of a malformed option', () => {
      for (const value of ['backup', 'garden/', '*/x', 'garden/a*b', 'garden/a garden/b', 'garden/a+']) {
        expect(() => profileNamed(profile, new Map([['approved-references', value]]))).to.throw(
          'is not [SEED:]NAMESPACE/NAME',
        );
      }
      expect(() => profileNamed(profile, new Map([['generated-secret-namespace', 'a/b']]))).to.throw(
        'name of a namespace',
      );
    });

    it('neither refuses nor marks under audit what it cannot judge on a stale graph', async () => {
      const [{ abuse }] = admissionHoles(profile, uidOf);
      const stale = (garden) => Object.assign(garden, { isCurrent: false }).admit(abuse);
      expect(await inEachMode(stale)).to.deep.equal(['allow', 'allow', 'unavailable']);
    });

    it('marks under audit exactly those of the recorded requests that enforce refuses', () => {
      const { callers, steps } = recording(profile);
      const [audit, enforce] = [new Offline(profile, 'audit'), new Offline(profile, 'enforce')];
      let marks = 0;
      for (const { changes, answers } of steps) {
        for (const offline of [audit, enforce]) {
          for (const change of changes) offline[change.apply ? 'apply' : 'delete'](change.apply ?? change.delete);
        }
        for (const { ask } of answers) {
          for (const caller of callers) {
            const { verdict, hardening } = audit.decide(caller, ask);
            if (hardening) marks++;
            expect(outcome(enforce.decide(caller, ask))).to.equal(hardening ? `no-opinion ${hardening}` : verdict);
          }
        }
      }
      expect(marks).to.be.greaterThan(100);
    });
  });
}
