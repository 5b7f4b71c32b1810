import { expect } from 'chai';
import { ListCache } from '../../../src/certificates/approver/list-cache.js';
import { SECRETS } from '../../../src/kube/resources.js';

describe("the approver's list cache", () => {
  let listCache, names, lists, failure;
  const hub = {
    async list() {
      lists++;
      if (failure) throw failure;
      return names.map((name) => ({ metadata: { name } }));
    },
    listOne: async (_, { name }) => (names.includes(name) ? { metadata: { name } } : undefined),
  };
  const finds = async (name, since = performance.now()) =>
    Boolean(
      await listCache.find(hub, { resources: [SECRETS], matches: ({ metadata }) => metadata.name === name, since }),
    );
  beforeEach(() => ([listCache, names, lists, failure] = [new ListCache(), ['old'], 0, undefined]));

  it('finds what it has listed before without a new list, but not once it is gone', async () => {
    expect([await finds('old'), await finds('old')]).to.deep.equal([true, true]);
    names = [];
    expect(await finds('old', -Infinity)).to.equal(false);
    expect(lists).to.equal(1);
  });

  it('shares one new list among the searches that an old one cannot settle', async () => {
    await finds('old');
    names.push('new');
    expect(await Promise.all(['none', 'new', 'other'].map((name) => finds(name)))).to.deep.equal([false, true, false]);
    expect(lists).to.equal(2);
  });

  it('neither takes a failed list for an empty one nor keeps it', async () => {
    failure = new Error('down');
    expect(await finds('old').catch((error) => error)).to.equal(failure);
    failure = undefined;
    expect(await finds('old', -Infinity)).to.equal(true);
  });
});
