import { expect } from 'chai';
import fc from 'fast-check';
import { Alarms } from '../../../src/core/populator/alarms.js';
import { profileNamed } from '../../../src/products/index.js';
import { cluster } from '../../support/karmada.js';
import { storeFor } from '../../support/offline.js';

const secret = (name, namespace = 'karmada-cluster') => ({ namespace, name });
const own = (name, namespace?) => ({
  secretRef: secret(name, namespace),
  impersonatorSecretRef: secret(`${name}-impersonator`, namespace),
});
const writer = (manager, fieldsV1, subresource?) => ({ manager, operation: 'Update', subresource, fieldsV1 });
const SPEC = { 'f:spec': { 'f:syncMode': {} } };
const STATUS = { 'f:status': { 'f:conditions': {} } };

const pulled = (name, spec = {}, ...writers) =>
  cluster(
    name,
    { ...own(name), ...spec },
    { managedFields: [writer('karmada-agent', SPEC), writer('karmada-agent', STATUS, 'status'), ...writers] },
  );
const pushed = (name, spec = {}, ...writers) =>
  cluster(
    name,
    { syncMode: 'Push', ...own(name), ...spec },
    { managedFields: [writer('karmadactl', SPEC), writer('karmada-controller-manager', STATUS, 'status'), ...writers] },
  );

const profileWith = (options = {}) => profileNamed('karmada', new Map(Object.entries(options)));
const PROFILE = profileWith();

function watch(profile = PROFILE) {
  const kind = profile.watched.find(({ resource }) => resource.kind === 'Cluster');
  const heard = [];
  const alarms = new Alarms(({ alarm }, change) => heard.push(`${alarm.id} ${change}`));
  const store = storeFor(kind, undefined, [alarms.handlerFor(kind)]);
  const after = (...objects) => {
    for (const object of objects) store.update(object);
    return alarms
      .raised()
      .map(({ alarm, object }) => `${alarm.id} ${object.replace('Cluster:', '')}`)
      .sort();
  };
  return { after, store, alarms, heard };
}

describe("the karmada profile's alarms", () => {
  it('are silent on honest clusters of both modes, wherever a pushed one has its Secret', () => {
    const honest = [
      pulled('east'),
      cluster('bare'),
      pushed('joined'),
      pushed('elsewhere', own('elsewhere', 'members')),
      pushed('by-hand', { secretRef: secret('token-17', 'capi') }, writer('kubectl-edit', SPEC)),
    ];
    expect(watch().after(...honest)).to.deep.equal([]);
  });

  const fleet = [pulled('west'), pushed('by-hand', { secretRef: secret('token-17', 'capi') })];
  const cases = {
    "another's Secret in push mode": [
      pulled('east', { syncMode: 'Push', secretRef: secret('west') }, writer('x', SPEC, 'status')),
      ['foreign-credentials east', 'push-mode east', 'self-edited east'],
    ],
    "another's impersonator, which a proxied request sends": [
      pulled('east', { impersonatorSecretRef: secret('west-impersonator') }),
      ['foreign-credentials east', 'stray-credentials east'],
    ],
    "a Secret that is no cluster's": [
      pulled('east', { impersonatorSecretRef: secret('east-impersonator', 'kube-system') }),
      ['stray-credentials east'],
    ],
    'a new Cluster that passes for a joined one': [
      pushed('east', { secretRef: secret('west') }),
      ['foreign-credentials east'],
    ],
    "a new Cluster named after another's impersonator": [
      pushed('west-impersonator'),
      ['foreign-credentials west-impersonator'],
    ],
    'a Secret of an unusual name, of which either may be the owner': [
      pushed('east', { secretRef: secret('token-17', 'capi') }),
      ['foreign-credentials by-hand', 'foreign-credentials east'],
    ],
    'push mode with its own Secret': [pulled('east', { syncMode: 'Push' }), ['push-mode east']],
    'push mode buried under other writers': [pushed('east', {}, writer('ancient-changes', SPEC)), ['push-mode east']],
    'a label of its own': [
      pulled('east', {}, writer('x', { 'f:metadata': { 'f:labels': { '.': {}, 'f:tier': {} } } }, 'status')),
      ['self-edited east'],
    ],
    'a label that an admin took over': [
      pulled('east', {}, writer('x', { 'f:metadata': { 'f:labels': { '.': {} } } }, 'status')),
      [],
    ],
    'a value too long to check': [
      pulled('east', { secretRef: secret('x'.repeat(20_000)) }),
      ['foreign-credentials east', 'stray-credentials east'],
    ],
  };
  for (const [name, [object, expected]] of Object.entries(cases)) {
    it(`on ${name}, from the objects alone and in any order: ${expected.join(', ') || 'none'}`, () => {
      expect(watch().after(...fleet, object)).to.deep.equal(expected);
      expect(watch().after(object, ...fleet)).to.deep.equal(expected);
    });
  }

  it('name the Secret and its owner', () => {
    const { after, alarms } = watch();
    after(pulled('west'), pushed('east', { secretRef: secret('west') }));
    expect(alarms.raised()[0].message).to.equal(
      `Cluster:east points at another cluster's credentials: "karmada-cluster/west", of Cluster:west`,
    );
  });

  it('see a turn to push mode that left no trace, once, and take a new object of the name for a new join', () => {
    const { after, heard } = watch();
    const east = (uid, spec) => cluster('east', spec, { uid });
    after(east('1', {}), east('1', { syncMode: 'Push' }));
    expect(after(east('1', { syncMode: 'Push', ...own('east') }))).to.deep.equal(['push-mode east']);
    expect(after(east('2', { syncMode: 'Push' }))).to.deep.equal([]);
    expect(heard).to.deep.equal(['push-mode raised', 'push-mode ended']);
  });

  it('trust the listed push clusters and no others', () => {
    const shared = { secretRef: secret('shared') };
    const clusters = [pushed('a', shared), pulled('b', { syncMode: 'Push', ...shared }), pushed('none')];
    expect(watch(profileWith({ 'push-clusters': 'a b' })).after(...clusters)).to.deep.equal(['push-mode none']);
    expect(watch(profileWith({ 'push-clusters': 'none' })).after(pushed('none'))).to.deep.equal(['push-mode none']);
  });

  it('mention a Cluster that the hub created without the id that its agent will look for', () => {
    const { after } = watch();
    expect(after(cluster('east', { id: undefined }), cluster('west'), pushed('north'))).to.deep.equal(['no-id east']);
  });

  it('follow any history of references to what a fresh start finds', () => {
    const name = fc.constantFrom('a', 'b', 'c');
    const step = fc.tuple(name, fc.option(fc.constantFrom('a', 'b', 'c', 'shared')));
    const property = fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const { after, store } = watch();
      const present = new Map();
      for (const [name, reference] of steps) {
        const object = pushed(name, { secretRef: secret(reference) });
        if (reference) after(present.set(name, object).get(name));
        else if (present.delete(name)) store.delete(object);
      }
      expect(after()).to.deep.equal(watch().after(...present.values()));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
