import { expect } from 'chai';
import fc from 'fast-check';
import { celField, celString } from '../../src/kube/cel.js';
import { AWKWARD_NAMES } from '../support/guards.js';

// One double-quoted literal of CEL's grammar. Its \u escapes may not name a surrogate.
const LITERAL = /"(?:[^"\\\r\n]|\\["\\]|\\u(?!d[89a-f])[0-9a-f]{4}|\\U[0-9a-f]{8})*"/g;

function valueOf(literal) {
  return literal
    .slice(1, -1)
    .replace(
      /\\(?:u(.{4})|U(.{8})|(.))/g,
      (_, short, long, plain) => plain ?? String.fromCodePoint(parseInt(short ?? long, 16)),
    );
}

const anyText = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom(...AWKWARD_NAMES, '"', '\\') }),
);
const seeded = { seed: 7, numRuns: 1000 };

describe('text in CEL', () => {
  it('is one literal of printable ASCII that reads back as the text', () => {
    const property = fc.property(anyText, (text) => {
      const literal = celString(text);
      expect(literal).to.match(/^[ -~]+$/);
      expect(literal.match(LITERAL)).to.deep.equal([literal]);
      expect(valueOf(literal)).to.equal(text);
    });
    fc.assert(property, seeded);
  });

  it('never changes the shape of a field access', () => {
    const property = fc.property(fc.array(anyText, { minLength: 1, maxLength: 4 }), (path) => {
      const expression = celField('object', path);
      expect(expression.replace(LITERAL, 'KEY')).to.equal(`dyn(object)${'[?KEY]'.repeat(path.length)}`);
      expect(expression.match(LITERAL).map(valueOf)).to.deep.equal(path);
    });
    fc.assert(property, seeded);
  });
});
