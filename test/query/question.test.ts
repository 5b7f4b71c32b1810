import { expect } from 'chai';
import { profileNamed } from '../../src/products/index.js';
import { parseCaller, parseQuestion } from '../../src/query/question.js';

const profile = profileNamed('gardener-1.149');
const parse = (verb, target, rest = {}) => parseQuestion(profile, { verb, target, ...rest });

describe('a question in the words of kubectl', () => {
  it('takes a resource in every spelling, and keeps the case of the name', () => {
    const spellings = [
      'shoots',
      'Shoot',
      'SHOOTS.core',
      'shoot.core.gardener.cloud',
      'shoots.v1beta1.core.gardener.cloud',
    ];
    for (const type of spellings) {
      const { attributes, notes } = parse('GET', `${type}/Web.1`, { namespace: 'a' });
      expect(attributes, type).to.include({
        verb: 'get',
        group: 'core.gardener.cloud',
        resource: 'shoots',
        name: 'Web.1',
      });
      expect(notes).to.deep.equal([]);
    }
    expect(parse('get', 'backupentry').attributes).to.include({ resource: 'backupentries' });
    expect(parse('get', 'cm').attributes).to.include({ resource: 'configmaps' });
  });

  it('takes a name after a space, and a subresource after the name', () => {
    expect(parse('get', 'secret cloud').attributes).to.include({ resource: 'secrets', name: 'cloud' });
    expect(parse('patch', 'seeds/aws/status').attributes).to.include({ name: 'aws', subresource: 'status' });
    expect(parse('patch', 'seeds status')).to.deep.nested.include({ 'attributes.name': 'status', notes: [] });
  });

  it('prefers the core group, unless another is named', () => {
    expect(parse('create', 'events').attributes).to.include({ group: '' });
    expect(parse('create', 'events.events.k8s.io').attributes).to.include({ group: 'events.k8s.io' });
    expect(parse('get', 'secrets.example.org').attributes).to.include({ group: 'example.org' });
  });

  it('takes a path for a request that is about no resource', () => {
    expect(parse('get', '/healthz').attributes).to.deep.equal({ verb: 'get', path: '/healthz' });
  });

  it('says where the words may mislead', () => {
    expect(parse('get', 'seeds/aws', { namespace: 'garden' }).notes[0]).to.contain('not namespaced');
    expect(parse('get', 'seeds/aws', { selector: 'a=b' }).notes[0]).to.contain('sends no selectors');
  });

  it('refuses what cannot be asked', () => {
    expect(() => parse('list', 'shoots', { selector: 'a in (b' })).to.throw('not a valid label selector');
    expect(() => parse('list', 'shoots', { fieldSelector: 'a' })).to.throw('not a valid field selector');
    expect(() => parse('*', 'shoots')).to.throw('one verb');
    expect(() => parse('get', '')).to.throw('resource is missing');
  });

  it('needs an agent or a user, but not both', () => {
    for (const wording of [{}, { agent: 'aws', as: 'x' }, { asGroup: ['g'] }, { agent: 'aws', asGroup: ['g'] }]) {
      expect(() => parseCaller(profile, wording)).to.throw('say who asks');
    }
  });
});
