import { expect } from 'chai';
import { Alarms } from '../../../src/core/populator/alarms.js';
import { LEASES, SECRETS, SERVICE_ACCOUNTS } from '../../../src/kube/resources.js';
import * as gardener from '../../../src/products/gardener/resources.js';
import { tokenSecretName } from '../../../src/products/gardener/v1.149.js';
import { profileNamed } from '../../../src/products/index.js';
import { explain } from '../../../src/query/explain.js';
import { parseQuestion } from '../../../src/query/question.js';
import { gardenlet, managedSeed, seed } from '../../support/gardener.js';
import { storeFor } from '../../support/offline.js';
import {
  changed,
  extension,
  fleetOf,
  gardenletObject,
  ISSUER,
  make,
  OfflineGarden,
  projectNamespace,
  RENEW,
  seedRequest,
  typed,
} from '../../support/gardener-fleet.js';

const { BACKUP_BUCKETS, BASTIONS, CONTROLLER_INSTALLATIONS, GARDENLETS, SHOOTS } = gardener;
const PROFILE = 'gardener-1.149';
const LABEL = 'name.seed.gardener.cloud/aws';

// What the recorded answers do not cover.
describe(PROFILE, () => {
  const { named, bucket } = fleetOf(PROFILE);
  let garden;
  beforeEach(() => (garden = new OfflineGarden(PROFILE, 'off')));
  const allows = (...question) => garden.may(...question).verdict === 'allow';
  const reads = (by, secret) => allows(by, 'get', SECRETS, secret);

  it('derives the names of bootstrap tokens', () => {
    const names = [
      ['', 'baz'],
      ['bar', 'baz'],
      ['garden', 'ms1'],
    ].map(([namespace, name]) => tokenSecretName(namespace, name));
    expect(names).to.deep.equal(['baa5a0', 'cc19de', '8e977b'].map((id) => `bootstrap-token-${id}`));
  });

  it('knows an extension by its first namespace group and its name', () => {
    const { identify } = garden.profile.identity;
    const { user, groups } = extension('aws');
    expect(identify({ user, groups })).to.deep.equal({ name: 'aws', role: 'extension' });
    for (const caller of [
      { user, groups: groups.slice(1) },
      { user, groups: ['system:serviceaccounts:other', ...groups] },
      { user, groups: [...groups, ...gardenlet('aws').groups] },
      { user: extension('gcp').user, groups },
      extension(''),
    ]) {
      expect(identify(caller), JSON.stringify(caller)).to.equal(undefined);
    }
  });

  it("applies the extensions' own rows", () => {
    const by = extension('aws');
    expect(allows(by, 'deletecollection', LEASES, 'seed-aws/')).to.equal(true);
    expect(garden.may(by, 'get', LEASES, 'gardener-system-seed-lease/aws').reason).to.equal(
      'lease object is not in seed namespace',
    );
    expect(garden.may(by, 'bind', LEASES, 'seed-aws/x').reason).to.match(
      /\[create get list watch update patch delete deletecollection\]$/,
    );
    expect(garden.may(by, 'create', SERVICE_ACCOUNTS, 'seed-aws/x').reason).to.match(/verbs .* \[get\]$/);
  });

  describe('a list', () => {
    const byLabel = (rawSelector) => allows('aws', 'list', SHOOTS, '', { labelSelector: { rawSelector } });
    const byField = (rawSelector) => allows('aws', 'watch', BASTIONS, '', { fieldSelector: { rawSelector } });

    it("is confined only by a positive requirement on the caller's own label", () => {
      for (const raw of [`${LABEL}=true`, `a!=b, ${LABEL} in (true)`, LABEL]) expect(byLabel(raw), raw).to.equal(true);
      for (const raw of [
        '',
        'foo!=bar',
        '!foo',
        `!${LABEL}`,
        `${LABEL}!=false`,
        `${LABEL}=false`,
        `${LABEL}>0`,
        `${LABEL}-eu=true`,
        `${LABEL}=true,(`,
      ]) {
        expect(byLabel(raw), raw).to.equal(false);
      }
    });

    it("is confined only by an equality of the rule's field", () => {
      for (const raw of ['spec.seedName=aws', 'a=b,spec.seedName==aws']) expect(byField(raw), raw).to.equal(true);
      for (const raw of ['spec.seedName!=aws', 'spec.seedName=gcp', 'other=aws', 'a=b\\,spec.seedName\\=aws'])
        expect(byField(raw), raw).to.equal(false);
    });

    it('needs a path if it has a name, whatever its selector, but not for Gardenlets', () => {
      expect(allows('aws', 'list', SHOOTS, 'garden-dev/api', { labelSelector: { rawSelector: LABEL } })).to.equal(
        false,
      );
      expect(allows('gcp', 'list', GARDENLETS, 'garden/gcp')).to.equal(false);
      expect(
        allows('aws', 'list', GARDENLETS, 'garden/aws', { fieldSelector: { rawSelector: 'metadata.name=aws' } }),
      ).to.equal(true);
    });

    it('needs no selector only where the operator says that none are sent', () => {
      expect(allows('aws', 'list', SHOOTS)).to.equal(false);
      const question = parseQuestion(garden.profile, { verb: 'list', target: 'shoots' });
      expect(explain(garden, gardenlet('aws'), question).notes.join()).to.include('selectors=not-sent');
      garden = new OfflineGarden(PROFILE, 'enforce', { selectors: 'not-sent' });
      for (const resource of [SHOOTS, BASTIONS, GARDENLETS])
        expect(allows('aws', 'list', resource, 'garden/')).to.equal(true);
      expect(allows('aws', 'list', GARDENLETS)).to.equal(false);
      expect(allows('aws', 'list', SHOOTS, 'garden-dev/api')).to.equal(false);
      expect(garden.may('aws', 'list', gardener.PROJECTS).reason).to.equal('No Object name found');
    });
  });

  it("gives the issuer Secret to an annotated Shoot's seed, following the label of its Namespace", () => {
    const [before, after] = ['dev', 'renamed'].map((project) => `${ISSUER}/${project}--uid-of-issuing`);
    expect([reads('aws', before), reads('gcp', before), reads('aws', `${ISSUER}/dev--uid-of-web`)]).to.deep.equal([
      true,
      false,
      false,
    ]);
    garden.apply(changed(projectNamespace, { metadata: { labels: { 'project.gardener.cloud/name': 'renamed' } } }));
    expect([reads('aws', before), reads('aws', after)]).to.deep.equal([false, true]);
    garden.delete(projectNamespace);
    expect(reads('aws', after)).to.equal(false);
  });

  it('follows a shootRef, also when it changes', () => {
    const installation = make(CONTROLLER_INSTALLATIONS, 'x', { spec: { registrationRef: { name: 'dns' } } });
    for (const [resource, object] of [
      [BACKUP_BUCKETS, bucket('x', undefined)],
      [CONTROLLER_INSTALLATIONS, installation],
    ]) {
      for (const [name, expected] of [
        ['web', [true, false]],
        ['api', [false, true]],
      ]) {
        garden.apply(changed(object, { spec: { shootRef: { namespace: 'garden-dev', name } } }));
        expect(['aws', 'gcp'].map((by) => allows(by, 'patch', resource, 'x'))).to.deep.equal(expected);
      }
    }
    expect(garden.warnings).to.deep.equal([]);
  });

  it("ties a self-hosted shoot's signing request to its Shoot", async () => {
    const edgesOf = async (name) => {
      const review = {
        commonName: `gardener.cloud:system:shoot:${name}`,
        organizations: ['gardener.cloud:system:shoots'],
      };
      return garden
        .apply(await seedRequest('x', review))
        .edges()
        .filter((edge) => edge.startsWith('Certificate'));
    };
    expect(await edgesOf('garden-dev:web')).to.deep.equal([
      'CertificateSigningRequest:request-of-x -> Shoot:garden-dev/web',
    ]);
    for (const name of ['web', ':web', 'garden-dev:web:x']) expect(await edgesOf(name)).to.deep.equal([]);
  });

  it("opens a Gardenlet's window by the clock, and never while its Seed is absent", () => {
    const token = `kube-system/${tokenSecretName('garden', 'new')}`;
    garden.apply(gardenletObject('new', {}, RENEW));
    expect(reads('new', token)).to.equal(false);
    const status = { clientCertificateExpirationTimestamp: new Date(garden.now + 1_000).toISOString() };
    garden.apply(gardenletObject('new'), seed('new', { status }));
    expect(reads('new', token)).to.equal(false);
    garden.now += 1_001;
    expect(reads('new', token)).to.equal(true);
  });

  it("takes a template's resources away from the managed seed when they are removed", () => {
    const resources = [{ resourceRef: typed(SECRETS, 'settings') }];
    garden.apply(managedSeed('settled', 'settled', 'None', { resources }), named('Seed', 'settled'));
    expect(reads('settled', 'garden/settings')).to.equal(true);
    garden.apply(managedSeed('settled', 'settled', 'None'));
    expect(reads('settled', 'garden/settings')).to.equal(false);
  });

  it('warns about credentials of an unexpected kind, and keeps the other edges', () => {
    const dns = { provider: { credentialsRef: typed(gardener.INTERNAL_SECRETS, 'garden/ca') } };
    garden.apply(changed(named('Seed', 'aws'), { spec: { dns } }));
    expect(garden.warnings).to.deep.equal([
      'Seed:aws: spec.dns.provider.credentialsRef does not refer to a Secret or WorkloadIdentity',
    ]);
    expect(allows('aws', 'get', gardener.INTERNAL_SECRETS, 'garden/ca')).to.equal(false);
    expect(allows('aws', 'update', LEASES, 'gardener-system-seed-lease/aws')).to.equal(true);
  });

  it('raises an alarm while a seed is a self-hosted shoot, whose gardenlet it does not serve', () => {
    const kind = profileNamed(PROFILE, new Map()).watched.find(({ resource }) => resource.kind === 'Seed');
    const alarms = new Alarms();
    const store = storeFor(kind, undefined, [alarms.handlerFor(kind)]);
    const label = (name, value) =>
      store.update(
        seed(name, { metadata: { name, labels: { 'seed.gardener.cloud/self-hosted-shoot-cluster': value } } }),
      );
    store.update(seed('plain'));
    label('other', 'false');
    label('hosted', 'true');
    expect(alarms.raised().map(({ alarm, object }) => [alarm.id, object])).to.deep.equal([
      ['self-hosted-shoot', 'Seed:hosted'],
    ]);
    label('hosted', 'false');
    expect(alarms.raised()).to.deep.equal([]);
  });
});
