import { RuleValidator } from '../../src/core/admission/rule-validator.js';
import type { GraphWaiter } from '../../src/core/authorizer/graph-waiter.js';
import { ManifestSet } from '../../src/kube/manifests/manifest-set.js';
import { apiVersionOf } from '../../src/kube/objects.js';
import * as kube from '../../src/kube/resources.js';
import { bootstrapBindingName, BOOTSTRAPPER_ROLE, SEEDS_GROUP } from '../../src/products/gardener/names.js';
import * as gardener from '../../src/products/gardener/resources.js';
import { tokenSecretName as currentTokenName } from '../../src/products/gardener/v1.149.js';
import { tokenSecretName as oldTokenName } from '../../src/products/gardener/v1.71.js';
import { profileNamed } from '../../src/products/index.js';
import { fileApiReader } from '../../src/sources/api-readers.js';
import { gardenlet, managedSeed, secretBinding, seed, shoot } from './gardener.js';
import { Offline } from './offline.js';
import { asking, signingRequest } from './scripted-agent.js';

// A small Gardener landscape in the terms of either version, for the tests of admission and hardening.

export const GARDENER_PROFILES = ['gardener-1.71', 'gardener-1.149'];
export const ISSUER = 'gardener-system-shoot-issuer';

export const uidOf = (name: string) => `uid-of-${name}`;

export const extension = (seedName: string, user = `system:serviceaccount:seed-${seedName}:extension-dns`) => ({
  user,
  groups: ['system:serviceaccounts', `system:serviceaccounts:seed-${seedName}`],
});

/** `target` is `namespace/name` or `name`. */
export function addressOf(target: string) {
  const [name, namespace] = target.split('/').reverse();
  return { name, ...(namespace && { namespace }) };
}

export const make = (resource, target: string, { metadata = {}, ...rest } = {}) => ({
  apiVersion: apiVersionOf(resource),
  kind: resource.kind,
  metadata: { ...addressOf(target), ...metadata },
  ...rest,
});

export const changed = (object, { metadata = {}, spec = undefined, ...rest }) => ({
  ...object,
  ...rest,
  metadata: { ...object.metadata, ...metadata },
  ...(spec && { spec: { ...object.spec, ...spec } }),
});

export const resourceOf = (object) =>
  [...Object.values(kube), ...Object.values(gardener)].find(
    (resource) => resource.kind === object.kind && apiVersionOf(resource) === object.apiVersion,
  );

export const typed = (resource, target: string) => ({
  apiVersion: apiVersionOf(resource),
  kind: resource.kind,
  ...addressOf(target),
});

export const backupEntry = (name: string, seedName: string, bucketName: string, shootName = name) =>
  make(gardener.BACKUP_ENTRIES, `garden-dev/${name}`, {
    metadata: { ownerReferences: [{ ...typed(gardener.SHOOTS, shootName), uid: uidOf(shootName) }] },
    spec: { seedName, bucketName },
  });

export const bootstrapAccount = (name: string, rest = {}) =>
  make(kube.SERVICE_ACCOUNTS, `garden/gardenlet-bootstrap-${name}`, rest);

export const bootstrapBinding = (name: string, rest = {}) =>
  make(kube.CLUSTER_ROLE_BINDINGS, bootstrapBindingName('garden', name), {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: BOOTSTRAPPER_ROLE },
    subjects: [{ kind: 'ServiceAccount', namespace: 'garden', name: `gardenlet-bootstrap-${name}` }],
    ...rest,
  });

export const seedRequest = (seedName: string, rest = {}) =>
  signingRequest({
    commonName: gardenlet(seedName).user,
    organizations: [SEEDS_GROUP],
    metadata: { name: `request-of-${seedName}` },
    ...rest,
  });

export const issuerSecret = (name: string, shootName: string, labels = {}) =>
  make(kube.SECRETS, `${ISSUER}/${name}`, {
    metadata: {
      labels: {
        'shoot.gardener.cloud/name': shootName,
        'shoot.gardener.cloud/namespace': 'garden-dev',
        'discovery.gardener.cloud/public': 'serviceaccount',
        ...labels,
      },
    },
  });

export const gardenletObject = (name: string, seedSpec = {}, rest = {}) =>
  make(gardener.GARDENLETS, `garden/${name}`, { spec: { config: { seedConfig: { spec: seedSpec } } }, ...rest });

export const RENEW = { metadata: { annotations: { 'gardener.cloud/operation': 'renew-kubeconfig' } } };

export const MANAGED_ISSUER = { metadata: { annotations: { 'authentication.gardener.cloud/issuer': 'managed' } } };

export const projectNamespace = make(kube.NAMESPACES, 'garden-dev', {
  metadata: { labels: { 'project.gardener.cloud/name': 'dev' } },
});

/** Builders for what differs between the versions, and the objects that every test starts from. */
export function fleetOf(profile: string) {
  const isCurrent = profile === 'gardener-1.149';
  const credentials = (target: string) =>
    isCurrent ? { credentialsRef: typed(kube.SECRETS, target) } : { secretRef: addressOf(target) };
  const backup = (target: string) => ({ backup: credentials(target) });
  const bucket = (name: string, seedName: string, target = `garden/${seedName}-backup`) =>
    make(gardener.BACKUP_BUCKETS, name, { spec: { seedName, ...credentials(target) } });

  function token(deployer: string, { kind = 'ManagedSeed', id = undefined, ...overrides } = {}) {
    const tokenId = id ?? (isCurrent ? currentTokenName : oldTokenName)('garden', deployer).slice(-6);
    const marker = isCurrent ? `seedmanagement.gardener.cloud/v1alpha1.${kind} resource` : 'managed seed';
    const data = Object.entries({
      description: `A bootstrap token for the Gardenlet for ${marker} garden/${deployer}.`,
      'token-id': tokenId,
      'token-secret': '0123456789abcdef',
      expiration: '2999-01-01T00:00:00Z',
      'usage-bootstrap-authentication': 'true',
      'usage-bootstrap-signing': 'true',
      ...overrides,
    }).flatMap(([key, value]) => (value === undefined ? [] : [[key, btoa(value)]]));
    const type = 'bootstrap.kubernetes.io/token';
    return make(kube.SECRETS, `kube-system/bootstrap-token-${tokenId}`, { type, data: Object.fromEntries(data) });
  }

  const hosted = (name: string, bootstrap: string) => [
    shoot(name, 'aws', {}, 'garden'),
    managedSeed(name, name, bootstrap, backup(`garden/${name}-backup`)),
  ];
  const withUid = (object) => changed(object, { metadata: { uid: uidOf(object.metadata.name) } });
  // aws hosts three managed seeds, of which only `settled` has registered. The Shoots web and api share credentials.
  const objects = [
    projectNamespace,
    ...['aws', 'gcp', 'settled'].map((name) => withUid(seed(name, { spec: backup(`garden/${name}-backup`) }))),
    bucket('aws-bucket', 'aws'),
    bucket('gcp-bucket', 'gcp'),
    secretBinding('shared'),
    withUid(shoot('web', 'aws', { secretBindingName: 'shared' })),
    withUid(shoot('api', 'gcp', { secretBindingName: 'shared' })),
    withUid(changed(shoot('issuing', 'aws'), MANAGED_ISSUER)),
    backupEntry('web', 'aws', 'aws-bucket'),
    ...hosted('by-token', 'BootstrapToken'),
    ...hosted('by-account', 'ServiceAccount'),
    ...hosted('settled', 'BootstrapToken'),
    ...(isCurrent ? [gardenletObject('gcp', {}, RENEW)] : []),
  ];
  const named = (kind: string, name: string) =>
    objects.find((object) => object.kind === kind && object.metadata.name === name);
  return { isCurrent, credentials, backup, bucket, token, objects, named };
}

export const callerOf = (by) => (typeof by === 'string' ? gardenlet(by) : by);

const profiles = new Map();

function compiled(name: string, options: object) {
  const key = JSON.stringify([name, options]);
  if (!profiles.has(key) || !GARDENER_PROFILES.includes(name))
    profiles.set(key, profileNamed(name, new Map(Object.entries(options))));
  return profiles.get(key);
}

/** A profile's authorizer and seed restriction over the fleet, in this process. */
export class OfflineGarden extends Offline {
  readonly held = new Map();
  readonly lookedUp: string[] = [];
  failure: Error | undefined;
  waiter: GraphWaiter | undefined;

  constructor(profile: string, hardening = 'audit', options = {}, extended = profile) {
    super(compiled(profile, options), hardening);
    this.apply(...fleetOf(extended).objects);
  }

  apply(...objects): this {
    return super.apply(...objects).store(...objects);
  }

  /** Look-ups find these objects, but the graph has not heard of them yet. */
  store(...objects): this {
    for (const object of objects)
      this.held.set(`${object.kind} ${object.metadata.namespace} ${object.metadata.name}`, object);
    return this;
  }

  may(by, verb: string, resource, target = '', rest = {}) {
    return this.decide(by, asking(verb, resource, target, rest));
  }

  /** A CREATE of `object`, an UPDATE from `old` to it, or a DELETE of `old`. */
  admit({ by = 'aws', object = undefined, old = undefined, ...rest }) {
    const { group, plural } = resourceOf(object ?? old);
    const { namespace = '', name } = (object ?? old).metadata;
    const operation = old ? (object ? 'UPDATE' : 'DELETE') : 'CREATE';
    const request = { caller: callerOf(by), operation, group, resource: plural, subresource: '', namespace, name };
    const validator = new RuleValidator(
      this.profile.admission[0],
      this.authorizer,
      () => this.apiReader(),
      this.waiter,
    );
    return validator.validate({ ...request, object, oldObject: old, ...rest });
  }

  private apiReader() {
    const manifests = [...this.held.values()].map((object) => ({ ...object, object, origin: () => 'a test' }));
    const wanted = this.profile.admission[0].reads.map(({ resource }) => resource);
    const apiReader = fileApiReader(
      new ManifestSet(
        manifests,
        wanted.map((resource) => ({ resource })),
      ),
    )();
    const get = (resource, { namespace, name }) => {
      this.lookedUp.push(`${resource.plural}/${name}`);
      return this.failure ? Promise.reject(this.failure) : apiReader.get(resource, { namespace, name });
    };
    return { get };
  }
}
