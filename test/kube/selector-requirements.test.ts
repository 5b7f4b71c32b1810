import { expect } from 'chai';
import { fieldRequirements, labelRequirements } from '../../src/kube/selector-requirements.js';

const written = (requirements) =>
  requirements.map(({ key, operator, values = [] }) => [key, operator, ...values].join(' '));
const labels = (rawSelector) => written(labelRequirements({ rawSelector }));
const fields = (rawSelector) => written(fieldRequirements({ rawSelector }));

describe('selector requirements', () => {
  it('reads every form of raw label selector', () => {
    expect(labels(' example.org/a = 1,b==2,c!=3, d in (4, 5),e notin(6),f,! g,h>7,i=')).to.deep.equal([
      ...['example.org/a In 1', 'b In 2', 'c NotIn 3', 'd In 4 5', 'e NotIn 6'],
      ...['f Exists', 'g DoesNotExist', 'h Gt 7', 'i In '],
    ]);
  });

  it('reads raw field selectors, with their escapes', () => {
    expect(fields(String.raw`a=1,b==2,c!=3,d=x\,a\=2\\`)).to.deep.equal([
      'a In 1',
      'b In 2',
      'c NotIn 3',
      'd In x,a=2\\',
    ]);
  });

  it('finds nothing in raw text of which any part is malformed', () => {
    const problems = [
      '',
      'b in (1',
      'b in 1',
      'b=1)',
      'b=1 2',
      'b===1',
      '!b=1',
      '-b',
      'A/b',
      'a/b/c',
      'b>x',
      '\u00a0b',
      `b=${'x'.repeat(64)}`,
    ];
    for (const problem of problems) expect(labels(`a=1,${problem}`), problem).to.deep.equal([]);
    for (const problem of ['b', 'b=1=2', 'b=\\x', 'b=\\']) expect(fields(`a=1,${problem}`), problem).to.deep.equal([]);
    expect(labels('a=1,'.repeat(100_000) + 'b')).to.deep.equal([]);
  });

  it('prefers requirements to raw text, and drops the invalid ones alone', () => {
    const requirements = [
      { key: 'one', operator: 'In', values: ['1'] },
      { key: 'two', operator: 'In', values: ['1', '2'] },
      { key: 'none', operator: 'In' },
      { key: 'bare', operator: 'Exists' },
      { key: 'valued', operator: 'Exists', values: ['1'] },
      { key: 'odd', operator: 'Equals', values: ['1'] },
      { key: 'spaced', operator: 'NotIn', values: ['a b'] },
    ];
    const selector = { rawSelector: 'raw=1', requirements };
    expect(written(labelRequirements(selector))).to.deep.equal(['one In 1', 'two In 1 2', 'bare Exists']);
    expect(written(fieldRequirements(selector))).to.deep.equal(['one In 1', 'spaced NotIn a b']);
  });
});
