import { expect } from 'chai';
import fc from 'fast-check';
import { profileNamed } from '../../../src/products/index.js';
import { quarantineObject } from '../../../src/quarantine/record.js';
import { access, AccessLister } from '../../../src/query/access.js';
import { pastAccess } from '../../../src/query/past-access.js';
import { managedSeed, secretBinding, seed, shoot } from '../../support/gardener.js';
import { changed, fleetOf, gardenletObject, MANAGED_ISSUER } from '../../support/gardener-fleet.js';
import { Journaled, pastRuntime } from '../../support/journaled.js';
import { cluster, work } from '../../support/karmada.js';
import * as ocm from '../../support/ocm.js';
import { runs } from '../../support/runs.js';

const START = Date.parse('2025-06-01T00:00:00Z');
const STEP_MS = 2_000;
const AGENTS = ['aws', 'settled'];

const each = (make) => AGENTS.flatMap(make);
// Certificates end between two steps, when no object changes.
const expiring = (name, steps) =>
  seed(name, { status: { clientCertificateExpirationTimestamp: new Date(START + steps * STEP_MS + 1_000) } });
const gardenerChanges = each((name) => [
  ...[2, 5, 9].map((steps) => JSON.parse(JSON.stringify(expiring(name, steps)))),
  ...['shared', 'private'].map((secretBindingName) => shoot('web', name, { secretBindingName })),
  changed(shoot('issuing', name), { metadata: { ...MANAGED_ISSUER.metadata, uid: `uid-on-${name}` } }),
  shoot('settled', name, {}, 'garden'),
  managedSeed(name, 'settled'),
  gardenletObject(name),
  secretBinding('private'),
  secretBinding('own', `seed-${name}`),
]);
const CHANGES = {
  'gardener-1.71': gardenerChanges,
  'gardener-1.149': gardenerChanges,
  karmada: each((name) => [cluster(name), work(name, 'web', ['shop']), work(name, 'web', ['blog'])]),
  ocm: each((name) => [
    ocm.managedCluster(name),
    ocm.acceptedCluster(name),
    ocm.clusterNamespace(name),
    ocm.manifestWork(name, 'web', [ocm.WORK_FINALIZER]),
    ocm.addOn(name, 'logs'),
    ocm.tokenAccount(name, 'logs'),
  ]),
};

function edgesOf({ authorizer: { populator } }) {
  populator.catchUpWithClock();
  const edges = populator.graph.vertices().flatMap((key) => [{ from: key }, ...populator.graph.edgesFrom(key)]);
  return edges.map(({ from, to, owner, label }) => [from, to, owner, label?.id].join(' ')).sort();
}

const rightsOf = ({ objects, general }) => [
  ...objects.flatMap(({ object, verbs }) => verbs.map((verb) => `${verb} ${object}`)),
  ...general.map(({ rule, condition }) => `${rule} ${condition}`),
];

describe('the history of a graph', () => {
  for (const [name, objects] of Object.entries(CHANGES)) {
    it(`equals the live graph at any time, and over a span all that was in reach: ${name}`, async () => {
      const profile = profileNamed(name);
      const caller = profile.identity.userOf('aws');
      const quarantine = (agent) => quarantineObject({ agent, reason: 'a test', since: undefined });
      const object = fc.constantFrom(...objects, ...each(quarantine));
      const step = fc.record({ object, how: fc.constantFrom('apply', 'apply', 'apply', 'delete', 'rotate', 'rest') });
      const steps = fc.array(step, { minLength: 12, maxLength: 12 });

      const property = fc.asyncProperty(steps, fc.nat(8), fc.nat(23), async (history, skipped, probed) => {
        const live = new Journaled(profile, name.startsWith('gardener') ? fleetOf(name).objects : objects.slice(1));
        const seen = [];
        const look = async () => {
          const reach = await access(live, caller);
          const lister = new AccessLister(live, caller);
          const keys = live.populator.graph.vertices().filter((key) => lister.isCredential(key));
          const sharers = new Map(keys.map((key) => [key, lister.sharersOf(key)]));
          const quarantines = live.quarantines.list();
          seen.push({ time: live.now, edges: edgesOf(live), quarantines, reach, sharers });
        };
        for (const { object, how } of history) {
          live.now += STEP_MS - 1_500;
          if (how === 'rotate') await live.rotate();
          else if (how !== 'rest') live[how](object);
          await look();
          live.now += 1_500;
          await look();
        }
        await live.graphLog.close();

        for (const { time, edges, quarantines } of seen.filter((_, index) => (index + probed) % 5 === 0)) {
          const replayed = await pastRuntime(profile, live.files, time);
          expect([edgesOf(replayed), replayed.quarantines.list()]).to.deep.equal([edges, quarantines]);
          expect(replayed.warnings).to.deep.equal([]);
        }

        const during = seen.slice(skipped, seen.length - (probed % 8));
        const runtime = await pastRuntime(profile, live.files, during[0].time, during.at(-1).time);
        const answer = await pastAccess(runtime, runtime.history, caller, []);
        expect(answer.warnings).to.deep.equal([]);
        expect(rightsOf(answer)).to.have.members([...new Set(during.flatMap(({ reach }) => rightsOf(reach)))]);
        for (const { object, resource, inReach, credential, sharedWith } of answer.objects) {
          // A span ends at the change that ends it, so the looks in between changes are compared.
          for (const { time, reach } of during.filter(({ time }) => (time - START) % STEP_MS === 0)) {
            const isListed = inReach.some(({ from, to }) => Date.parse(from) <= time && time <= Date.parse(to));
            expect(isListed, `${object} at ${time - START}`).to.equal(
              reach.objects.some((one) => one.object === object && one.resource === resource),
            );
          }
          if (credential)
            expect(sharedWith).to.include.members(during.flatMap(({ sharers }) => sharers.get(object) ?? []));
        }
      });
      await fc.assert(property, { seed: 14, numRuns: Number(process.env.RUNS ?? runs(10)), endOnFailure: true });
    });
  }
});
