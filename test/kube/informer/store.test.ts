import { expect } from 'chai';
import fc from 'fast-check';
import { Store } from '../../../src/kube/informer/store.js';

const NAMES = ['a', 'b', 'c'];
const writes = fc.array(fc.record({ name: fc.constantFrom(...NAMES), isDelete: fc.boolean() }), { maxLength: 12 });

/** The events of some writes, and the objects after each of them. */
function historyOf(changes) {
  const [objects, events, states] = [new Map(), [], [[]]];
  for (const { name, isDelete } of changes) {
    const resourceVersion = String(events.length + 1);
    const object = { metadata: { name, resourceVersion } };
    const type = isDelete && objects.delete(name) ? 'DELETED' : objects.set(name, object) && 'MODIFIED';
    events.push({ type, resourceVersion, object });
    states.push([...objects.values()]);
  }
  return { events, states };
}

const versionsOf = (objects) =>
  [...objects].map(({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`).sort();
const newStore = (onUpsert = () => undefined) =>
  new Store({ transform: (object) => object, handlers: [{ onUpsert, onDelete: () => undefined }] });

describe('a store that gets events while a list runs', () => {
  it('ends with the latest objects, and once listed never goes back to an older one', async () => {
    const property = fc.asyncProperty(
      writes,
      fc.array(fc.nat(12), { minLength: 4, maxLength: 4 }),
      async (changes, picks) => {
        const { events, states } = historyOf(changes);
        // The watch starts at or before the list's version, and may be behind or ahead of it at any time.
        const [from, listed] = picks
          .slice(0, 2)
          .map((pick) => Math.min(pick, events.length))
          .sort((a, b) => a - b);
        const pending = events.slice(from);
        const puts = [];
        const store = newStore(({ metadata }) => puts.push(metadata));
        await store.replace(async (visit) => {
          pending.splice(0, picks[2]).forEach((event) => store.follow(event));
          states[listed].forEach((object) => visit(object));
          pending.splice(0, picks[3]).forEach((event) => store.follow(event));
          return String(listed);
        });
        expect(versionsOf(store.values())).to.deep.equal(
          versionsOf(states[Math.max(listed, events.length - pending.length)]),
        );
        puts.length = 0;
        pending.forEach((event) => store.follow(event));
        expect(puts.filter(({ resourceVersion }) => Number(resourceVersion) <= listed)).to.deep.equal([]);
        expect(versionsOf(store.values())).to.deep.equal(versionsOf(states.at(-1)));
        expect(store.size).to.equal(states.at(-1).length);
      },
    );
    await fc.assert(property, { seed: 11, numRuns: 2000 });
  });

  it('agrees with a list of versions unless a lost event has left it wrong', async () => {
    const property = fc.asyncProperty(writes, fc.nat(24), fc.nat(12), async (changes, lost, late) => {
      const { events, states } = historyOf(changes);
      const pending = events.filter((_, index) => index !== lost);
      const store = newStore();
      pending.splice(0, late).forEach((event) => store.follow(event));
      const differences = await store.compare(
        async (visit) => (states.at(-1).forEach((object) => visit(object)), String(events.length)),
        async () => pending.splice(0).forEach((event) => store.follow(event)),
      );
      const agrees = differences.size === 0;
      expect(agrees).to.equal(versionsOf(store.values()).join() === versionsOf(states.at(-1)).join());
      if (lost >= events.length) expect(agrees).to.equal(true);
    });
    await fc.assert(property, { seed: 11, numRuns: 2000 });
  });
});
