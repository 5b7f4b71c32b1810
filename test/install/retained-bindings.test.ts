import { expect } from 'chai';
import { RetainedBindings } from '../../src/audit/reports/retained-bindings.js';
import { Rbac } from '../../src/kube/rbac/rbac.js';
import { resourceAttributes } from '../../src/kube/reviews.js';
import { profileNamed } from '../../src/products/index.js';
import { binding } from '../support/rbac.js';

describe('a switch to seedgate', () => {
  const profile = profileNamed('ocm');
  const agent = profile.identity.userOf('east');
  const request = { ...agent, attributes: resourceAttributes({ verb: 'list', resource: 'secrets' }) };
  const STOCK = 'open-cluster-management:managedcluster:east';

  function outcome(names: string[], accepted: string[] = [], role = 'cluster-admin') {
    const objects = names.map((name) => binding(name, role, [{ kind: 'User', name: agent.user }]));
    const switched = new RetainedBindings({ profile, rbac: new Rbac({ objects, areFiles: true }) }, accepted);
    return [switched.keptBy(request), ...switched.warnings()];
  }

  it("ends the product's own bindings, unless they are accepted, and keeps others", () => {
    expect(outcome([STOCK])).to.deep.equal([undefined]);
    expect(outcome([STOCK], [STOCK])).to.deep.equal([STOCK]);
    expect(outcome([STOCK, 'monitoring'])).to.deep.equal(['monitoring']);
  });

  it('says what it could not take into account', () => {
    expect(outcome([])[1]).to.contain('could not be read');
    expect(outcome(['monitoring'], [], 'absent')[1]).to.contain('could not be read');
    expect(outcome([STOCK], ['misspelt'])[1]).to.contain('names no binding');
  });
});
