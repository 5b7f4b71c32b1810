import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { parseAccessReview } from '../../src/server/access-review.js';
import { BadRequest } from '../../src/server/wire.js';
import { CONFORMANCE } from '../support/conformance.js';

const withoutEmpty = (value) => JSON.parse(JSON.stringify(value, (_, field) => (field === '' ? undefined : field)));

describe('reading a SubjectAccessReview', () => {
  const folder = join(CONFORMANCE, 'wire');
  const bodies = readdirSync(folder).map((file) => [file, JSON.parse(readFileSync(join(folder, file), 'utf8'))]);

  for (const [file, body] of bodies) {
    it(`loses nothing of ${file}, as kube-apiserver sent it`, () => {
      const { user, group, groups, extra, resourceAttributes, nonResourceAttributes } = body.spec;
      expect(withoutEmpty(parseAccessReview(body))).to.deep.equal({
        apiVersion: body.apiVersion,
        user,
        groups: groups ?? group,
        extra,
        attributes: resourceAttributes ?? nonResourceAttributes,
      });
    });
  }

  it("reads the groups only from the key of the review's own version", () => {
    const review = (version, spec) =>
      parseAccessReview({ apiVersion: `authorization.k8s.io/${version}`, kind: 'SubjectAccessReview', spec });
    expect(review('v1', { group: ['a'] }).groups).to.deep.equal([]);
    expect(review('v1beta1', { groups: ['a'] }).groups).to.deep.equal([]);
  });

  it('either yields strings or says what is wrong, whatever stands in a field', () => {
    const [, template] = bodies.find(([file]) => file === 'sar-v1-watch-selectors.json');
    const keys = [
      'spec',
      'user',
      'groups',
      'resourceAttributes',
      'verb',
      'fieldSelector',
      'requirements',
      'key',
      'values',
      '0',
    ];
    const property = fc.property(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 2 }), (spoiled, junk) => {
      const body = JSON.parse(JSON.stringify(template), (key, value) => (key === spoiled ? junk : value));
      let review;
      try {
        review = parseAccessReview(body);
      } catch (error) {
        expect(error).to.be.instanceOf(BadRequest).with.property('message').that.includes('spec');
        return;
      }
      for (const text of [review.user, review.attributes.verb, ...review.groups]) expect(text).to.be.a('string');
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
