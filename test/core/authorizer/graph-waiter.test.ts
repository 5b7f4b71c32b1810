import { expect } from 'chai';
import { GraphWaiter } from '../../../src/core/authorizer/graph-waiter.js';
import { resourceAttributes } from '../../../src/kube/reviews.js';
import { gardenlet, onSecret, secretBinding, seed, shoot } from '../../support/gardener.js';
import { Offline } from '../../support/offline.js';

// Longer than a test may take, so a test that ends has not waited it out.
const FOREVER_MS = 600_000;

function graceOf(ms: number, hardening?) {
  const fleet = new Offline('gardener-1.71', hardening).apply(seed('aws'), seed('gcp'));
  const waiter = new GraphWaiter(fleet.authorizer, ms);
  const ask = (agent, attributes) => {
    const request = { ...gardenlet(agent), attributes: resourceAttributes(attributes) };
    return waiter.settle(request, fleet.authorizer.authorize(request));
  };
  const place = (name, seedName) => fleet.apply(secretBinding(name), shoot(name, seedName));
  return { fleet, waiter, ask, place };
}

describe('the refusal grace', () => {
  it('allows as soon as the path arrives', async () => {
    const { ask, place, waiter } = graceOf(FOREVER_MS);
    const answer = ask('aws', onSecret('get', 'web'));
    place('other', 'aws');
    await new Promise(setImmediate);
    place('web', 'aws');
    expect(await answer).to.include({ verdict: 'allow', rule: 'secrets/path' });
    expect(waiter.outcomes).to.deep.equal({ changed: 1, unchanged: 0, 'no-room': 0 });
  });

  it('waits for a path that hardening accepts', async () => {
    const { ask, place } = graceOf(FOREVER_MS, 'enforce');
    const answer = ask('aws', onSecret('delete', 'web.ssh-keypair'));
    place('web', 'aws');
    expect((await answer).verdict).to.equal('allow');
  });

  it("refuses the delete of a Secret that turns out to be another's, however often it was allowed before", async () => {
    const { ask, place } = graceOf(5);
    const deleting = () => ask('gcp', onSecret('delete', 'web'));
    expect((await deleting()).verdict).to.equal('allow');
    const again = deleting();
    place('web', 'aws');
    expect((await again).verdict).to.equal('no-opinion');
  });

  it('answers a repeated refusal at once, and never from memory', async () => {
    const { ask, place } = graceOf(5);
    expect((await ask('aws', onSecret('get', 'web'))).verdict).to.equal('no-opinion');
    expect(ask('aws', onSecret('get', 'web')).verdict).to.equal('no-opinion');
    expect(ask('gcp', onSecret('get', 'web'))).to.be.a('promise');
    place('web', 'aws');
    expect(ask('aws', onSecret('get', 'web')).verdict).to.equal('allow');
  });

  it('holds nothing that no event could change, and nothing at 0s', () => {
    expect(graceOf(FOREVER_MS).ask('aws', onSecret('list', '')).verdict).to.equal('no-opinion');
    expect(graceOf(0).ask('aws', onSecret('get', 'web')).verdict).to.equal('no-opinion');
    expect(graceOf(0).ask('aws', onSecret('delete', 'web')).verdict).to.equal('allow');
  });

  it('holds 64 requests of an agent, allows none beyond them for want of an object, and has room for others', async () => {
    const { ask, place } = graceOf(FOREVER_MS);
    const held = Array.from({ length: 64 }, () => ask('gcp', onSecret('get', 'shop')));
    expect(ask('gcp', onSecret('get', 'more')).verdict).to.equal('no-opinion');
    expect(ask('gcp', onSecret('delete', 'more')).verdict).to.equal('unavailable');
    held.push(ask('aws', onSecret('get', 'web')));
    place('shop', 'gcp');
    place('web', 'aws');
    expect((await Promise.all(held)).filter(({ verdict }) => verdict === 'allow')).to.have.length(65);
    const afterwards = ask('gcp', onSecret('get', 'more'));
    place('more', 'gcp');
    expect((await afterwards).verdict).to.equal('allow');
  });

  it('does not allow if the graph has gone stale during the wait', async () => {
    const { ask, fleet } = graceOf(5);
    const answer = ask('gcp', onSecret('delete', 'web'));
    fleet.isCurrent = false;
    expect((await answer).verdict).to.equal('unavailable');
  });
});
