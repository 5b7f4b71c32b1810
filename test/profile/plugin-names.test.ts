import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { parse, stringify } from 'yaml';
import { BUILT_INS, PROFILE_NAMES } from '../../src/products/index.js';
import { loadProfile } from '../../src/profile/load.js';
import { PROJECT_ROOT } from '../support/binaries.js';
import { scratchFolder } from '../support/processes.js';
import { profileOf } from '../support/profile-files.js';

const folder = scratchFolder();
const textOf = (name) => readFileSync(join(BUILT_INS.folder, `${name}.yaml`), 'utf8');
const documentOf = (name) => parse(textOf(name), { merge: true });
const filesOf = (name) => [name, documentOf(name).extends ?? []].flat();

/** Loads a built-in profile from edited copies of its files. */
function loadEdited(name, edit: (text: string) => string) {
  for (const file of filesOf(name)) writeFileSync(join(folder, `${file}.yaml`), edit(textOf(file)));
  return loadProfile(name, { ...BUILT_INS, folder });
}

/** The names that a profile's author chooses freely. */
function namesIn(profile): string[] {
  return filesOf(profile)
    .map(documentOf)
    .flatMap(({ options = {}, virtualKinds = [], identities = [], grants = [], edges = [], hardening = [] }) => [
      ...Object.entries<{ choices?: string[] }>(options).flatMap(([name, { choices = [] }]) => [name, ...choices]),
      ...virtualKinds,
      ...identities.map(({ id, role = id }) => role),
      ...[...grants, ...edges, ...hardening].map(({ id }) => id),
    ]);
}

/** Every quoted text in the code of the profile's plug-in. */
function textsInPlugin(profile): Set<string> {
  const [product, version] = profile.split('-');
  const root = join(PROJECT_ROOT, 'src/products', product);
  const code = readdirSync(root, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts') && !/certificate/.test(file))
    .filter((file) => !file.startsWith('v1.') || file === `v${version}.ts`)
    .map((file) => readFileSync(join(root, file), 'utf8'));
  return new Set(code.join('\n').match(/(?<=')[\w-]+(?=')/g));
}

/** Words that both a file and its plug-in use, but for different things. */
const UNRELATED = { 'gardener-1.149': ['issuer-name'], ocm: ['cluster', 'addon'] };

describe("a name that ties a plug-in to its profile's file", () => {
  for (const profile of PROFILE_NAMES) {
    it(`cannot be changed throughout ${profile} without an error at a line`, () => {
      const texts = textsInPlugin(profile);
      const unnoticed = [...new Set(namesIn(profile))].filter((name) => {
        if (!texts.has(name)) return false;
        try {
          return loadEdited(profile, (text) =>
            text.replaceAll(RegExp(`(?<![\\w-])${name}(?![\\w-])`, 'g'), `${name}2`),
          );
        } catch (error) {
          expect(error.message, name).to.match(/^\S+\.yaml:\d+: /);
          return false;
        }
      });
      expect(unnoticed).to.have.members(UNRELATED[profile] ?? []);
    });
  }

  const edited = (edit) => (text) => {
    const document = parse(text, { merge: true });
    edit(document);
    return stringify(document, { aliasDuplicateObjects: false });
  };

  for (const [profile, id] of [
    ['gardener-1.149', 'selector'],
    ['ocm', 'self-check'],
  ]) {
    it(`is checked for each kind that has the grant ${id}`, () => {
      const kinds = new Set(documentOf(profile).grants.flatMap((grant) => (grant.id === id ? grant.kind : [])));
      expect(kinds.size).to.be.above(1);
      for (const kind of kinds) {
        const rename = edited(({ grants }) => {
          for (const grant of grants) if (grant.kind === kind && grant.id === id) grant.id = 'other';
        });
        expect(() => loadEdited(profile, rename)).to.throw(`plugin: there is no grant ${kind}/${id}`);
      }
    });
  }

  it('is checked for the field of an edge, and for a watched kind', () => {
    const line = textOf('gardener-1.149').split('\n').indexOf('plugin: gardener-1.149') + 1;
    expect(() => loadEdited('gardener-1.149', (text) => text.replace('dns.defaults[]', 'dns.others[]'))).to.throw(
      `gardener-1.149.yaml:${line}: plugin: there is no field Seed/spec.dns.defaults[].credentialsRef`,
    );
    const rename = (text) => text.replaceAll(/\bBackupBucket\b/g, 'Bucket');
    expect(() => loadEdited('gardener-1.71', rename)).to.throw('plugin: there is no kind BackupBucket');
  });

  it('does not keep an extending file from reading fewer fields', () => {
    const { id } = documentOf('gardener-1.149').edges.find((edge) => stringify(edge).includes('dns.defaults[]'));
    const edges = [{ on: 'Seed', id, replaces: true, from: 'Secret:garden/{name}', use: 'read' }];
    expect(profileOf({ version: 1, name: 'less', extends: 'gardener-1.149', edges }).name).to.equal('less');
  });
});
