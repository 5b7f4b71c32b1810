import { generateKeyPairSync } from 'node:crypto';
import { expect } from 'chai';
import fc from 'fast-check';
import { judge } from '../../../src/certificates/approver/judge.js';
import { approvalPolicy } from '../../support/certificate-ends.js';
import {
  alternativeNames,
  attribute,
  base64,
  CN,
  der,
  dnsName,
  extension,
  karmadaSubject,
  O,
  oid,
  pem,
  requestDer,
  seedSubject,
  sequence,
  signingRequest,
} from '../../support/certificate-requests.js';
import { gardenlet, managedSeed, seed } from '../../support/gardener.js';
import { runs } from '../../support/runs.js';

const TOKEN = { user: 'system:bootstrap:abcdef', groups: ['system:bootstrappers'] };

/** Gives `verdict rule`. The hub holds `objects`, and allows the requester the subresources in `may`. */
async function ruling(profile, parts, { by = TOKEN, may = ['*'], objects = [], options = {}, spec = {} } = {}) {
  const ofKind = ({ kind }) => objects.filter((object) => object.kind === kind);
  const hub = {
    isAllowed: async (_, { subresource }) => may.includes('*') || may.includes(subresource),
    list: async (resource) => ofKind(resource),
    listOne: (...args) => hub.get(...args),
    get: async (resource, { namespace, name }) =>
      ofKind(resource).find(({ metadata }) => metadata.name === name && metadata.namespace === namespace),
  };
  const object = signingRequest('r', parts, { username: by.user, groups: by.groups, ...spec });
  const { verdict, rule } = await judge(object, approvalPolicy(profile, options), hub);
  return `${verdict} ${rule}`;
}

function rows(ask, table) {
  for (const [name, expected, ...args] of table) {
    it(`${name}: ${expected}`, async () => expect(await ask(...args)).to.equal(expected));
  }
}

describe('judging the shape of a request', () => {
  const subject = karmadaSubject('a');
  const ask = (parts, spec) => ruling('karmada', { subject, ...parts }, { spec });
  const APPROVED = 'approve agent/bootstrap';
  const keysOf = (type, options = {}) => ({ keys: generateKeyPairSync(type, options) });
  const forged = {
    ...keysOf('ec', { namedCurve: 'P-256' }).keys,
    publicKey: keysOf('ec', { namedCurve: 'P-256' }).keys.publicKey,
  };
  const nameKinds = {
    other: 0xa0,
    email: 0x81,
    dns: 0x82,
    x400: 0xa3,
    directory: 0xa4,
    edi: 0xa5,
    uri: 0x86,
    ip: 0x87,
    id: 0x88,
  };

  rows(ask, [
    ['the usual', APPROVED],
    ['no key encipherment', APPROVED, {}, { usages: ['client auth', 'digital signature'] }],
    ['an RSA key', APPROVED, keysOf('rsa', { modulusLength: 2048 })],
    ['a P-384 key', APPROVED, keysOf('ec', { namedCurve: 'P-384' })],
    ['an Ed25519 key', APPROVED, keysOf('ed25519')],
    ['saying that it is no CA', APPROVED, { extensions: [extension('551d13', sequence())] }],
    ['a weak key', 'never agent/key', keysOf('rsa', { modulusLength: 1024 })],
    ["somebody else's key", 'never agent/key', { keys: forged }],
    ['another signer', 'never agent/signer', {}, { signerName: 'example.org/signer' }],
    ['server auth too', 'never agent/usages', {}, { usages: ['client auth', 'digital signature', 'server auth'] }],
    ['a second common name', 'never request/common-name', { subject: [...subject, CN('admin')] }],
    ['one hidden beside the first', 'never request/common-name', { subject: [subject[0], [subject[1], CN('admin')]] }],
    ['one that is no string', 'never request/common-name', { subject: [...subject, CN(der(0x04, 'admin'))] }],
    ['no common name', 'never request/common-name', { subject: [subject[0]] }],
    ['a stranger', 'never request/not-an-agent', { subject: [subject[0], CN('admin')] }],
    ['a second group', 'never agent/organizations', { subject: [[O('system:masters'), subject[0]], subject[1]] }],
    ['a group in UTF-16', 'never agent/organizations', { subject: [O(der(0x1e, '\0x')), ...subject] }],
    ['the group twice', 'never agent/organizations', { subject: [subject[0], ...subject] }],
    [
      "Kubernetes' UID attribute",
      'never agent/subject',
      { subject: [...subject, attribute('2b0601040183c25302', '1')] },
    ],
    [
      'asking to be a CA',
      'never agent/extensions',
      { extensions: [extension('551d13', sequence(der(1, Buffer.of(255))))] },
    ],
    ['an unknown attribute', 'never agent/extensions', { attributes: [sequence(oid('2a03'), der(0x31))] }],
    ...Object.entries(nameKinds).map(([kind, tag]) => [
      `an alternative name of kind ${kind}`,
      'never agent/alternative-names',
      { extensions: [alternativeNames(der(tag, 'abcd'))] },
    ]),
  ]);

  it('names every violation at once', async () => {
    const object = signingRequest('r', { subject: [subject[1]] }, { signerName: 'example.org/x', usages: [] });
    const { reason } = await judge(object, approvalPolicy('karmada'), undefined);
    expect(reason).to.match(/^the signer is "example.org\/x", .*; the organizations are \[\], .*; the usages are \[\]/);
  });

  it('neither approves nor chokes on damaged PEM and DER', async () => {
    const bytes = requestDer({ subject, extensions: [extension('551d13', sequence())] });
    const signed = { min: 0, max: bytes.indexOf(oid('2a8648ce3d040302')) - 3 };
    const flipped = fc
      .tuple(fc.integer(signed), fc.integer({ min: 1, max: 255 }))
      .map(([at, mask]) => pem(Buffer.from(bytes.map((byte, index) => (index === at ? byte ^ mask : byte)))));
    const cut = fc.nat(pem(bytes).length - 2).map((length) => pem(bytes).slice(0, length));
    const noise = fc.uint8Array().map((random) => pem(sequence(Buffer.from(random))));
    const property = fc.asyncProperty(fc.oneof(flipped, cut, noise, fc.string()), async (text) => {
      expect(await ask({}, { request: base64(text) })).to.match(/^never /);
    });
    await fc.assert(property, { seed: 1, numRuns: runs(600) });
  });
});

describe('judging for karmada', () => {
  const agent = (name) => ({ user: `system:karmada:agent:${name}`, groups: ['system:karmada:agents'] });
  const objects = [{ kind: 'Cluster', metadata: { name: 'a' } }];
  const generator = { options: { 'rbac-generator': 'approve' }, spec: { expirationSeconds: 3600 } };
  rows(
    (cluster, hub) => ruling('karmada', { subject: karmadaSubject(cluster) }, { objects, ...hub }),
    [
      ['a new cluster', 'approve agent/bootstrap', 'b', { may: ['clusteragent'] }],
      ['a token without the permission', 'not-yet agent/bootstrap', 'b', { may: ['selfclusteragent'] }],
      ['a token, for a cluster that exists', 'not-yet agent/bootstrap', 'a'],
      ['the same with rejoin', 'approve agent/bootstrap', 'a', { options: { rejoin: 'allow' } }],
      ['a renewal', 'approve agent/self', 'a', { by: agent('a') }],
      ['a renewal by the second rule', 'approve agent/bootstrap', 'a', { by: agent('a'), may: ['clusteragent'] }],
      ['a removed cluster', 'not-yet agent/self', 'b', { by: agent('b'), may: ['selfclusteragent'] }],
      ["another's name, whatever RBAC says", 'never agent/requester', 'b', { by: agent('a') }],
      ...['', 'a:b', 'A', 'x'.repeat(49), 'a-impersonator'].map((name) => [`"${name}"`, 'never agent/name', name]),
      ['the generator', 'never rbac-generator/name', 'rbac-generator'],
      ['the generator on opt-in', 'approve rbac-generator/bootstrap', 'rbac-generator', generator],
      ...[3601, undefined].map((expirationSeconds) => [
        `the generator for ${expirationSeconds ?? "the signer's"} seconds`,
        'never rbac-generator/lifetime',
        'rbac-generator',
        { ...generator, spec: { expirationSeconds } },
      ]),
      ['an agent for a year', 'approve agent/bootstrap', 'b', { spec: { expirationSeconds: 365 * 86_400 } }],
      [
        'its renewal',
        'never rbac-generator/requester',
        'rbac-generator',
        { ...generator, by: agent('rbac-generator') },
      ],
    ],
  );
});

describe('judging for ocm', () => {
  const P = 'system:open-cluster-management:';
  const [CLUSTER, ADDON] = ['cluster-name', 'addon-name'].map((name) => `open-cluster-management.io/${name}`);
  const agent = (cluster, id = 'x') => ({
    user: `${P}${cluster}:${id}`,
    groups: [P + cluster, 'system:authenticated'],
  });
  const cluster = (rest) => ({ kind: 'ManagedCluster', metadata: { name: 'c1' }, ...rest });
  const joined = cluster({ status: { conditions: [{ type: 'ManagedClusterJoined', status: 'True' }] } });
  const acceptedFor = (minutes) =>
    cluster({
      metadata: { name: 'c1', creationTimestamp: new Date(Date.now() - minutes * 60_000).toISOString() },
      spec: { hubAcceptsClient: true },
    });
  const earlier = (type, minutesAgo = 0) => ({
    kind: 'CertificateSigningRequest',
    metadata: { name: 'earlier' },
    status: {
      conditions: [{ type, status: 'True', lastUpdateTime: new Date(Date.now() - minutesAgo * 60_000).toISOString() }],
    },
  });
  const listed = { 'bootstrap-users': `somebody ${TOKEN.user}` };

  const askAgent = ({ groups = ['c1', 'managed-clusters'], labels = { [CLUSTER]: 'c1' }, extensions, ...hub } = {}) => {
    const subject = [groups.map((group) => O(P + group)), CN(`${P}c1:x`)];
    return ruling('ocm', { subject, extensions }, { options: listed, spec: { labels }, ...hub });
  };
  rows(askAgent, [
    ['a listed user', 'approve agent/bootstrap', { may: [], objects: [cluster()] }],
    ['a cluster that was just accepted', 'approve agent/bootstrap', { objects: [acceptedFor(1), earlier('Denied')] }],
    ['one that was given a certificate', 'not-yet agent/bootstrap', { objects: [acceptedFor(1), earlier('Approved')] }],
    ['one that was imported again', 'approve agent/bootstrap', { objects: [acceptedFor(1), earlier('Approved', 2)] }],
    ['one that is too old to tell', 'not-yet agent/bootstrap', { objects: [acceptedFor(51)] }],
    ...['True', 'False'].map((status) => [
      `one whose agent has reported ${status}`,
      'not-yet agent/bootstrap',
      { objects: [cluster({ status: { conditions: [{ type: 'ClusterCertificateRotated', status }] } })] },
    ]),
    ['a listed group', 'approve agent/bootstrap', { options: { 'bootstrap-groups': 'system:bootstrappers' } }],
    ['nobody listed', 'never agent/requester', { options: {} }],
    ['a cluster that has joined', 'not-yet agent/bootstrap', { objects: [joined] }],
    ['the same with rejoin', 'approve agent/bootstrap', { objects: [joined], options: { ...listed, rejoin: 'allow' } }],
    ['a renewal', 'approve agent/renewal', { by: agent('c1'), may: ['clientcertificates'], groups: ['c1'] }],
    [
      'a refused renewal, though listed',
      'not-yet agent/renewal',
      { by: agent('c1'), may: [], options: { 'bootstrap-users': `${P}c1:x` } },
    ],
    [
      "another's name",
      'never agent/requester',
      { by: agent('c2'), options: { 'bootstrap-groups': 'system:authenticated' } },
    ],
    ["another's group", 'never agent/organizations', { groups: ['c1', 'c2'] }],
    ["another's label", 'never agent/labels', { labels: { [CLUSTER]: 'c2' } }],
    ['an add-on label', 'never agent/labels', { labels: { [CLUSTER]: 'c1', [ADDON]: '' } }],
    ['a host name', 'never agent/alternative-names', { extensions: [alternativeNames(dnsName('hub'))] }],
  ]);

  const accepted = cluster({ spec: { hubAcceptsClient: true } });
  const addOn = { kind: 'ManagedClusterAddOn', metadata: { namespace: 'c1', name: 'search' } };
  const askAddOn = ({ groups = [], host = 'search.addon.open-cluster-management.io', ...hub } = {}) => {
    const own = `${P}cluster:c1:addon:search`;
    const parts = {
      subject: [[own, ...groups].map((group) => O(group)), CN(`${own}:agent:s`)],
      extensions: [alternativeNames(dnsName(host))],
    };
    const spec = { labels: { [CLUSTER]: 'c1', [ADDON]: 'search' } };
    return ruling('ocm', parts, {
      by: agent('c1'),
      objects: [accepted, addOn],
      options: { addons: 'search' },
      spec,
      ...hub,
    });
  };
  rows(askAddOn, [
    ['an add-on', 'approve addon/installed'],
    [
      'with its known groups',
      'approve addon/installed',
      { groups: [`${P}addon:search`, 'system:authenticated'], options: { addons: '*' } },
    ],
    ['with any other', 'never addon/organizations', { groups: [`${P}addon:search`, 'system:masters'] }],
    ['with another host name', 'never addon/alternative-names', { host: 'hub' }],
    ['not opted in', 'never addon/name', { options: {} }],
    ['asked for by c10', 'never addon/requester', { by: agent('c10') }],
    ['not installed', 'not-yet addon/installed', { objects: [accepted] }],
    ['on a cluster that is not accepted', 'not-yet addon/installed', { objects: [cluster(), addOn] }],
  ]);
});

for (const [profile, tokenId] of [
  ['gardener-1.71', '29cf30'],
  ['gardener-1.149', '8e977b'],
]) {
  describe(`judging for ${profile}`, () => {
    const expiring = (name, year) =>
      seed(name, { status: { clientCertificateExpirationTimestamp: `${year}-01-01T00:00:00Z` } });
    const objects = [
      expiring('valid', 2999),
      expiring('expired', 2001),
      seed('announced'),
      seed('fixed', { status: { conditions: [{ type: 'GardenletReady' }] } }),
      expiring('ms1', 2999),
    ];
    const annotations = { 'gardener.cloud/operation': 'renew-kubeconfig' };
    const quiet = managedSeed('ms1', 'shoot');
    const renewing = { ...quiet, metadata: { ...quiet.metadata, annotations } };
    const deployed = { objects: [...objects, renewing] };
    const settled = { objects: [...objects, quiet] };
    const byToken = { by: { user: `system:bootstrap:${tokenId}`, groups: [] } };
    const account = (namespace, name) => ({
      by: { user: `system:serviceaccount:${namespace}:${name}`, groups: [`system:serviceaccounts:${namespace}`] },
    });
    const byAccount = account('garden', 'gardenlet-bootstrap-ms1');
    const trusting = { options: { 'renew-kubeconfig': 'credentials' } };
    const [APPROVED, HELD] = ['approve gardenlet/bootstrap', 'not-yet gardenlet/bootstrap'];
    const selfDeployed = { ...byToken, objects: [...objects, { ...renewing, kind: 'Gardenlet' }] };
    rows(
      (name, hub) => ruling(profile, { subject: seedSubject(name) }, { objects, ...hub }),
      [
        ['a new seed', APPROVED, 'new', { may: ['seedclient'] }],
        ['without the permission', HELD, 'new', { may: [] }],
        ['a Seed that no gardenlet has reported on', APPROVED, 'announced'],
        ['an expired seed', APPROVED, 'expired'],
        ['a valid seed', HELD, 'valid'],
        ['a seed with a fixed kubeconfig', HELD, 'fixed'],
        ['a valid seed with rejoin', APPROVED, 'valid', { options: { rejoin: 'allow' } }],
        ['a renewal', 'approve gardenlet/renewal', 'valid', { by: gardenlet('valid') }],
        ["another's name", 'never gardenlet/requester', 'new', { by: gardenlet('valid') }],
        ['an extension', 'never gardenlet/requester', 'new', account('seed-valid', 'extension-dns')],
        ["a ManagedSeed's token", APPROVED, 'ms1', { ...deployed, ...byToken }],
        [
          'that token for another, even with rejoin',
          HELD,
          'new',
          { ...deployed, ...byToken, options: { rejoin: 'allow' } },
        ],
        ['that token once its ManagedSeed is gone', APPROVED, 'new', byToken],
        ['that token while no renewal is asked for', HELD, 'ms1', { ...settled, ...byToken }],
        ['the same with rejoin', APPROVED, 'ms1', { ...settled, ...byToken, options: { rejoin: 'allow' } }],
        ['the same, trusting credentials', APPROVED, 'ms1', { ...settled, ...byToken, ...trusting }],
        ['its account, trusting credentials', APPROVED, 'ms1', { ...settled, ...byAccount, ...trusting }],
        ['another token, trusting credentials', HELD, 'ms1', { ...settled, ...trusting }],
        ['that token for another, trusting credentials', HELD, 'valid', { ...settled, ...byToken, ...trusting }],
        ['that token for a seed that nothing deploys, trusting credentials', HELD, 'ms1', { ...byToken, ...trusting }],
        ['that token after expiry', APPROVED, 'ms1', { objects: [expiring('ms1', 2001), quiet], ...byToken }],
        ['that token for a first certificate', APPROVED, 'ms1', { objects: [quiet], ...byToken }],
        ['another token during a renewal', HELD, 'ms1', deployed],
        ['an account while no renewal is asked for', HELD, 'ms1', { ...settled, ...byAccount }],
        ["a ManagedSeed's account", APPROVED, 'ms1', { ...deployed, ...byAccount }],
        ['that account for another', HELD, 'new', { ...deployed, ...byAccount }],
        [
          'an account that only has such a name',
          HELD,
          'ms1',
          { ...deployed, ...account('dev', 'gardenlet-bootstrap-ms1') },
        ],
        ['no name', 'never gardenlet/name', ''],
        ['two usages', 'never gardenlet/usages', 'new', { spec: { usages: ['digital signature', 'client auth'] } }],
        ...(profile === 'gardener-1.71'
          ? []
          : [
              ["a Gardenlet's token", APPROVED, 'ms1', selfDeployed],
              ['that token for another', HELD, 'new', selfDeployed],
              [
                'that token while no renewal is asked for',
                HELD,
                'ms1',
                { ...byToken, objects: [...objects, { ...quiet, kind: 'Gardenlet' }] },
              ],
            ]),
      ],
    );
  });
}
