import { expect } from 'chai';
import { Alarms } from '../../src/core/populator/alarms.js';
import { servePermissions } from '../../src/install/permissions.js';
import { storeFor } from '../support/offline.js';
import { acme, backup } from '../support/profile-files.js';

const profileWith = (alarm) =>
  acme({ alarms: [{ on: 'Backup', id: 'odd', text: 'is odd', cure: 'mend it', ...alarm }] });

function messages(alarm, ...objects) {
  const [kind] = profileWith(alarm).watched;
  const alarms = new Alarms();
  const store = storeFor(kind, undefined, [alarms.handlerFor(kind)]);
  for (const object of objects) store.update(object);
  return alarms.raised().map(({ message }) => message);
}

describe('the alarms of a profile file', () => {
  it('have a kind watched that declares no edge', () => {
    const alarm = { when: 'object.spec.isPublic' };
    expect(servePermissions(profileWith(alarm)).flatMap(({ resources }) => resources)).to.include('backups');
    const objects = [backup({ isPublic: true }), backup({ isPublic: false }, { name: 'other' })];
    expect(messages(alarm, ...objects)).to.deep.equal(['Backup:ops/db is odd']);
  });

  it('are raised by an object that they cannot be checked on', () => {
    const [lacking] = messages({ when: 'object.spec.isPublic' }, backup({}));
    expect(lacking).to.match(/^Backup:ops\/db cannot be checked: no such key/);
    const [mistyped] = messages({ when: 'true', shares: 'object.spec.keys' }, backup({ keys: [1] }));
    expect(mistyped).to.include('cannot be checked: it gives no list of texts');
  });

  it('are refused with their location where they could never work', () => {
    expect(() => profileWith({ when: "hub.get('Site', 'a').hasValue()" })).to.throw(/when: hub is not known here/);
    expect(() => profileWith({ when: 'true', shares: "'one'" })).to.throw(/shares: gives string/);
    expect(() => profileWith({ when: 'true', on: 'Bakup' })).to.throw(/on: there is no kind Bakup/);
  });
});
