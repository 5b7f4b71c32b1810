import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { compareWithHub } from '../../support/cel.js';
import type { Hub } from '../../support/hub.js';

const container = (name, port) => ({ name, image: 'registry.example/a:1', ports: [{ port }, { port: port + 1 }] });
const SPEC = {
  copies: 2,
  ratio: 0.5,
  none: null,
  tags: ['b', 'a'],
  labels: { a: 'x', b: '' },
  pod: { containers: [container('a', 80), container('b', 90)] },
};
const VARIABLES = { pod: 'object.spec.pod', images: 'variables.pod.containers', maybe: 'object.spec.?copies' };

/** One expression a line, under a heading that names the outcome. */
const SECTIONS = readFileSync(new URL('../../fixtures/cel/cases.txt', import.meta.url), 'utf8')
  .split(/^# /m)
  .slice(1)
  .map((section) => section.trim().split('\n'));

export function describeCel(hub: () => Hub): void {
  describe("a profile's CEL beside a ValidatingAdmissionPolicy", () => {
    let comparisons;
    before(async () => {
      const sources = SECTIONS.flatMap((section) => section.slice(1));
      comparisons = await compareWithHub(hub(), sources, SPEC, VARIABLES);
    });

    for (const [expected, ...sources] of SECTIONS) {
      it(`has the outcome "${expected}" for ${sources.length} expressions`, () => {
        const wrong = comparisons.filter(({ source, outcome }) => sources.includes(source) && outcome !== expected);
        expect(wrong).to.deep.equal([]);
      });
    }
  });
}
