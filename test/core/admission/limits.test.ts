import { expect } from 'chai';
import { Alarms } from '../../../src/core/populator/alarms.js';
import { trimmer } from '../../../src/core/populator/fields.js';
import { OfflineAdmission } from '../../support/offline-admission.js';
import { acme, backup, onSecret, TO_SECRET, TO_SITE } from '../../support/profile-files.js';

describe('the limits on what objects cost', () => {
  const KEYS = { ...TO_SECRET, from: 'Secret:{namespace}/{spec.keys[]}', unchecked: 'It is a test.' };
  const grants = [
    { kind: 'Secret', id: 'path', verbs: ['get'], needs: 'path' },
    { kind: 'Secret', id: 'orphans', verbs: ['delete'], namespaces: ['ops'], needs: 'absence' },
    { kind: 'Backup', id: 'write', verbs: ['create'] },
    { kind: 'Backup', id: 'path', verbs: ['patch'], needs: 'path' },
  ];
  const hubWith = (sections = {}) => new OfflineAdmission(acme({ edges: [TO_SITE, KEYS], grants, ...sections }));
  const names = (count, prefix = 'k') => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
  const withKeys = (count, name = 'db', site = 'east') => backup({ site, keys: names(count, name) }, { name });

  it('refuse a write of an object with too many edges or bytes', async () => {
    const hub = hubWith();
    expect(await hub.answer({ object: withKeys(1_999) })).to.equal('admitted');
    expect(await hub.answer({ object: withKeys(2_000) })).to.include('more than 2000 edges');
    const long = backup({ site: 'east', keys: names(30, 'k'.repeat(10_000)) });
    expect(await hub.answer({ old: withKeys(1), object: long })).to.include('more than 256 KiB');
  });

  it('let a stored object open nothing, and keep no more than its name of a huge one', () => {
    for (const count of [2_000, 50_000]) {
      const hub = hubWith().apply(withKeys(count));
      expect(hub.edges()).to.deep.equal([]);
      expect(['get', 'delete'].map((verb) => hub.allows('east', onSecret(verb, 'db0')))).to.deep.equal([false, false]);
      expect(hub.warnings.join()).to.include('it gives no edge');
      expect(hub.apply(withKeys(1)).allows('east', onSecret('get', 'db0'))).to.equal(true);
    }
    const kept = trimmer(['spec.keys[]'])(withKeys(50_000));
    expect(JSON.stringify(kept)).to.have.length.below(100);
    expect(trimmer(['spec.site'])(kept)).to.deep.equal(kept);
  });

  it('count every pair of two lists, before making any', () => {
    const hub = hubWith({ edges: [{ ...KEYS, to: 'Site:{spec.sites[]}' }] });
    expect(hub.apply(backup({ keys: names(40), sites: names(50) })).edges()).to.have.length(2_000);
    expect(hub.apply(backup({ keys: names(10_000), sites: names(10_000) })).edges()).to.deep.equal([]);
  });

  it('do not let a huge object silence an alarm, or pass for one without its fields', () => {
    const when = "!hub.get('Backup', 'ops', 'lock').?spec.?locked.orValue(false)";
    const alarms = [{ on: 'Backup', id: 'locked', when: 'has(object.spec.locked)', text: 'is locked', cure: 'none' }];
    const hub = hubWith({ edges: [TO_SITE, { ...KEYS, when }], alarms });
    const lock = backup({ locked: true, keys: names(50_000) }, { name: 'lock' });
    expect(hub.apply(withKeys(1), lock).allows('east', onSecret('get', 'db0'))).to.equal(false);

    const raised = new Alarms();
    const [kind] = hub.profile.watched;
    raised.handlerFor(kind).onUpsert(hub.populator.trim(kind, lock), 0);
    expect(
      raised
        .raised()
        .map(({ message }) => message)
        .join(),
    ).to.include('cannot be checked');
  });

  for (const [what, site] of [
    ['that lead to it', 'east'],
    ['that lead to nobody', ''],
  ]) {
    it(`stop one agent at 100,000 edges of objects ${what}, also before the graph has them, and no other agent`, async () => {
      const hub = hubWith().apply(...names(30, 'stored').map((name) => withKeys(1_990, name, site)));
      const answers = [];
      for (const name of names(25, 'new')) answers.push(await hub.answer({ object: withKeys(1_990, name, site) }));
      expect(answers.lastIndexOf('admitted')).to.equal(19);
      expect(answers.at(-1)).to.include('100000 edges');
      expect(await hub.answer({ by: 'west', object: withKeys(1_990, 'mail', 'west') })).to.equal('admitted');
      expect(await hub.answer({ old: withKeys(1_990, 'a', site), object: withKeys(5, 'a', site) })).to.equal(
        'admitted',
      );
    });
  }

  it('let an agent fill only half of what another may have, and charge it for hand-overs to nobody', async () => {
    const edges = [
      { ...TO_SITE, unchecked: 'It is a test.' },
      KEYS,
      { on: 'Site', id: 'lease', from: 'Lease:ops/{name}', use: 'read' },
    ];
    const west = { apiVersion: 'acme.example/v1', kind: 'Site', metadata: { name: 'west' } };
    for (const [sites, most] of [
      [() => 'west', 25],
      [(name) => name, 50],
    ]) {
      const hub = hubWith({ edges }).apply(west);
      const answers = [];
      for (const name of names(52, 'n'))
        answers.push(await hub.answer({ old: withKeys(1_990, name), object: withKeys(1_990, name, sites(name)) }));
      expect(answers.filter((answer) => answer === 'admitted')).to.have.length(most);
    }
  });

  it('make no vertex of a text that is longer than any name', () => {
    const hub = hubWith({ edges: [{ ...KEYS, from: 'Secret:{namespace}/{spec.prefix}-{spec.keys[]}' }] });
    expect(hub.apply(backup({ prefix: 'p'.repeat(512), keys: names(2) })).edges()).to.have.length(2);
    expect(hub.apply(backup({ prefix: 'p'.repeat(513), keys: names(2) })).edges()).to.deep.equal([]);
  });

  it('follow a chain or cycle for 32 edges, and refuse to make it longer', async () => {
    const edges = [TO_SITE, { on: 'Backup', id: 'parent', to: 'Backup:{namespace}/{spec.parent}', use: 'write' }];
    const link = (index) =>
      backup({ parent: `b${(index + 19_999) % 20_000}`, site: index ? '' : 'east' }, { name: `b${index}` });
    const hub = hubWith({ edges, grants: grants.slice(2) });
    const reaches = (index) =>
      hub.allows('east', {
        verb: 'patch',
        group: 'acme.example',
        resource: 'backups',
        namespace: 'ops',
        name: `b${index}`,
      });
    for (let index = 0; index < 20_000; index++) {
      hub.apply(link(index));
      if (index % 100 === 0) reaches(index);
    }
    expect([0, 31, 32, 19_999].map(reaches)).to.deep.equal([true, true, false, false]);
    expect(await hub.answer({ object: backup({ parent: 'b32' }) })).to.include("is not this agent's");
    expect([0, 31].map((index) => hub.delete(link(0)) && reaches(index))).to.deep.equal([false, false]);
  });
});
