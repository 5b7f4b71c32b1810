import { expect } from 'chai';
import { pathOf } from '../../src/kube/client/client.js';
import { SECRETS } from '../../src/kube/resources.js';
import { BACKUP_BUCKETS, SEEDS, SHOOTS } from '../../src/products/gardener/resources.js';
import { needsCluster } from '../support/binaries.js';
import { seed, shoot } from '../support/gardener.js';
import {
  callerOf,
  changed,
  extension,
  fleetOf,
  GARDENER_PROFILES,
  ISSUER,
  make,
  resourceOf,
} from '../support/gardener-fleet.js';
import { gardenletLife } from '../support/gardener-life.js';
import { admissionHoles, ownWrites } from '../support/gardener-writes.js';
import { GatedHub } from '../support/gated-hub.js';
import { statusOf } from '../support/hub.js';
import { eventually } from '../support/processes.js';
import { expectForbidden, settlesOn } from '../support/scripted-agent.js';

const DRY_RUN = { query: { dryRun: 'All' } };
// These stand on every kind, and have tests of their own.
const BUILT_IN = ['new-references', 'owner-references', 'account-token'];
const EVERYTHING = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

for (const profile of GARDENER_PROFILES) {
  describe(`${profile} behind a real kube-apiserver`, () => {
    needsCluster();
    const { isCurrent, bucket, objects } = fleetOf(profile);
    const uids = new Map();
    const uidOf = (name) => uids.get(name);
    const clients = new Map();
    /** What `attempt` had to store before it could try to change it. */
    const added = [];
    let gated, admin;

    // RBAC allows these callers everything, so that admission alone stands in their way.
    async function clientOf(by = 'aws') {
      const { user, groups } = callerOf(by);
      if (!clients.has(user)) clients.set(user, await gated.hub.clientFor(user, [...groups, 'unbounded']));
      return clients.get(user);
    }

    async function attempt({ by, object, old, subresource }, options = DRY_RUN) {
      const [client, resource, { namespace, name }] = [
        await clientOf(by),
        resourceOf(object ?? old),
        (object ?? old).metadata,
      ];
      if (!old) return client.create(resource, { namespace }, object, options);
      if (!(await admin.get(resource, old.metadata))) {
        await gated.hub.apply(old);
        added.push(old);
      }
      if (!object) return client.delete(resource, old.metadata, options);
      const { uid, resourceVersion } = (await admin.get(resource, old.metadata)).metadata;
      const body = changed(object, { metadata: { uid, resourceVersion } });
      return client.replace(resource, { namespace, name, subresource }, body, options);
    }

    const admissions = () => gated.server.decisions().filter(({ type }) => type === 'admission');
    const logged = (fields) => eventually(() => expect(admissions().at(-1)).to.deep.nested.include(fields));
    const expectRefusalsBy = (rules) =>
      eventually(() => {
        const refusing = admissions().filter(({ decision }) => decision === 'deny');
        expect(refusing.map(({ rule }) => rule)).to.include.members(
          rules.map(({ resource, id }) => `${resource.plural}/${id}`),
        );
      });

    async function eachRuleTellsOwnFromForeign() {
      for (const write of await ownWrites(profile, uidOf)) {
        const stranger = typeof write.by === 'object' ? extension('settled') : 'settled';
        await expectForbidden(
          attempt({ ...write, by: stranger }),
          'admission webhook "seed-restriction.gardener.cloud" denied',
        );
        await attempt(write);
      }
    }

    before(async () => {
      gated = await GatedHub.start({ profile, withStatus: true, serveFlags: ['--confine-writes=off'] });
      admin = gated.hub.admin;
      await gated.registerAdmission();
      await gated.hub.grant('unbounded', EVERYTHING, 'Group');
      await gated.hub.apply(...objects);
      for (const namespace of ['gardener-system-seed-lease', 'seed-aws', ISSUER])
        await gated.hub.ensureNamespace(namespace);
      for (const { metadata } of [
        ...(await admin.list(SEEDS)),
        ...(await admin.list(SHOOTS, { namespace: 'garden-dev' })),
      ]) {
        uids.set(metadata.name, metadata.uid);
      }
      await eventually(() => expectForbidden(attempt({ object: seed('probe') }), 'does not belong'));
    });
    afterEach(() => Promise.all(added.splice(0).map((object) => statusOf(gated.hub.delete(object)))));

    after(() => gated?.stop());

    describe('in a trial', () => {
      before(() => gated.restartSeedgate(['--hardening=audit', '--confine-writes=off']));

      it("each of Gardener's rules admits the agent's own object and refuses another seed's", async () => {
        await eachRuleTellsOwnFromForeign();
        await expectRefusalsBy(gated.profile.admission[0].rules.filter(({ hardening }) => !hardening));
      });

      it('judges a delete, which has no object, and logs it', async () => {
        await expectForbidden(attempt({ old: seed('gcp') }, {}), 'object does not belong to seed "aws"');
        await logged({
          agent: 'aws',
          decision: 'deny',
          rule: 'seeds/delete',
          'request.name': 'gcp',
          'request.dryRun': false,
        });
        await gated.hub.apply(seed('brief'));
        await attempt({ old: seed('brief'), by: 'brief' }, {});
        expect(await admin.get(SEEDS, { name: 'brief' })).to.equal(undefined);
      });

      it('judges each item of a deletecollection, which has no name', async () => {
        const doomed = (name) => changed(bucket(name, 'gcp'), { metadata: { labels: { doomed: 'true' } } });
        await gated.hub.apply(doomed(uidOf('gcp')), doomed('zzz'));
        const call = { method: 'DELETE', path: pathOf(BACKUP_BUCKETS), query: { labelSelector: 'doomed' } };
        await expectForbidden((await clientOf('gcp')).call(call), 'cannot delete unrelated BackupBucket');
        await logged({ decision: 'deny', 'request.name': 'zzz' });
        expect(await admin.get(BACKUP_BUCKETS, { name: uidOf('gcp') })).to.equal(undefined);
        expect(await admin.get(BACKUP_BUCKETS, { name: 'zzz' })).to.be.an('object');
      });

      it('admits the Secret of a Shoot that was created a moment ago, also as a dry run', async () => {
        await gated.hub.apply(shoot('sudden', 'aws'));
        await attempt({ object: make(SECRETS, 'garden-dev/sudden.monitoring') });
        await logged({ decision: 'allow', rule: 'secrets/create', 'request.dryRun': true });
      });

      it('takes large objects, and logs nothing of a Secret', async () => {
        const marker = btoa('classified!!');
        const old = make(SECRETS, 'garden-dev/web.ca-cluster', { data: { bundle: marker.repeat(80_000) } });
        await attempt({ object: old }, {});
        await attempt({ old, object: changed(old, { metadata: { labels: { rotated: 'true' } } }) }, {});
        await logged({ decision: 'allow', 'request.verb': 'update', 'request.name': 'web.ca-cluster' });
        // The API server writes each of these characters as six bytes.
        const heavy = changed(bucket('heavy', 'aws'), { spec: { notes: '<'.repeat(2_000_000) } });
        await attempt({ object: heavy });
        await logged({ decision: 'allow', 'request.name': 'heavy' });
        expect(JSON.stringify(gated.server.decisions()) + gated.server.program.stderr).not.to.include(marker);
      });

      it('admits what enforce would refuse, and marks it in the log and the metrics', async () => {
        const [{ rule, abuse }] = admissionHoles(profile, uidOf);
        await attempt(abuse);
        await logged({ decision: 'allow', hardening: { rule, mode: 'audit' } });
        expect(await gated.server.metric(`seedgate_hardening_findings_total{rule="${rule}",mode="audit"`)).to.equal(1);
      });

      it('refuses with the cause when seedgate may not look an object up', async () => {
        const role = await admin.call({
          method: 'GET',
          path: '/apis/rbac.authorization.k8s.io/v1/clusterroles/granted-to-seedgate',
        });
        const write = { object: make(SECRETS, 'garden-dev/web.monitoring') };
        await gated.hub.grant(
          'seedgate',
          role.rules.map((rule) => ({ ...rule, verbs: ['list', 'watch'] })),
        );
        await settlesOn(500, () => attempt(write));
        expect((await attempt(write).catch((error) => error)).message).to.include(
          'lookup failed: cannot get shoots.core.gardener.cloud',
        );
        await gated.hub.grant('seedgate', role.rules);
        await settlesOn(200, () => attempt(write));
      });
    });

    describe("under hardening, with nothing but the profile's rules in the way", () => {
      before(() => gated.restartSeedgate(['--confine-writes=off']));

      it("each rule still tells own from foreign, and each of hardening's refuses the abuse and admits the use", async () => {
        await eachRuleTellsOwnFromForeign();
        for (const { rule, title, abuse, use } of admissionHoles(profile, uidOf)) {
          expect((await attempt(abuse).catch((error) => error)).message, title).to.include(
            `refused by hardening rule ${rule}: `,
          );
          await settlesOn(200, () => attempt(use));
        }
        await expectRefusalsBy(
          gated.profile.admission[0].rules.filter(({ hardening, id }) => hardening && !BUILT_IN.includes(id)),
        );
      });

      it(`answers the create of another's existing Seed with ${isCurrent ? 409 : 403}`, () =>
        settlesOn(isCurrent ? 409 : 403, () => attempt({ object: seed('gcp') })));
    });

    describe('with no flag, a scripted gardenlet with no RBAC of its own', () => {
      before(() => gated.restartSeedgate());
      gardenletLife(profile, () => gated);
    });
  });
}
