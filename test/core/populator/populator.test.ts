import { expect } from 'chai';
import fc from 'fast-check';
import { recording } from '../../support/conformance.js';
import { Offline } from '../../support/offline.js';
import { runs } from '../../support/runs.js';

const identityOf = ({ kind, metadata }) => JSON.stringify([kind, metadata.namespace, metadata.name]);

function snapshot(offline) {
  return { edges: offline.edges(), vertices: offline.populator.graph.vertices().sort() };
}

function* placesIn(value) {
  if (typeof value !== 'object' || value === null) return;
  for (const key of Object.keys(value)) {
    yield [value, key];
    yield* placesIn(value[key]);
  }
}

for (const profile of ['gardener-1.71', 'gardener-1.149']) {
  describe(`the ${profile} graph`, () => {
    const { callers, steps } = recording(profile);
    const versions = steps.flatMap(({ changes }) => changes.flatMap(({ apply }) => apply ?? []));
    const anyObject = fc.constantFrom(...versions);

    it('is that of a fresh start, and answers alike, after any adds, updates, deletes, relists and clock changes', async () => {
      const anyStep = fc.oneof(
        { weight: 8, arbitrary: fc.record({ apply: anyObject }) },
        { weight: 3, arbitrary: fc.record({ remove: anyObject }) },
        { weight: 2, arbitrary: fc.record({ relist: anyObject, listed: fc.subarray(versions) }) },
        { weight: 1, arbitrary: fc.record({ year: fc.constantFrom(2019, 2025, 2100) }) },
      );
      const asked = steps[0].answers.filter((_, index) => index % 12 === 0).map(({ ask }) => ask);
      const answersOf = (offline, who) => who.flatMap((caller) => asked.map((ask) => offline.allows(caller, ask)));

      const property = fc.asyncProperty(fc.array(anyStep, { minLength: 20, maxLength: 80 }), async (history) => {
        const running = new Offline(profile).apply(...steps[0].changes.map(({ apply }) => apply));
        const current = new Map(steps[0].changes.map(({ apply }) => [identityOf(apply), apply]));
        for (const { apply, remove, relist, listed, year } of history) {
          if (apply) current.set(identityOf(apply), apply);
          if (apply) running.apply(apply);
          if (remove) current.delete(identityOf(remove));
          if (remove) running.delete(remove);
          if (year) running.now = Date.UTC(year);
          if (relist) {
            const items = new Map(
              listed.filter(({ kind }) => kind === relist.kind).map((object) => [identityOf(object), object]),
            );
            for (const [key, { kind }] of current) if (kind === relist.kind) current.delete(key);
            for (const [key, object] of items) current.set(key, object);
            await running.storeOf(relist).replace(async (visit) => (items.forEach((item) => visit(item)), '1'));
          }
          // Fills the cache, so that an entry which a later step should have dropped shows.
          answersOf(running, callers.slice(0, 1));
        }
        const fresh = new Offline(profile);
        fresh.now = running.now;
        fresh.apply(...[...current.values()].reverse());
        expect(snapshot(running)).to.deep.equal(snapshot(fresh));
        expect(answersOf(running, callers)).to.deep.equal(answersOf(fresh, callers));
      });
      await fc.assert(property, { seed: 1, numRuns: runs(40) });
    });

    it('takes any value in any field without a crash, and is empty again once the object is gone', () => {
      const offline = new Offline(profile);
      const property = fc.property(anyObject, fc.nat(), fc.jsonValue({ maxDepth: 2 }), (original, position, junk) => {
        const object = structuredClone(original);
        const isName = ([holder, key]) =>
          (holder === object && ['apiVersion', 'kind', 'metadata'].includes(key)) ||
          (holder === object.metadata && ['name', 'namespace'].includes(key));
        const places = [...placesIn(object)].filter((place) => !isName(place));
        fc.pre(places.length > 0);
        const [holder, key] = places[position % places.length];
        holder[key] = junk;
        offline.apply(object).delete(object);
        expect(snapshot(offline)).to.deep.equal({ edges: [], vertices: [] });
      });
      fc.assert(property, { seed: 1, numRuns: 1000 });
    });
  });
}
