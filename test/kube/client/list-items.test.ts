import { constants } from 'node:buffer';
import { expect } from 'chai';
import fc from 'fast-check';
import { readList } from '../../../src/kube/client/list-items.js';

async function read(chunks) {
  const items = [];
  const end = await readList(chunks, (item) => items.push(item));
  return end && { ...end, items };
}

describe('reading a list one object at a time', () => {
  it('gives what JSON.parse gives, wherever the chunks end', async () => {
    const awkward = fc.string({ unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', ',', 'é', '✓', '😀') });
    const item = fc.record({ metadata: fc.constant({ name: 'a' }), text: awkward, spec: fc.jsonValue() });
    const property = fc.asyncProperty(
      fc.array(item),
      awkward,
      fc.boolean(),
      fc.integer({ min: 1, max: 40 }),
      async (items, token, isItemsFirst, size) => {
        const metadata = { resourceVersion: '7', continue: token };
        const json = JSON.stringify(isItemsFirst ? { items, metadata } : { metadata, items }, null, size % 2);
        const bytes = Buffer.from(json);
        const chunks = [];
        for (let start = 0; start < bytes.length; start += size) chunks.push(bytes.subarray(start, start + size));
        expect(await read(chunks)).to.deep.equal({
          resourceVersion: '7',
          continueToken: token || undefined,
          items: JSON.parse(json).items,
        });
      },
    );
    await fc.assert(property, { seed: 11, numRuns: 300 });
  });

  it('takes null for no items, and nothing else that is not a whole list of objects', async () => {
    const [head, item] = ['{"metadata":{"resourceVersion":"7"}', '{"metadata":{"name":"a"}}'];
    expect((await read([Buffer.from(`${head},"items":null}`)])).items).to.deep.equal([]);
    for (const text of [
      '',
      `${head}}`,
      `${head},"items":[${item}]`,
      `${head},"items":[${item.slice(0, -1)}`,
      `${head},"items":[${item},null]}`,
      `${head},"items":[{}]}`,
      `${head},"items":[${item}${item}]}`,
      `${head},"items":[],"others":[${item}]}`,
      `{"items":[${item}]}`,
    ]) {
      expect(await read([Buffer.from(text)]), text).to.equal(undefined);
    }
  });

  it('reads a page that is longer than any string', async () => {
    const item = Buffer.from(`{"metadata":{"name":"a"},"padding":"${'x'.repeat(1_500_000)}"},`);
    const count = Math.ceil(constants.MAX_STRING_LENGTH / item.length);
    const chunks = [
      '{"items":[',
      ...Array(count).fill(item),
      '{"metadata":{"name":"z"}}],"metadata":{"resourceVersion":"7"}}',
    ];
    let visited = 0;
    const end = await readList(
      chunks.map((chunk) => (typeof chunk === 'string' ? Buffer.from(chunk) : chunk)),
      () => visited++,
    );
    expect([end.resourceVersion, visited]).to.deep.equal(['7', count + 1]);
  });

  it('refuses an object that never ends', async () => {
    const chunks = [Buffer.from('{"items":[{"a":"'), ...Array(33).fill(Buffer.alloc(1024 * 1024, 'x'))];
    expect(await read(chunks).catch(({ message }) => message)).to.include('longer than 32 MiB');
  });
});
