import { expect } from 'chai';
import { ApiError } from '../../../src/kube/client/errors.js';
import { KindReader } from '../../../src/kube/informer/kind-reader.js';
import { isBefore, isUpTo, later } from '../../../src/kube/informer/versions.js';
import { CONFIG_MAPS } from '../../../src/kube/resources.js';

describe('resource versions', () => {
  const [earlier, next] = ['9223372036854775806', '9223372036854775807'];

  it('are ordered exactly, whatever their length', () => {
    for (const [one, other] of [
      ['9', '10'],
      [earlier, next],
    ]) {
      expect([isBefore(one, other), isBefore(other, one), isBefore(one, one)]).to.deep.equal([true, false, false]);
      expect([isUpTo(one, other), isUpTo(other, one), isUpTo(one, one)]).to.deep.equal([true, false, true]);
      expect([later(one, other), later(other, one)]).to.deep.equal([other, other]);
    }
  });

  it('have no order unless they are whole numbers', () => {
    for (const odd of [undefined, '', 'abc', '1e3', '0x10', '-1']) {
      expect([isUpTo(odd, '5'), isUpTo('5', odd)], odd).to.deep.equal([false, false]);
    }
  });

  it("are searched exactly for a restored etcd's revision", async () => {
    const restored = '9223372036854775001';
    const client = {
      visit: async () => next,
      page: async (_, { query }) => {
        if (BigInt(query.resourceVersion) > BigInt(restored)) throw new ApiError(504, 'Too large resource version');
        return { items: [] };
      },
    };
    const list = new KindReader(client, CONFIG_MAPS, {}).listPastCache(next, [], () => undefined);
    expect(await list(() => undefined)).to.equal(restored);
  });
});
