import { expect } from 'chai';
import fc from 'fast-check';
import { Graph } from '../../../src/core/graph/graph.js';
import { partsOf, vertex } from '../../../src/core/graph/vertex.js';

describe('vertex keys', () => {
  it('read as Kind:namespace/name', () => {
    expect(vertex('Secret', 'garden', 'cloud')).to.equal('Secret:garden/cloud');
    expect(vertex('ClusterRoleBinding', '', 'system:a:b')).to.equal('ClusterRoleBinding:system:a:b');
  });

  it('give back their parts, so no two objects share one', () => {
    const part = fc.string({ unit: fc.constantFrom('a', '/', ':', '%', '%2F', '%25', '2F', '__proto__', '\0') });
    const property = fc.property(part, part, (namespace, name) => {
      expect(partsOf(vertex('Secret', namespace, name))).to.deep.equal({ kind: 'Secret', namespace, name });
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  it('treat __proto__ and constructor as ordinary names', () => {
    const graph = new Graph();
    const [odd, seed] = [vertex('Secret', '', '__proto__'), vertex('Seed', '', 'constructor')];
    expect(graph.has(odd)).to.equal(false);
    graph.declare(seed, [{ from: odd, to: seed, label: 'ref' }]);
    expect(graph.edgesInto(seed).map(({ from }) => from)).to.deep.equal([odd]);
    graph.withdraw(seed);
    expect(graph.vertexCount).to.equal(0);
  });
});
