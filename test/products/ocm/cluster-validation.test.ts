import { expect } from 'chai';
import { clusterValidation } from '../../../src/products/ocm/cluster-validation.js';
import { isHttpsUrl, quoteUrl } from '../../../src/products/ocm/https-url.js';
import { MANAGED_CLUSTERS, MANIFEST_WORKS } from '../../../src/products/ocm/resources.js';
import { acceptedCluster, managedCluster, manifestWork, SET_LABEL, withUrls } from '../../support/ocm.js';
import { Offline } from '../../support/offline.js';
import { admit } from '../../support/scripted-agent.js';

describe('an HTTPS URL', () => {
  const valid = [
    'https://h',
    'https://h:6443/p?q#f',
    'HTTPS://h',
    'https://u:p@h',
    'https://[::1]:6443',
    'https://h/a b',
    'https://h:65535',
    'https://h/%2f?%',
    'https://[fe80::1%25en0]',
    'https://bücher.example',
  ];
  const hostless = [
    'https:',
    'https://',
    'https:foo',
    'https:/h',
    'https:///p',
    'https://:443',
    'https://u@',
    'https://?q',
  ];
  const malformed = [
    '',
    'http://h',
    'h',
    'h:6443',
    '//h',
    'https://h:x',
    'https://h:0',
    'https://h:65536',
    'https://a b',
    'https://[::1',
    'https://[h]',
    ' https://h',
    'https://h\n',
    'https://h/\t',
    'https://h/%zz',
    'https://h?q#%',
    'https://h\\p',
    'httpſ://h',
  ];

  it('is valid where Go reads it and finds a host', () =>
    expect(valid.filter((url) => !isHttpsUrl(url))).to.deep.equal([]));

  it('is invalid otherwise', () => expect([...hostless, ...malformed].filter(isHttpsUrl)).to.deep.equal([]));

  it('is judged and quoted briefly at any length', () => {
    for (const filler of ['a', '@', ':', '%', '?%', '[']) {
      const url = `https://${filler.repeat(1_000_000)} \n`;
      expect(isHttpsUrl(url)).to.equal(false);
      expect(quoteUrl(url).length).to.be.below(220);
    }
  });

  it('is quoted without its password', () => {
    expect(quoteUrl('http://user:p/s@s@h/p')).to.equal('"http://***@h/p"');
    expect(quoteUrl('user:secret@h')).to.equal('"***@h"');
  });
});

// What a real API server cannot be made to send, or does not show.
describe('ManagedCluster validation', () => {
  const caller = { user: 'alice', uid: '7', groups: ['team'], extra: { scopes: ['all'] } };
  const judge = (request, apiReader = {}, resource = MANAGED_CLUSTERS) =>
    admit(new Offline('ocm'), caller, resource, request, { apiReader, webhook: clusterValidation });
  const codeOf = async (request, resource?) => (await judge(request, {}, resource)).refusal?.code;

  it('reads the namespace, then reviews acceptance, the old set and the new, as the caller', async () => {
    const calls = [];
    const apiReader = {
      get: async ({ plural }, { name }) => void calls.push(`${plural}/${name}`),
      isAllowed: async (...review) => calls.push(review) > 0,
    };
    const oldObject = managedCluster('east', {}, { labels: { [SET_LABEL]: 'blue' } });
    const object = acceptedCluster('east', { labels: { [SET_LABEL]: 'green' } });
    expect((await judge({ object, oldObject }, apiReader)).verdict).to.equal('allow');
    const join = { verb: 'create', group: MANAGED_CLUSTERS.group, resource: 'managedclustersets', subresource: 'join' };
    expect(calls).to.deep.equal([
      'namespaces/east',
      [
        caller,
        {
          verb: 'update',
          group: 'register.open-cluster-management.io',
          resource: 'managedclusters',
          subresource: 'accept',
          name: 'east',
        },
      ],
      [caller, { ...join, name: 'blue' }],
      [caller, { ...join, name: 'green' }],
    ]);
  });

  it('names the set in the details of a refusal to join', async () => {
    const object = managedCluster('east', {}, { labels: { [SET_LABEL]: 'blue' } });
    const { refusal } = await judge({ object }, { isAllowed: async () => false });
    expect(refusal).to.deep.include({
      code: 403,
      reason: 'Forbidden',
      details: { group: MANAGED_CLUSTERS.group, kind: 'managedclustersets/join', name: 'blue' },
    });
  });

  it('puts each fault on a line of its own, sorted', async () => {
    const { refusal } = await judge({ object: managedCluster('A', withUrls('z', 'https://h', '')) });
    expect(refusal).to.deep.include({ code: 400, reason: 'BadRequest' });
    expect(refusal.message.split('\n').map((line) => line.split(' is ')[0])).to.deep.equal([
      'metadata.name "A"',
      'url ""',
      'url "z"',
    ]);
  });

  it('answers 400 to what is no ManagedCluster, and to an unknown operation', async () => {
    const object = managedCluster('east');
    const requests = [
      {},
      { object, operation: 'UPDATE' },
      { object, operation: 'PATCH' },
      { object: manifestWork('east', 'web') },
      { object: managedCluster('east', { managedClusterClientConfigs: {} }) },
      { object: managedCluster('east', { managedClusterClientConfigs: [null] }) },
      { object, oldObject: managedCluster('east', {}, { labels: { [SET_LABEL]: 7 } }) },
    ];
    for (const request of requests) expect(await codeOf(request), JSON.stringify(request)).to.equal(400);
    expect(await codeOf({ object: manifestWork('east', 'web') }, MANIFEST_WORKS)).to.equal(400);
  });

  it('admits DELETE, CONNECT and a write to the status without a check', async () => {
    const bad = acceptedCluster('a.b');
    for (const request of [{ operation: 'DELETE' }, { operation: 'CONNECT' }, { object: bad, subresource: 'status' }]) {
      expect((await judge({ oldObject: bad, ...request })).verdict).to.equal('allow');
    }
  });
});
