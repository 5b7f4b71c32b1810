import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { stringify } from 'yaml';
import { checkFields } from '../../src/core/populator/field-reads.js';
import { schemaInCrd } from '../../src/kube/schemas.js';
import { PROFILE_NAMES, profileNamed } from '../../src/products/index.js';
import { Runtime } from '../../src/sources/runtime.js';
import { BACKUP_CRD, BACKUP_PATHS, crd, mapping, SITE_CRD, TEXT } from '../support/acme-crds.js';
import { scratchFolder } from '../support/processes.js';
import {
  acme,
  backup,
  checkedPaths,
  exampleProfile,
  PROFILE_FILE,
  profileOf,
  TO_SECRET,
  TO_SITE,
} from '../support/profile-files.js';
import { runSeedgate } from '../support/seedgate.js';

const schemaOf = (resource) => schemaInCrd(BACKUP_CRD, resource) ?? schemaInCrd(SITE_CRD, resource);
const check = (sections) => checkFields(acme(sections).fieldReads, schemaOf);
const edge = (more, sections?) => ({ edges: [{ ...TO_SECRET, ...more }], ...sections });
const rule = (more) => ({ admission: [{ kind: 'Backup', id: 'rule', operations: ['UPDATE'], ...more }] });
const alarm = (more) => ({
  alarms: [{ on: 'Backup', id: 'odd', when: 'true', text: 'is odd', cure: 'mend', ...more }],
});

describe('the fields that a profile file reads', () => {
  it("are looked up in the CRD's lists, maps, embedded resources and open parts", () => {
    expect(checkedPaths(Object.keys(BACKUP_PATHS), schemaOf)).to.deep.equal(BACKUP_PATHS);
  });

  const variables = {
    key: { expression: 'variables.inner' },
    inner: { expression: "object.?spec.?slip.orValue('')" },
  };
  for (const [sections, location] of [
    [edge({ to: 'Site:{spec.slip}' }), 'edges[0].to'],
    [edge({ from: [TO_SECRET.from, { ref: 'spec.slip', kind: 'Site' }] }), 'edges[0].from[1].ref'],
    [edge({ where: { 'spec.slip': [''] } }), 'edges[0].where.spec.slip'],
    [edge({ when: ['true', '!has(object.spec.slip)'] }), 'edges[0].when[1]'],
    [edge({ when: { expression: "object.spec['slip'] == ''", text: 'x' } }), 'edges[0].when.expression'],
    [edge({ when: "!('slip' in object.spec)" }), 'edges[0].when'],
    [edge({ when: 'cel.bind(spec, object.spec, !has(spec.slip))' }), 'edges[0].when'],
    [edge({ from: 'Secret:ops/{variables.key}' }, { variables }), 'variables.inner.expression'],
    [
      edge({ on: 'Site', from: 'Secret:a/b', when: "!hub.get('Backup', 'a', 'b').?spec.?slip.hasValue()" }),
      'edges[0].when',
    ],
    [
      edge(
        { if: { mode: 'b' }, where: { 'spec.slip': true } },
        { options: { mode: { text: 'How.', choices: ['a', 'b'], default: 'a' } } },
      ),
      'edges[0].where.spec.slip',
    ],
    [edge({}, { watch: { Backup: { required: ['spec.slip'] } } }), 'watch.Backup.required[0]'],
    [edge({}, { watch: { Backup: { defaults: { spec: { slip: 'x' } } } } }), 'watch.Backup.defaults.spec'],
    [rule({ mayChange: ['spec.site', 'spec.slip'] }), 'admission[0].mayChange[1]'],
    [rule({ subresources: ['status'], requires: '!has(oldObject.spec.slip)' }), 'admission[0].requires'],
    [alarm({ when: 'has(oldObject.spec.slip)' }), 'alarms[0].when'],
    [alarm({ shares: '[object.spec.slip]' }), 'alarms[0].shares'],
    [
      { grants: [{ kind: 'Backup', id: 'own', verbs: ['list'], fieldSelector: 'spec.slip={agent}' }] },
      'grants[0].fieldSelector',
    ],
  ]) {
    it(`are checked in ${location}, which an error names with its line`, () => {
      const { errors } = check(sections);
      const line =
        readFileSync(PROFILE_FILE, 'utf8')
          .split('\n')
          .findIndex((text) => text.includes('slip')) + 1;
      expect(errors).to.have.length(1);
      expect(errors[0]).to.include(`: ${location}: Backup has no field spec.slip; spec has: `);
      expect(Number(/yaml:(\d+):/.exec(errors[0])[1])).to.be.within(line, line + 1);
    });
  }

  it('include the members that a reference needs, and the type that where compares', () => {
    const errors = (more) => check(edge({ on: 'Backup', unchecked: 'It is a test.', ...more })).errors.join();
    expect(errors({ from: { ref: 'spec.key', kind: 'Secret' } })).to.include('no field spec.key.namespace');
    expect(errors({ from: { ref: 'spec.key', kinds: ['Site'], by: 'kind' } })).to.include('no field spec.key.kind');
    expect(errors({ from: { ref: 'spec.keys[]', kind: 'Site' } })).to.equal('');
    expect(errors({ where: { 'spec.suspended': ['', 'false'] } })).to.include('where text is needed');
    expect(errors({ where: { 'spec.site': true } })).to.include('where true or false is needed');
    expect(errors({ where: { 'spec.suspended': [''], 'spec.key': [''] } })).to.equal('');
  });

  it("may be used in all of CEL's ways", () => {
    const when = [
      '"site" in object.spec && "spec" in object && "held" in object.metadata.finalizers',
      'size(object.spec.site) > 0 && object.spec.targets.all(name, name != "")',
      '"a" in object.spec.targets && object.spec.keys.exists(key, key.name == "a")',
      'object.spec.keys.filter(key, has(key.name))[0].name == object.spec.targets[object.spec.site].key',
      'object.metadata.managedFields.exists(writer, writer.?fieldsV1[?"f:spec"].hasValue())',
    ];
    expect(check(edge({ when }))).to.deep.equal({ errors: [], unchecked: [] });
    expect(check(edge({ when: 'object.spec.keys.all(key, !has(key.nmae))' })).errors.join()).to.include('keys[].nmae');
  });

  it("are not held to the kind's schema where a subresource sends another kind", () => {
    const { errors, unchecked } = check(rule({ subresources: ['scale'], requires: 'object.spec.replicas < 3' }));
    expect([errors.length, unchecked.length]).to.deep.equal([0, 1]);
  });

  it('need no schema in the metadata, where a slip stops the load', () => {
    expect(acme(edge({ from: 'Secret:ops/{metadata.labels[key]}' })).fieldReads).to.deep.equal([]);
    expect(() => acme(edge({ where: { 'metadata.lables[revoked]': [''] } }))).to.throw('no field metadata.lables');
    expect(() => acme(rule({ mayChange: ['metadata.finalisers'] }))).to.throw('no field metadata.finalisers');
  });

  it('leave out those of a built-in profile, also where a file extends it', () => {
    for (const name of PROFILE_NAMES) expect(profileNamed(name).fieldReads).to.deep.equal([]);
    const { fieldReads } = profileNamed(exampleProfile('gardener-audit-sinks'));
    expect(fieldReads.map(({ path }) => path)).to.deep.equal(['spec.shootName', 'spec.secretName']);
    const edges = [{ on: 'Seed', id: 'more', from: 'Secret:garden/{spec.key}', use: 'read' }];
    expect(profileOf({ version: 1, name: 'more', extends: 'gardener-1.71', edges }).fieldReads).to.have.length(1);
  });
});

describe('CRDs among the files', () => {
  const folder = scratchFolder();
  const file = (name, ...objects) => {
    writeFileSync(join(folder, name), objects.map((object) => stringify(object)).join('---\n'));
    return join(folder, name);
  };
  const objects = file('objects.yaml', backup({ site: 'east', secretName: 'key' }));
  const older = crd('Backup', 'Namespaced', mapping({ site: TEXT }));
  const grants = [{ kind: 'Secret', id: 'path', verbs: ['get'], needs: 'path' }];
  const sound = () => acme({ edges: [TO_SITE, TO_SECRET], grants });

  /** The warnings, or the error. */
  async function read(...crds) {
    const told = [];
    const reporter = { malformed() {}, progress() {}, info() {}, warn: (_, message) => told.push(message) };
    const runtime = await Runtime.open(sound(), { fromFiles: [objects, file('crds.yaml', ...crds)] }, reporter);
    return runtime.read().then(() => told.join('\n'), String);
  }

  it('give the schemas, and draw no warning', async () => {
    expect(await read(SITE_CRD, BACKUP_CRD, BACKUP_CRD)).to.equal('');
    expect(await read(older)).to.match(/profile\.yaml:\d+: edges\[1\]\.from: Backup has no field spec\.secretName/);
    expect(await read(BACKUP_CRD, older)).to.include('the schema of Backup is also defined, differently, at');
  });

  it('leave a kind reported as not checked unless one has its group, version and fields', async () => {
    const { spec } = older;
    for (const other of [
      SITE_CRD,
      crd('Backup', 'Namespaced', mapping({}), 'other.example'),
      { ...older, spec: { ...spec, versions: [{ ...spec.versions[0], name: 'v2' }] } },
      { ...older, spec: { ...spec, preserveUnknownFields: true } },
      { ...older, spec: { ...spec, versions: 'v1' } },
    ]) {
      expect(await read(other)).to.match(/^the profile's fields are not checked .*: Backup \(spec\.site and 1 more\)$/);
    }
  });

  it("count among a check file's objects and overlays, of which the last holds", async () => {
    sound();
    const checks = [{ agent: 'east', may: ['get secrets/key -n ops'] }];
    const files = [objects, file('older.yaml', older)];
    const path = file('check.yaml', { version: 1, profile: PROFILE_FILE, files, objects: [BACKUP_CRD], checks });
    expect(await runSeedgate(['check', path])).to.include({ code: 0, stderr: '' });
    const { code, stderr } = await runSeedgate(['check', path, `--overlay=${files[1]}`]);
    expect(code).to.equal(2);
    expect(stderr).to.include('Backup has no field spec.secretName');
  });
});
