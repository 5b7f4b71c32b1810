import { expect } from 'chai';
import fc from 'fast-check';
import { Graph } from '../../../src/core/graph/graph.js';
import { Reach } from '../../../src/core/graph/reach.js';
import { kindOf, vertex } from '../../../src/core/graph/vertex.js';
import { runs } from '../../support/runs.js';

const seed = (name) => vertex('Seed', '', name);
const thing = (name) => vertex('Thing', 'ns', name);
const isTarget = (key) => kindOf(key) === 'Seed';
const edge = (from, to, label = 'open') => ({ from, to, label });

function plainSearch(edges, from) {
  const found = new Set([from]);
  for (const current of found) for (const { to } of edges.filter((each) => each.from === current)) found.add(to);
  return [...found].filter(isTarget).sort();
}

describe('reach', () => {
  it('equals a plain search through any changes, with cycles, fan-outs, closed edges and a small cache', () => {
    const seeds = ['x', 'y', 'z'].map(seed);
    const anyVertex = fc.constantFrom(...seeds, ...[...'abcdefg'].map(thing));
    // An edge without an end leads to its owner, as that of a leaf does.
    const anyEdge = fc.record({
      from: anyVertex,
      to: fc.option(anyVertex, { freq: 2 }),
      label: fc.constantFrom('open', 'also', 'closed'),
    });
    const anyStep = fc.record({
      owner: anyVertex,
      edges: fc.option(fc.array(anyEdge, { maxLength: 5 }), { freq: 4 }),
      questions: fc.array(anyVertex, { maxLength: 6 }),
    });
    const settings = fc.record({ fanoutDegree: fc.constantFrom(1, 2, 3, 4, 99), cacheSize: fc.constantFrom(2, 99) });
    const follows = ({ label }) => label !== 'closed';

    const property = fc.property(settings, fc.array(anyStep, { maxLength: 40, size: 'max' }), (options, steps) => {
      const graph = new Graph();
      const reach = new Reach(graph, { isTarget, follows, ...options });
      const declared = new Map();
      for (const { owner, edges: drawn, questions } of steps) {
        const edges = drawn?.map((one) => ({ ...one, to: one.to ?? owner, owner }));
        if (edges) graph.declare(owner, edges);
        else graph.withdraw(owner);
        if (edges) declared.set(owner, edges);
        else declared.delete(owner);
        const all = [...declared.values()].flat();
        const existing = new Set([...declared.keys(), ...all.flatMap(({ from, to }) => [from, to])]);
        expect(graph.vertices().sort()).to.deep.equal([...existing].sort());
        const texts = (some) => some.map(({ from, to, label, owner }) => [from, to, label, owner].join()).sort();
        const distinct = [...new Set(texts(all))];
        expect([graph.vertexCount, graph.edgeCount]).to.deep.equal([existing.size, distinct.length]);
        for (const side of ['edgesFrom', 'edgesInto'])
          expect(texts([...existing].flatMap((key) => graph[side](key)))).to.deep.equal(distinct);

        for (const from of questions) {
          const expected = existing.has(from) ? plainSearch(all.filter(follows), from) : [];
          expect(seeds.filter((target) => new Set(reach.sources(target)).has(from))).to.deep.equal(expected);
          if (existing.has(from)) expect([...reach.targets(from)].sort()).to.deep.equal(expected);
          else expect(reach.targets(from).size).to.equal(0);
          for (const target of seeds) {
            const path = reach.path(from, target);
            expect(path !== undefined).to.equal(expected.includes(target));
            if (!path) continue;
            expect([from, ...path.map(({ to }) => to)]).to.deep.equal([...path.map((hop) => hop.from), target]);
            expect(path.every((hop) => follows(hop) && graph.edgesFrom(hop.from).includes(hop))).to.equal(true);
          }
        }
      }
    });
    fc.assert(property, { seed: 1, numRuns: runs(600) });
  });

  describe('in a fleet that shares one profile', () => {
    const profile = thing('profile');
    let graph, reach, visits;
    const place = (index, seedName) => {
      const shoot = thing(`shoot-${index}`);
      graph.declare(shoot, [edge(profile, shoot), edge(thing(`key-${index}`), shoot), edge(shoot, seed(seedName))]);
    };

    beforeEach(() => {
      graph = new Graph();
      visits = 0;
      reach = new Reach(graph, { isTarget: (key) => ++visits && isTarget(key) });
      for (let index = 0; index < 2000; index++) place(index, `s${index % 20}`);
    });

    it('looks at the changed shoot alone to answer the next question', () => {
      expect(reach.path(profile, seed('new'))).to.equal(undefined);
      visits = 0;
      place(7, 'new');
      expect(reach.path(profile, seed('new')).map(({ to }) => to)).to.deep.equal([thing('shoot-7'), seed('new')]);
      place(7, 's7');
      expect(reach.path(profile, seed('new'))).to.equal(undefined);
      expect(visits).to.be.below(10);
    });

    it('keeps the cached answers that a change cannot affect', () => {
      reach.path(thing('key-1'), seed('s1'));
      reach.path(thing('key-2'), seed('s2'));
      place(2, 'new');
      expect(reach.cachedVertices).to.equal(1);
      expect(reach.path(thing('key-1'), seed('s1'))).to.have.length(2);
      expect(reach.statistics).to.deep.equal({ hits: 1, misses: 2 });
    });

    it('caches nothing for names that nobody refers to', () => {
      expect(reach.path(thing('unheard-of'), seed('s1'))).to.equal(undefined);
      expect(reach.cachedVertices).to.equal(0);
    });
  });
});
