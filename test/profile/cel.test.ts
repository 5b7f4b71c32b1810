import { expect } from 'chai';
import { FailedExpression } from '../../src/core/populator/edge-rules.js';
import { trimmer } from '../../src/core/populator/fields.js';
import { pathsUnder } from '../../src/profile/cel/expressions.js';
import { compiled } from '../support/cel.js';
import { Offline } from '../support/offline.js';
import { acme, backup, onSecret, TO_SECRET, TO_SITE } from '../support/profile-files.js';

// What expressions give is compared with a real API server in test/cluster/policies/cel.ts.

const nested = (start: string, times: number, core: string) => start.repeat(times) + core + ')'.repeat(times);
const TEN_LOOPS = nested('[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(n, ', 10, 'true');
const many = Array.from({ length: 40_000 }, (_, index) => String(index));

describe('the cost of an expression', () => {
  const object = { many, text: 'a'.repeat(20_000) };
  for (const [what, source] of Object.entries({
    'ten loops over constants': TEN_LOOPS,
    'work beside a part that is true': `${TEN_LOOPS} || true`,
    'doubling text': `cel.bind(a, 'aa', ${nested('cel.bind(a, a + a, ', 28, 'a')})`,
    'doubling a list': `cel.bind(a, [1, 2], ${nested('cel.bind(a, a + a, ', 28, 'a')})`,
    'comparing a list that holds itself twice': `cel.bind(a, [1], ${nested('cel.bind(a, [a, a], ', 28, 'a == a')})`,
    'errors that a loop passes over': 'object.many.exists(a, object.many.exists(b, b.absent))',
    'replacing each character with the whole': "object.text.replace('a', object.text)",
    'joining by a long text': 'object.many.join(object.text)',
    'matches that each read to the end': "object.text.findAll('a*b|a')",
    'comparing sets': 'sets.contains(object.many, object.many)',
  })) {
    it(`ends ${what}`, () => {
      expect(() => compiled(source).evaluate({ object })).to.throw(FailedExpression, 'more than 1000000 steps');
    });
  }

  it('does not grow with input that is not gone through', () => {
    const source = "object.many.exists(a, object.many.exists(b, object.many.exists(c, a + b + c == '007')))";
    expect(compiled(source).evaluate({ object })).to.equal(true);
  });

  it('counts a variable once', () => {
    const doubled = Array.from({ length: 40 }, (_, n) => [`v${n + 1}`, `variables.v${n} + variables.v${n}`]);
    const expression = compiled('variables.v40', { v0: 'object.one', ...Object.fromEntries(doubled) });
    expect(expression.evaluate({ object: { one: 1 } })).to.equal(2n ** 40n);
  });

  it('leaves out a grant or an edge that takes too many steps, even under a negation', () => {
    const mayGet = (ofGrant, ofEdge) => {
      const grants = [{ kind: 'Secret', id: 'path', verbs: ['get'], needs: 'path', when: ofGrant }];
      const offline = new Offline(acme({ grants, edges: [TO_SITE, { ...TO_SECRET, when: ofEdge }] }));
      return offline.apply(backup({ site: 'east', secretName: 'key' })).allows('east', onSecret('get'));
    };
    expect(mayGet('true', 'true')).to.equal(true);
    for (const costly of [TEN_LOOPS, `!${TEN_LOOPS}`])
      expect([mayGet(costly, 'true'), mayGet('true', costly)]).to.deep.equal([false, false]);
  });
});

describe('an expression that Kubernetes might answer otherwise', () => {
  for (const [source, message] of Object.entries({
    "quantity('1Gi')": 'the function quantity is not supported',
    '1u': 'unsigned integers are not supported',
    "size(object.a) == 'a'": "no such overload for (int, string) at size(object.a) == 'a'",
    'object.a == object.b in object.c': 'needs parentheses',
    'has(object.?a)': 'has takes one field',
    'variables.optional.?b': 'write orValue({})',
    '[1].all(n, variables.free)': 'unknown name at n',
  })) {
    it(`is refused at load: ${source}`, () => {
      expect(() => compiled(source, { optional: 'object.?a', free: 'n == 1' })).to.throw(message);
    });
  }

  it('fails on an integer that JSON has rounded', () => {
    const object = JSON.parse('{ "a": 9007199254740993, "b": 9007199254740992 }');
    expect(() => compiled('object.a == object.b').evaluate({ object })).to.throw(FailedExpression, '53 bits');
  });
});

describe('the fields that an expression reads', () => {
  const spec = { a: [{ x: 1, y: 2 }], b: [{ x: 3 }], byName: { one: { x: 4 } }, none: null, other: 5 };
  for (const [source, path] of Object.entries({
    'has(variables.spec.other)': 'spec.other',
    'variables.spec.a.map(entry, entry.x)': 'spec.a[].x.*',
    '(object.spec.a + object.spec.b).map(entry, entry.x)': 'spec.b[].x.*',
    'object.spec.a.first().optMap(entry, entry.y)': 'spec.a[].y.*',
    'object.spec.byName.transformList(name, entry, entry.x)': 'spec.byName[].x.*',
    'dyn(object.spec.byName).one.x': 'spec.byName.one.x.*',
    'has(object.spec.none)': 'spec.none',
  })) {
    it(`name ${path}, and are enough for an edge with ${source}`, () => {
      const expression = compiled(source, { spec: 'object.spec' });
      const paths = pathsUnder('object', expression.reads);
      expect(paths).to.include(path);
      const inEdge = (object) => expression.evaluate({ object }, {});
      expect(inEdge(trimmer(paths)({ spec }))).to.deep.equal(inEdge({ spec }));
    });
  }
});
