import { expect } from 'chai';
import { profileNamed } from '../../src/products/index.js';
import { referenceOf } from '../../src/query/reference.js';

function rowsOf(name: string, section: string) {
  const profile = profileNamed(name);
  return referenceOf(profile, profile.options)[section].rows;
}

describe("a profile's reference", () => {
  it("shows each edge's id and use, and which check its reason waives", () => {
    const edges = rowsOf('gardener-1.149', 'edges');
    const edge = (kind, id) => edges.find((row) => row.object === kind && row.id === id);
    expect(edge('Shoot', 'references')).to.include({ use: 'read', unchecked: '', anyNamespace: '' });
    expect(edge('Shoot', 'issuer')).to.include({ use: 'write' });
    expect(edge('Gardenlet', 'bootstrap-token').unchecked).to.equal("The token is for the agent's own seed.");
    expect(edge('SecretBinding', 'secret').unchecked).to.equal('');
    expect(edge('SecretBinding', 'secret').anyNamespace).to.match(/^Gardener admits a binding only if/);
  });

  it('shows why a grant may set owners', () => {
    const setting = rowsOf('karmada', 'grants').filter(({ setsOwners }) => setsOwners);
    expect(setting.map(({ resource, grant }) => `${resource}/${grant}`)).to.deep.equal(['secrets/own']);
  });
});
