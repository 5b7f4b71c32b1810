import { expect } from 'chai';
import { distinguishedName, generateKeys, P256 } from '../../../src/certificates/authority.js';
import { x509 } from '../../../src/certificates/x509.js';
import { tokenSecretName } from '../../../src/products/gardener/v1.71.js';
import { gardenlet, managedSeed, onSecret, secretBinding, seed, shoot } from '../../support/gardener.js';
import { Offline } from '../../support/offline.js';

// What the recorded answers do not reach.
describe('gardener-1.71', () => {
  let offline;
  beforeEach(() => (offline = new Offline('gardener-1.71', 'off')));

  it('has rules for 23 resources and watches 11 kinds', () => {
    expect(offline.profile.rules).to.have.length(23);
    expect(offline.profile.watched).to.have.length(11);
  });

  it('derives token names as this version of Gardener does', () => {
    const names = [tokenSecretName('', 'baz'), tokenSecretName('bar', 'baz'), tokenSecretName('garden', 'ms1')];
    expect(names).to.deep.equal(['baa5a0', '594384', '29cf30'].map((id) => `bootstrap-token-${id}`));
  });

  it('gives no reason to strangers, for non-resource requests, or for unknown resources', () => {
    const stranger = { user: 'Gardener.cloud:system:seed:aws', groups: ['gardener.cloud:system:seeds'] };
    const decisions = [
      offline.decide(stranger, onSecret('create', '')),
      offline.authorizer.authorize({ ...gardenlet('aws'), attributes: { verb: 'get', path: '/healthz' } }),
      offline.decide('aws', { verb: 'create', group: 'example.org', resource: 'secrets' }),
      offline.decide('aws', { verb: '*', group: '*', resource: '*' }),
      offline.decide('aws', { verb: 'get', resource: '__proto__' }),
    ];
    for (const decision of decisions) expect(decision).to.include({ verdict: 'no-opinion', reason: '' });
  });

  it('checks the verb of an Event first, and the subresource of anything else', () => {
    const wrong = { verb: 'deletecollection', subresource: 'scale', name: 'x' };
    expect(offline.decide('aws', { ...wrong, resource: 'events' }).reason).to.match(/verbs .*\[create patch\]$/);
    expect(offline.decide('aws', { ...wrong, resource: 'secrets' }).reason).to.match(/subresources .*\[\]$/);
  });

  it('applies the special cases whatever the subresource, and without a current graph', () => {
    offline.isCurrent = false;
    const binding = { verb: 'delete', group: 'rbac.authorization.k8s.io', resource: 'clusterrolebindings' };
    const prefix = 'gardener.cloud:system:seed-bootstrapper:';
    const own = [
      { ...binding, name: `${prefix}garden:gardenlet-bootstrap-ms1` },
      { ...binding, name: `${prefix}garden:ms1:ignored` },
      onSecret('watch', '', 'seed-ms1'),
      onSecret('delete', 'bootstrap-token-29cf30', 'kube-system'),
      { verb: 'delete', resource: 'serviceaccounts', namespace: 'garden', name: 'gardenlet-bootstrap-ms1' },
    ];
    for (const asked of own) {
      expect(offline.allows('ms1', { ...asked, subresource: 'any' }), asked.name).to.equal(true);
      expect(offline.allows('ms', asked), asked.name).to.equal(false);
    }
    expect(offline.allows('ms1', { ...binding, name: `${prefix}ms1` })).to.equal(false);
    const lease = {
      group: 'coordination.k8s.io',
      resource: 'leases',
      namespace: 'any',
      name: 'gardenlet-leader-election',
    };
    expect(offline.decide('ms1', { ...lease, verb: 'update' }).verdict).to.equal('allow');
    expect(offline.decide('ms1', { ...lease, verb: 'patch' }).verdict).to.equal('unavailable');
  });

  it('does not confuse names that hold a slash or a colon', () => {
    offline.apply(shoot('web', 'aws', { dns: { providers: [{ secretName: 'a/b' }, { secretName: '__proto__' }] } }));
    expect(offline.allows('aws', onSecret('get', 'a/b'))).to.equal(true);
    expect(offline.allows('aws', onSecret('get', '__proto__'))).to.equal(true);
    for (const [namespace, name] of [
      ['garden-dev/a', 'b'],
      ['', 'garden-dev/a/b'],
      ['garden-dev', 'a%2Fb'],
      ['garden-dev', 'constructor'],
    ]) {
      expect(offline.allows('aws', onSecret('get', name, namespace)), `${namespace} ${name}`).to.equal(false);
    }
  });

  it('adds the edge that an update brings, and keeps those of others when an object goes and comes back', () => {
    offline.apply(secretBinding('web'), shoot('web', 'aws'));
    offline.apply(shoot('web', 'aws', { exposureClassName: 'internet' }));
    const exposureClass = { verb: 'get', group: 'core.gardener.cloud', resource: 'exposureclasses', name: 'internet' };
    expect(offline.allows('aws', exposureClass)).to.equal(true);
    expect(offline.delete(secretBinding('web')).allows('aws', onSecret('get', 'web'))).to.equal(false);
    expect(offline.apply(secretBinding('web')).allows('aws', onSecret('get', 'web'))).to.equal(true);
  });

  it('ignores ServiceAccounts of other names, on update too', () => {
    const account = (secrets) => ({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: 'default', name: 'foo' },
      secrets,
    });
    offline.apply(account([]), account([{ name: 'token' }]));
    expect(offline.populator.graph.vertexCount).to.equal(0);
  });

  describe("a ManagedSeed's bootstrap window", () => {
    const isOpen = () => offline.allows('aws', onSecret('get', 'bootstrap-token-29cf30', 'kube-system'));
    const expiring = (time) => seed('ms1', { status: { clientCertificateExpirationTimestamp: time } });
    beforeEach(() => offline.apply(shoot('host', 'aws', {}, 'garden'), managedSeed('ms1', 'host')));

    it('closes when the Seed appears and opens when it is deleted', () => {
      expect(isOpen()).to.equal(true);
      offline.apply(seed('ms1'));
      expect(isOpen()).to.equal(false);
      offline.delete(seed('ms1'));
      expect(isOpen()).to.equal(true);
    });

    it('opens by the clock alone, strictly after the expiry, and closes if the clock goes back', () => {
      const expiry = '2025-06-02T00:00:00Z';
      offline.apply(expiring(expiry));
      for (const [offset, open] of [
        [-1, false],
        [0, false],
        [1, true],
        [0, false],
        [5000, true],
      ]) {
        offline.now = Date.parse(expiry) + offset;
        expect(isOpen(), `at ${offset} ms`).to.equal(open);
      }
      offline.apply(expiring('2026-06-02T00:00:00Z'));
      expect(isOpen()).to.equal(false);
    });

    it('stays closed, with a warning, when the expiry is not a time', () => {
      offline.apply(expiring('1'));
      expect(isOpen()).to.equal(false);
      expect(offline.warnings.join()).to.include('text that is not an RFC 3339 time');
    });

    it('gives nothing for a template of another kind, or without a seedConfig', () => {
      for (const change of [{ kind: 'Other' }, { seedConfig: undefined }]) {
        const broken = managedSeed('ms1', 'host');
        Object.assign(broken.spec.gardenlet.config, change);
        expect(
          offline
            .apply(broken)
            .edges()
            .filter((edge) => edge.includes('ManagedSeed')),
        ).to.deep.equal(['ManagedSeed:garden/ms1 -> Shoot:garden/host']);
      }
    });
  });

  describe('a CertificateSigningRequest', () => {
    const review = { commonName: gardenlet('aws').user, organizations: gardenlet('aws').groups };
    const usages = ['client auth', 'digital signature', 'key encipherment'];

    async function edgesOf({ name = distinguishedName(review), extensions = [], ...spec }) {
      const pkcs10 = await x509.Pkcs10CertificateRequestGenerator.create({
        name,
        extensions,
        keys: await generateKeys(),
        signingAlgorithm: P256,
      });
      const request = btoa(pkcs10.toString('pem'));
      const type = { apiVersion: 'certificates.k8s.io/v1', kind: 'CertificateSigningRequest' };
      return offline.apply({ ...type, metadata: { name: 'csr' }, spec: { request, usages, ...spec } }).edges();
    }
    const withName = (type, value) => ({ extensions: [new x509.SubjectAlternativeNameExtension([{ type, value }])] });

    it('belongs to the seed in its common name, with or without a URI name', async () => {
      for (const variant of [{}, withName('url', 'spiffe://fleet/aws')]) {
        expect(await edgesOf(variant)).to.deep.equal(['CertificateSigningRequest:csr -> Seed:aws']);
      }
    });

    it("belongs to nobody unless it has a gardenlet's shape", async () => {
      const twoNames = new x509.Name([...distinguishedName(review).toJSON(), { CN: [gardenlet('gcp').user] }]);
      const variants = [
        withName('dns', 'example.org'),
        withName('ip', '127.0.0.1'),
        { usages: usages.slice(1) },
        { usages: [...usages, 'client auth'] },
        { name: distinguishedName({ ...review, organizations: [...review.organizations, 'system:masters'] }) },
        { name: twoNames },
      ];
      for (const variant of variants) expect(await edgesOf(variant)).to.deep.equal([]);
    });

    it('gives a warning when it cannot be parsed', async () => {
      expect(await edgesOf({ request: btoa('not PEM') })).to.deep.equal([]);
      expect(offline.warnings.join()).to.include('spec.request cannot be read');
    });
  });

  it('uses the edges that can be read of a malformed object, and warns of the rest', () => {
    const spec = {
      cloudProfileName: undefined,
      secretBindingName: 7,
      dns: { providers: [3, { secretName: 'dns' }] },
      resources: {},
    };
    offline.apply(shoot('web', 'aws', spec));
    expect(offline.allows('aws', onSecret('get', 'dns'))).to.equal(true);
    expect(offline.warnings).to.have.members([
      'Shoot:garden-dev/web: spec.cloudProfileName is missing',
      'Shoot:garden-dev/web: spec.secretBindingName is not a string',
      'Shoot:garden-dev/web: spec.dns.providers[].secretName lies under a value that is not an object',
      'Shoot:garden-dev/web: spec.resources[].resourceRef lies under a value that is not a list',
    ]);
  });

  it('does not let anybody delete a watched object just because it has no readable edge', () => {
    offline.apply({
      apiVersion: 'core.gardener.cloud/v1beta1',
      kind: 'BackupBucket',
      metadata: { name: 'odd' },
      spec: 'broken',
    });
    const asked = { verb: 'delete', group: 'core.gardener.cloud', resource: 'backupbuckets' };
    expect(offline.allows('aws', { ...asked, name: 'odd' })).to.equal(false);
    expect(offline.allows('aws', { ...asked, name: 'absent' })).to.equal(true);
  });
});
