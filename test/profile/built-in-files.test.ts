import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { Parser } from 'yaml';
import { PROJECT_ROOT } from '../support/binaries.js';

const FOLDER = join(PROJECT_ROOT, 'profiles');

/** The anchors, aliases and merge keys among a syntax tree's tokens. */
function shorthandsIn(token): string[] {
  if (typeof token !== 'object' || token === null) return [];
  const isShorthand = token.type === 'anchor' || token.type === 'alias' || token.source === '<<';
  return isShorthand ? [token.source] : Object.values(token).flatMap(shorthandsIn);
}

const shorthandsOf = (text: string) => shorthandsIn([...new Parser().parse(text)]);

describe('the files of the built-in profiles', () => {
  it('use no anchor, alias or merge, so that a reviewer reads each grant where it stands', () => {
    expect(shorthandsOf("a: &a { b: '*' }\nc: [{ <<: *a }]")).to.have.members(['&a', '<<', '*a']);
    const files = readdirSync(FOLDER).filter((file) => file.endsWith('.yaml'));
    expect(files).to.include('gardener-common.yaml');
    for (const file of files) expect(shorthandsOf(readFileSync(join(FOLDER, file), 'utf8')), file).to.deep.equal([]);
  });
});
