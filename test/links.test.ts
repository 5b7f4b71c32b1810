import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { PROJECT_ROOT } from './support/binaries.js';

const MANUAL = readdirSync(join(PROJECT_ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const REFERENCE = readdirSync(join(PROJECT_ROOT, 'docs/reference')).map((name) => `docs/reference/${name}`);

const proseOf = (page: string): string => readFileSync(join(PROJECT_ROOT, page), 'utf8').replace(/```.*?```/gs, '');

/** As GitHub derives them from headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function linksOf(page: string): { file: string; anchor?: string }[] {
  return [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    file: path === '' ? page : join(dirname(page), path),
    anchor,
  }));
}

describe('the links of the docs', () => {
  it('lead to files and headings that exist', () => {
    const broken = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...MANUAL, ...REFERENCE].flatMap((page) =>
      linksOf(page)
        .filter(
          ({ file, anchor }) => !existsSync(join(PROJECT_ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
        )
        .map((link) => ({ page, ...link })),
    );
    expect(broken).to.deep.equal([]);
  });

  it('lead from the README to every page', () => {
    expect(linksOf('README.md').map(({ file }) => file)).to.include.members(MANUAL);
  });
});

describe('the page on the architecture', () => {
  const page = readFileSync(join(PROJECT_ROOT, 'docs/architecture.md'), 'utf8');
  const named = [...page.matchAll(/`(?!src\/|test\/)([\w./-]+(?:\/|\.ts))`/g)].map(([, path]) => path);

  it('names only files that exist, and every folder of src/', () => {
    expect(named.filter((path) => !existsSync(join(PROJECT_ROOT, 'src', path)))).to.deep.equal([]);
    expect(named.map((path) => path.split('/')[0])).to.include.members(readdirSync(join(PROJECT_ROOT, 'src')));
  });
});
