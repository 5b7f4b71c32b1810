import { expect } from 'chai';
import fc from 'fast-check';
import { Paths } from '../../../src/core/authorizer/paths.js';
import { Graph } from '../../../src/core/graph/graph.js';

const VERTICES = ['Agent:a', 'Agent:b', 'Thing:1', 'Thing:2', 'Thing:3', 'Thing:4'];
const RELATIONS = ['full', 'always', 'read', 'first', 'picky'].map((field) => ({ field }));
const limit = (field, rest) => ({
  hardening: field,
  edgeRules: RELATIONS.filter((edgeRule) => edgeRule.field === field),
  ...rest,
});
const profile = {
  agentKind: 'Agent',
  edgeLimits: [
    limit('always', { verbs: ['get', 'patch'], hardening: undefined }),
    limit('read', { verbs: ['get'] }),
    limit('first', { verbs: ['get', 'delete'], firstHopOnly: true }),
    limit('picky', { verbs: [], when: ({ from }) => from === 'Thing:1' }),
  ],
};

const counts = ({ from, label: { field } }, verb, isFirst) =>
  ({
    full: true,
    always: verb !== 'delete',
    read: verb === 'get',
    first: isFirst && verb !== 'patch',
    picky: from !== 'Thing:1',
  })[field];

const countsWithoutHardening = (edge, verb) => edge.label.field !== 'always' || verb !== 'delete';

function plainSearch(graph, from, verb, follows) {
  const next = (vertex, isFirst) =>
    graph.edgesFrom(vertex).flatMap((edge) => (follows(edge, verb, isFirst) ? [edge.to] : []));
  const reached = new Set(next(from, true));
  for (const vertex of reached) for (const to of next(vertex, false)) reached.add(to);
  return graph.has(from) ? reached.add(from) : reached;
}

describe('hardened paths', () => {
  it('are those of a plain search and meet no limit, however the graph changes', () => {
    const vertex = fc.constantFrom(...VERTICES);
    const edges = fc.array(fc.record({ from: vertex, to: vertex, label: fc.constantFrom(...RELATIONS) }), {
      maxLength: 4,
    });
    const property = fc.property(fc.array(fc.tuple(vertex, edges), { maxLength: 10 }), (changes) => {
      const graph = new Graph();
      const paths = new Paths(graph, profile);
      for (const [owner, declared] of changes) {
        graph.declare(owner, declared);
        for (const verb of ['get', 'delete', 'patch']) {
          for (const from of VERTICES) {
            const path = paths.hardenedPath(from, 'Agent:a', verb);
            expect(path !== undefined).to.equal(plainSearch(graph, from, verb, counts).has('Agent:a'));
            if (path) expect(paths.limitOnPath(path, verb)).to.equal(undefined);
            // An ordinary path that meets no limit is taken at its word, so it must be a hardened one too.
            const ordinary = paths.path(from, 'Agent:a', verb);
            expect(ordinary !== undefined).to.equal(
              plainSearch(graph, from, verb, countsWithoutHardening).has('Agent:a'),
            );
            if (ordinary && !path) expect(paths.limitOnPath(ordinary, verb).hardening).to.be.a('string');
          }
        }
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
