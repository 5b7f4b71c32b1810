import { expect } from 'chai';
import { approvalObject } from '../../../src/core/authorizer/approved-references.js';
import { OfflineAdmission } from '../../support/offline-admission.js';
import { ACME, acme, backup, TO_SECRET, TO_SITE } from '../../support/profile-files.js';

const GRANTS = [
  { kind: 'Secret', id: 'path', verbs: ['get', 'patch'], needs: 'path' },
  { kind: 'Backup', id: 'path', verbs: ['get', 'patch'], subresources: ['', 'status'], needs: 'path' },
  { kind: 'Backup', id: 'create', verbs: ['create'] },
];
const KINDS = { ...ACME.kinds, Pool: { apiVersion: 'acme.example/v1', plural: 'pools', scope: 'Namespaced' } };

const db = backup({ site: 'east', secretName: 'db-key' });
const mail = backup({ site: 'west', secretName: 'mail-key' }, { name: 'mail' });
const named = (name, spec) => backup(spec, { name });
const create = (spec) => ({ object: named('new', spec) });
const update = (old, { spec = {}, metadata = {}, ...rest }) => ({
  old,
  object: { ...old, ...rest, spec: { ...old.spec, ...spec }, metadata: { ...old.metadata, ...metadata } },
});
const pool = (name, spec) => ({ ...named(name, spec), kind: 'Pool' });
const site = (name, spec) => ({ apiVersion: 'acme.example/v1', kind: 'Site', metadata: { name }, spec });
const secret = (name, rest = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { namespace: 'ops', name },
  ...rest,
});

const hubWith = ({ edges = [TO_SITE, TO_SECRET], grants = [], ...sections } = {}, options?) =>
  new OfflineAdmission(acme({ kinds: KINDS, edges, grants: [...GRANTS, ...grants], ...sections }), options).apply(
    db,
    mail,
  );

describe('the rule against widening, in a profile that writes no rule', () => {
  it('lets an agent keep a finalizer, and make a Backup with a key that it has', async () => {
    const hub = hubWith();
    expect(await hub.answer(update(db, { metadata: { finalizers: ['a/b'] } }))).to.equal('admitted');
    expect(await hub.answer(create({ site: 'east', secretName: 'db-key' }))).to.equal('admitted');
    expect(await hub.answer(update(db, { spec: { secretName: '' } }))).to.equal('admitted');
  });

  for (const [what, write, words] of [
    ["another's key", update(db, { spec: { secretName: 'mail-key' } }), 'would let it get Secret:ops/mail-key'],
    ['a key that nothing names', create({ site: 'east', secretName: 'root' }), 'get Secret:ops/root'],
    ['such a key in a Backup that is on no site yet', create({ secretName: 'root' }), 'get Secret:ops/root'],
    ['a Backup on another site', create({ site: 'west' }), 'lead to Site:west'],
    ['a Backup on a site that is yet to come', create({ site: 'north' }), 'lead to Site:north'],
    ['its Backup moved away', update(db, { spec: { site: 'west' } }), 'lead to Site:west'],
    ["another's Backup moved here", update(mail, { spec: { site: 'east' } }), 'would let it get this object'],
  ]) {
    it(`refuses ${what}, and only marks that under audit`, async () => {
      expect(await hubWith().answer(write)).to.include(words);
      const marked = await hubWith({}, { hardening: 'audit' }).admit(write);
      expect(marked).to.include({ verdict: 'allow', hardening: 'self-granted-reference' });
    });
  }

  it('refuses a wider use of what the agent reads', async () => {
    const output = { on: 'Backup', id: 'output', from: 'Secret:{namespace}/{status.output}', use: 'write' };
    const write = { ...update(db, { status: { output: 'db-key' } }), subresource: 'status' };
    expect(await hubWith({ edges: [TO_SITE, TO_SECRET, output] }).answer(write)).to.include('patch Secret:ops/db-key');
  });

  it('counts what the agent holds by name', async () => {
    const grants = [{ kind: 'Secret', id: 'own', verbs: ['get'], names: ['ops/{agent}-key'] }];
    expect(await hubWith({ grants }).answer(create({ site: 'east', secretName: 'east-key' }))).to.equal('admitted');
  });

  it('refuses to show its own key to a site that shares the Backup', async () => {
    const edges = [TO_SITE, TO_SECRET, { ...TO_SITE, id: 'copy', to: 'Site:{spec.copy}' }];
    const shared = named('shared', { site: 'east', copy: 'west' });
    const write = update(shared, { spec: { secretName: 'db-key' } });
    expect(await hubWith({ edges }).apply(shared).answer(write)).to.include('lead to another agent');
  });

  it('refuses to take over an object with references that the agent does not hold', async () => {
    const grants = [{ kind: 'Backup', id: 'any', verbs: ['get', 'patch'], subresources: ['', 'status'] }];
    const [bare, keyed] = [named('bare', {}), named('keyed', { secretName: 'root' })];
    const hub = hubWith({ grants }).apply(bare, keyed);
    expect(await hub.answer(update(bare, { spec: { site: 'east' } }))).to.equal('admitted');
    expect(await hub.answer(update(keyed, { spec: { site: 'east' } }))).to.include('get Secret:ops/root');
  });

  it('refuses a name that opens something, and does not tell what others have tied to that name', async () => {
    const byName = { on: 'Backup', id: 'tls', from: 'Secret:{namespace}/{name}-tls', use: 'read' };
    expect(await hubWith({ edges: [TO_SITE, byName] }).answer(create({ site: 'east' }))).to.include('ops/new-tls');

    const tied = { on: 'Pool', id: 'key', from: TO_SECRET.from, to: 'Backup:{namespace}/{spec.backup}', use: 'read' };
    const hub = hubWith({ edges: [TO_SITE, tied] }).apply(pool('p', { backup: 'new', secretName: 'hidden' }));
    expect(await hub.answer(create({ site: 'east' })))
      .to.include('the edges of other objects')
      .and.not.include('hidden');
  });

  it('refuses a reference through an object that is empty today', async () => {
    const edges = [
      TO_SITE,
      { on: 'Backup', id: 'pool', from: 'Pool:{namespace}/{spec.pool}', use: 'read' },
      { ...TO_SECRET, on: 'Pool' },
    ];
    const hub = hubWith({ edges }).apply(named('pooled', { site: 'east', pool: 'own' }));
    expect(await hub.answer(create({ site: 'east', pool: 'own' }))).to.equal('admitted');
    expect(await hub.answer(create({ site: 'east', pool: 'foreign' }))).to.include(
      'get whatever Pool:ops/foreign refers to',
    );
  });

  for (const [what, condition, spec] of [
    ["an admin's write", { where: { 'spec.phase': 'Ready' } }, { phase: 'Paused' }],
    ['the clock', { when: 'hub.isPast(object.spec.from)' }, { from: '2999-01-01T00:00:00Z' }],
  ]) {
    it(`refuses a reference that ${what} would wake`, async () => {
      const hub = hubWith({ edges: [TO_SITE, { ...TO_SECRET, ...condition }] });
      expect(await hub.answer(create({ site: 'east', secretName: 'root', ...spec }))).to.include('ops/root');
    });
  }

  it('refuses to wake a reference that the operator has put to sleep', async () => {
    const revoked = named('old', { site: 'east', secretName: 'old-key', revoked: 'yes' });
    const hub = hubWith({ edges: [TO_SITE, { ...TO_SECRET, where: { 'spec.revoked': [''] } }] }).apply(revoked);
    expect(await hub.answer(update(revoked, { spec: { revoked: 'still' } }))).to.equal('admitted');
    expect(await hub.answer(update(revoked, { spec: { revoked: '' } }))).to.include('get Secret:ops/old-key');
  });

  it('takes a name for one kind only, where a field says which', async () => {
    const of = (kind) => ({
      ...TO_SECRET,
      id: kind.toLowerCase(),
      from: `${kind}:{namespace}/{spec.ref}`,
      where: { 'spec.kind': kind },
    });
    const grants = [{ kind: 'ConfigMap', id: 'path', verbs: ['get'], needs: 'path' }];
    const spec = { site: 'east', kind: 'ConfigMap', ref: 'settings' };
    const hub = hubWith({ edges: [TO_SITE, of('Secret'), of('ConfigMap')], grants }).apply(named('first', spec));
    expect(await hub.answer(create(spec))).to.equal('admitted');
    expect(await hub.answer(create({ ...spec, kind: 'Secret' }))).to.include('get Secret:ops/settings');
  });

  it('refuses a change, or a deletion, that gives another object an edge', async () => {
    const when = "!hub.get('Site', object.spec.site).?spec.?locked.orValue(false)";
    const grants = [{ kind: 'Site', id: 'own', verbs: ['patch', 'delete'], names: ['{agent}'] }];
    const locked = site('east', { locked: true });
    const hub = hubWith({ edges: [TO_SITE, { ...TO_SECRET, when }], grants }).apply(locked);
    expect(await hub.answer(update(locked, { spec: { note: 'a' } }))).to.equal('admitted');
    expect(await hub.answer(update(locked, { spec: { locked: false } }))).to.include('the edges of other objects');
    expect(await hub.answer({ old: locked })).to.include('the edges of other objects');
  });

  it('refuses to take an end from an object that names none yet, or to set what such an end is taken from', async () => {
    const expression = "hub.get('Pool', object.metadata.namespace, object.spec.pool).?spec.?secretName.orValue('')";
    const edges = [TO_SITE, { ...TO_SECRET, from: 'Secret:{namespace}/{variables.key}' }];
    const grants = [{ kind: 'Pool', id: 'write', verbs: ['create', 'patch'] }];
    const [empty, own] = [pool('empty', {}), pool('own', { secretName: 'pooled' })];
    const hub = hubWith({ edges, grants, variables: { key: { expression } } });
    hub.apply(empty, own, named('first', { site: 'east', pool: 'own' }));
    expect(await hub.answer(create({ site: 'east', pool: 'own' }))).to.equal('admitted');
    for (const name of ['later', 'empty'])
      expect(await hub.answer(create({ site: 'east', pool: name }))).to.include('names nothing yet');
    expect(await hub.answer(update(empty, { spec: { secretName: 'root' } }))).to.include('may not set spec.secretName');
    expect(await hub.answer({ object: pool('new', { secretName: 'root' }) })).to.include('may not set');
    expect(await hub.answer(update(own, { spec: { note: 'a' } }))).to.equal('admitted');
  });

  it('judges an end by the graph as it is once the rules before it have run', async () => {
    const expression = "hub.get('Pool', object.metadata.namespace, object.spec.pool).?spec.?secretName.orValue('')";
    const edges = [TO_SITE, { ...TO_SITE, on: 'Pool' }, { ...TO_SECRET, from: 'Secret:{namespace}/{variables.key}' }];
    const hub = hubWith({ edges, variables: { key: { expression } } });
    const { rules } = hub.validator.webhook;
    const judge = async () => void hub.apply(pool('late', { site: 'east', secretName: 'root' }));
    rules.unshift({
      id: 'slow',
      resource: rules.find(({ resource }) => resource.kind === 'Backup').resource,
      operations: ['CREATE'],
      judge,
    });
    expect(await hub.answer(create({ site: 'east', pool: 'late' }))).to.include('get Secret:ops/root');
  });

  it('refuses a name that opens something two edges away', async () => {
    const tied = { on: 'Pool', id: 'backup', to: 'Backup:{namespace}/{spec.backup}', use: 'read' };
    const hub = hubWith({ edges: [TO_SITE, tied, { ...TO_SECRET, on: 'Pool' }] });
    hub.apply(pool('p', { backup: 'new', secretName: 'hidden' }));
    expect(await hub.answer(create({ site: 'east' }))).to.include('the edges of other objects');
  });

  it('keeps a Backup off another site even where no grant rests on that edge', async () => {
    const hub = new OfflineAdmission(acme({ edges: [TO_SITE], grants: [GRANTS[2]] }));
    expect(await hub.answer(create({ site: 'east' }))).to.equal('admitted');
    expect(await hub.answer(create({ site: 'west' }))).to.include('lead to Site:west');
  });

  it('is not taken to hold for the kinds that no webhook is shown', () => {
    const kinds = {
      ...KINDS,
      Policy: { apiVersion: 'admissionregistration.k8s.io/v1', plural: 'policies', scope: 'Cluster' },
    };
    expect(() => hubWith({ kinds, grants: [{ kind: 'Policy', id: 'own', verbs: ['create'] }] })).to.throw(
      'no webhook is shown',
    );
  });

  it('leaves out the one edge that says why, but not for saying why it may name any namespace', async () => {
    const foreign = create({ site: 'east', secretName: 'root', ref: { namespace: 'kube-system', name: 'root' } });
    const under = (edge) => hubWith({ edges: [TO_SITE, { ...TO_SECRET, ...edge }] });
    expect(await under({ unchecked: 'Keys are public.' }).answer(foreign)).to.equal('admitted');
    expect(await under({ unchecked: 'Keys are public.' }).answer(create({ site: 'west' }))).to.include('Site:west');
    const from = { ref: 'spec.ref', kind: 'Secret' };
    expect(await under({ from, unchecked: 'Admins write it.' }).answer(foreign)).to.include('kube-system/root');
    expect(await under({ from, unchecked: { namespaces: 'a', widening: 'b' } }).answer(foreign)).to.equal('admitted');
    expect(() => under({ from, unchecked: { widening: 'b' } })).to.throw('name any other namespace');
  });

  it('names every reference in a command that approves them, for that agent alone', async () => {
    const hub = hubWith({ edges: [TO_SITE, { ...TO_SECRET, from: 'Secret:{namespace}/{spec.keys[]}' }] });
    const write = create({ site: 'east', keys: ['a', 'b', '$(reboot)'] });
    expect(await hub.answer(write)).to.match(/: seedgate approve-references east Secret:ops\/a Secret:ops\/b$/);

    const approvals = hub.authorizer.approvedReferences;
    const approval = approvalObject({ agent: 'east', references: ['Secret:ops/a', 'Secret:ops/b'] });
    approvals.onUpsert(approval);
    const approved = create({ site: 'east', keys: ['a', 'b'] });
    expect(await hub.answer(approved)).to.equal('admitted');
    expect(await hub.answer(create({ site: 'west', keys: ['a'] }))).to.include('lead to Site:west');
    expect(await hub.answer({ ...create({ site: 'west', keys: ['a'] }), by: 'west' })).to.include('get Secret:ops/a');
    approvals.onDelete(approval);
    expect(await hub.answer(approved)).to.include('get Secret:ops/a');
  });

  it('waits for a reference that is on its way, and admits nothing by a stale graph', async () => {
    const hub = hubWith({}, { graceMs: 60_000 });
    const write = create({ site: 'east', secretName: 'fresh' });
    const answer = hub.answer(write);
    setImmediate(() => hub.apply(named('fresh', { site: 'east', secretName: 'fresh' })));
    expect(await answer).to.equal('admitted');
    hub.isCurrent = false;
    expect((await hub.admit(write)).verdict).to.equal('unavailable');
  });
});

describe('the rule on owner references', () => {
  const owned = { metadata: { ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: '1' }] } };
  const deleting = [{ kind: 'Backup', id: 'delete', verbs: ['delete'], needs: 'path' }];

  it('refuses to add or drop an owner of what the agent may not delete', async () => {
    const { object } = update(db, owned);
    for (const write of [update(db, owned), { old: object, object: db }, update(secret('db-key'), owned)]) {
      expect(await hubWith().answer(write)).to.include('only of an object that it may delete');
    }
    expect(await hubWith().answer(update(object, { spec: { note: 'a' } }))).to.equal('admitted');
  });

  it('admits that where it may delete, unless an admission rule would refuse the deletion', async () => {
    expect(await hubWith({ grants: deleting }).answer(update(db, owned))).to.equal('admitted');
    const admission = [{ kind: 'Backup', id: 'temporary', operations: ['DELETE'], names: ['ops/temporary'] }];
    expect(await hubWith({ grants: deleting, admission }).answer(update(db, owned))).to.include('may delete');
  });

  it('refuses an owner that the agent could end after the object has moved away, also in a create', async () => {
    const grants = [...deleting, { kind: 'ConfigMap', id: 'own', verbs: ['delete'], names: ['ops/gone'] }];
    const hub = hubWith({ grants });
    expect(await hub.answer(update(db, owned))).to.include('after it has moved away');
    expect(await hub.answer({ object: update(db, owned).object })).to.include('after it has moved away');
    const ownerReferences = [{ apiVersion: db.apiVersion, kind: 'Backup', name: 'db', uid: '1' }];
    const creating = hubWith({
      grants: [...grants, { kind: 'Secret', id: 'new', verbs: ['create'], namespaces: ['ops'] }],
    });
    const { object } = update(secret('db-key'), { metadata: { ownerReferences } });
    expect(await creating.answer({ object })).to.equal('admitted');
  });

  it('admits it under a grant that says why', async () => {
    const grants = [
      { kind: 'Secret', id: 'own', verbs: ['patch'], names: ['ops/{agent}'], setsOwners: 'It is a test.' },
    ];
    expect(await hubWith({ grants }).answer(update(secret('east'), owned))).to.equal('admitted');
    expect(await hubWith({ grants }).answer(update(secret('db-key'), owned))).to.include('may delete');
  });
});

describe('the rule on the tokens of ServiceAccounts', () => {
  const grants = [{ kind: 'Secret', id: 'create', verbs: ['create'], namespaces: ['ops'] }];
  const tokenOf = (account) => ({
    ...secret('report', { type: 'kubernetes.io/service-account-token' }),
    metadata: { namespace: 'ops', name: 'report', annotations: { 'kubernetes.io/service-account.name': account } },
  });

  it('refuses a new token Secret, and one that is pointed at another account', async () => {
    const hub = hubWith({ grants });
    expect(await hub.answer({ object: secret('report', { type: 'Opaque' }) })).to.equal('admitted');
    expect(await hub.answer({ object: tokenOf('admin') })).to.include('type must not be');
    expect(await hub.answer({ old: tokenOf('own'), object: tokenOf('admin') })).to.include('another account');
    expect(await hub.answer(update(tokenOf('own'), { metadata: { finalizers: ['a/b'] } }))).to.equal('admitted');
  });
});
