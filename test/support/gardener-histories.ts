import fc from 'fast-check';
import * as kube from '../../src/kube/resources.js';
import * as gardener from '../../src/products/gardener/resources.js';
import { secretBinding, seed } from './gardener.js';
import {
  addressOf,
  backupEntry,
  bootstrapAccount,
  changed,
  fleetOf,
  gardenletObject,
  make,
  OfflineGarden,
  resourceOf,
  typed,
  uidOf,
} from './gardener-fleet.js';

// Random histories of a garden: what the hostile seed aws and its managed seed write, among what others do honestly.

export const HOSTILE = ['aws', 'settled'];
export const WEB_ENTRY = `shoot--dev--web--${uidOf('web')}`;
export const NEW_SEED_UID = '0b0c7a52-6a5c-4f0e-9d57-3f2a1c9e8b11';

const CONFIG = 'spec.gardenlet.config';
const SEED_NAMES = ['aws', 'gcp', 'settled', undefined];
const SECRETS = [
  ...['shared', 'private', 'web.ssh-keypair'].map((name) => `garden-dev/${name}`),
  ...['aws-backup', 'gcp-backup', 'settled-backup', 'generated-bucket-gcp-bucket'].map((name) => `garden/${name}`),
];

const INSTALLATION = make(gardener.CONTROLLER_INSTALLATIONS, 'dns', {
  spec: { seedRef: { name: 'aws' }, registrationRef: { name: 'dns' }, deploymentRef: { name: 'dns' } },
});

export const idOf = ({ kind, metadata: { namespace, name } }) => `${kind}:${namespace ? `${namespace}/` : ''}${name}`;

function withField(object, path: string, value) {
  const [key, ...rest] = path.split(/\.(?![^[]*\])/).map((step) => step.replace(/^\[|\]$/g, ''));
  const inner = rest.map((step) => `[${step}]`).join('.');
  return JSON.parse(JSON.stringify({ ...object, [key]: inner ? withField(object?.[key], inner, value) : value }));
}

/** For each kind that an agent can write and that has edges: its objects, and values to try in its fields. */
export function targetsOf(profile: string) {
  const { isCurrent, bucket, named } = fleetOf(profile);
  const ref = isCurrent ? 'credentialsRef' : 'secretRef';
  const identity = typed(gardener.WORKLOAD_IDENTITIES, 'garden/admin');
  const credentials = [...(isCurrent ? [identity] : []), ...SECRETS.map((target) => typed(kube.SECRETS, target))];
  const [refs, names] = [
    [...credentials, undefined],
    [...credentials.map(({ name }) => name), undefined],
  ];
  const listOf = (values, entry) => values.map((value) => value && [entry(value)]);
  const resources = listOf(refs, (resourceRef) => ({ resourceRef }));
  const shootRef = { 'spec.shootRef': ['web', 'api', 'issuing'].map((name) => addressOf(`garden-dev/${name}`)) };
  const seedSpec = (spec) => ({
    [`${spec}.backup.${ref}`]: refs,
    [`${spec}.dns.provider.${ref}`]: refs,
    ...(isCurrent
      ? {
          [`${spec}.dns.internal.${ref}`]: refs,
          [`${spec}.dns.defaults`]: listOf(refs, (credentialsRef) => ({ credentialsRef })),
          [`${spec}.resources`]: resources,
        }
      : { [`${spec}.secretRef`]: refs }),
  });
  const deployer = (config) => ({
    ...seedSpec(`${config}.seedConfig.spec`),
    [`${config}.kind`]: ['', 'GardenletConfiguration'],
    [`${config}.apiVersion`]: ['other/v1', undefined],
    'metadata.annotations.[gardener.cloud/operation]': ['renew-kubeconfig', undefined],
  });
  const apiServer = 'spec.kubernetes.kubeAPIServer';

  const common = [
    {
      objects: [named('Seed', 'aws'), named('Seed', 'settled')],
      fields: { ...seedSpec('spec'), 'status.clientCertificateExpirationTimestamp': ['2020-01-01T00:00:00Z'] },
    },
    {
      objects: [named('ManagedSeed', 'settled'), named('ManagedSeed', 'by-account')],
      fields: {
        ...deployer(CONFIG),
        'spec.gardenlet.bootstrap': ['BootstrapToken', 'ServiceAccount'],
        'spec.shoot.name': ['by-token', 'settled'],
      },
    },
    {
      objects: ['aws-bucket', 'gcp-bucket', 'spare', NEW_SEED_UID].map((name) => bucket(name, 'aws')),
      fields: {
        [`spec.${ref}`]: refs,
        'spec.seedName': SEED_NAMES,
        'status.generatedSecretRef': [...SECRETS, 'garden/generated-bucket-spare'].map(addressOf),
        ...(isCurrent && shootRef),
      },
    },
    {
      objects: [WEB_ENTRY, `source-${WEB_ENTRY}`, 'spare'].map((name) => backupEntry(name, 'aws', 'aws-bucket', 'web')),
      fields: {
        'metadata.ownerReferences': listOf(['web', 'issuing', 'api', undefined], (name) => ({ kind: 'Shoot', name })),
        'spec.bucketName': ['aws-bucket', 'gcp-bucket', NEW_SEED_UID],
        'spec.seedName': SEED_NAMES,
        'status.seedName': SEED_NAMES,
      },
    },
    {
      objects: [named('Shoot', 'web'), named('Shoot', 'issuing')],
      fields: {
        'spec.seedName': SEED_NAMES,
        'status.seedName': SEED_NAMES,
        'status.uid': [uidOf('web')],
        'status.lastOperation': [{ type: 'Restore', state: 'Processing' }],
        'spec.secretBindingName': ['shared', 'private'],
        'spec.cloudProfileName': ['aws', 'private'],
        'spec.exposureClassName': ['private'],
        'spec.dns.providers': listOf(refs, (value) => ({ secretName: value.name, credentialsRef: value })),
        'spec.resources': resources,
        [`${apiServer}.auditConfig.auditPolicy.configMapRef.name`]: names,
        ...(isCurrent && {
          'metadata.annotations.[authentication.gardener.cloud/issuer]': ['managed', undefined],
          'spec.cloudProfile.kind': ['CloudProfile', 'NamespacedCloudProfile', 'Other'],
          'spec.cloudProfile.name': ['aws', 'private'],
          'spec.cloudProfile': [undefined],
          'spec.credentialsBindingName': ['private'],
          [`${apiServer}.structuredAuthentication.configMapName`]: names,
          [`${apiServer}.structuredAuthorization.configMapName`]: names,
          [`${apiServer}.structuredAuthorization.kubeconfigs`]: listOf(names, (secretName) => ({ secretName })),
        }),
      },
    },
    {
      objects: [INSTALLATION],
      fields: {
        'spec.seedRef.name': SEED_NAMES,
        'spec.registrationRef.name': ['private'],
        'spec.deploymentRef.name': ['dns', 'private'],
        ...(isCurrent && shootRef),
      },
    },
    {
      objects: [make(gardener.BASTIONS, 'garden-dev/jump', { spec: { seedName: 'aws' } })],
      fields: { 'spec.seedName': SEED_NAMES },
    },
    {
      objects: [bootstrapAccount('by-account'), make(kube.SERVICE_ACCOUNTS, 'seed-aws/extension-shoot--dns')],
      fields: { secrets: listOf(names, (name) => ({ name })) },
    },
  ];
  const chart = 'spec.deployment.helm.ociRepository';
  const gardenlets = {
    objects: HOSTILE.map((name) => gardenletObject(name)),
    fields: {
      ...deployer('spec.config'),
      [`${chart}.pullSecretRef.name`]: names,
      [`${chart}.caBundleSecretRef.name`]: names,
    },
  };
  return isCurrent ? [...common, gardenlets] : common;
}

/** A garden under `enforce` that stores what it authorizes and admits. It validates nothing, which helps the agents. */
export class LivingGarden extends OfflineGarden {
  readonly fleet;
  private created = 0;

  constructor(version: string) {
    super(version, 'enforce');
    const { named } = (this.fleet = fleetOf(version));
    const generatedSecretRef = addressOf('garden/generated-bucket-gcp-bucket');
    this.remove(named('BackupEntry', 'web'));
    this.apply(
      changed(backupEntry(WEB_ENTRY, 'aws', 'aws-bucket', 'web'), { status: { seedName: 'aws' } }),
      changed(named('BackupBucket', 'gcp-bucket'), { status: { generatedSecretRef } }),
      changed(named('Shoot', 'web'), { status: { seedName: 'aws' } }),
      secretBinding('private'),
      INSTALLATION,
    );
  }

  find(id: string) {
    return [...this.held.values()].find((object) => idOf(object) === id);
  }

  remove(object): void {
    this.delete(object).held.delete(`${object.kind} ${object.metadata.namespace} ${object.metadata.name}`);
  }

  /** As an admin, whom nothing checks. */
  set(id: string, path: string, value): void {
    if (this.find(id)) this.apply(withField(this.find(id), path, value));
  }

  /** Creates the object or changes the stored one. Without fields, it deletes that. Resolves to whether it could. */
  async write(by: string, template, fields?: [path: string, value: unknown][]): Promise<boolean> {
    const old = this.find(idOf(template));
    if (!old && !fields) return false;
    const subresource = old && fields?.some(([path]) => path.startsWith('status.')) ? 'status' : '';
    const sent = fields?.reduce((object, field) => withField(object, ...field), old ?? template);
    // A write to a status may change the metadata too, as on Gardener's API server.
    const kept = subresource ? { spec: old.spec } : { status: old?.status };
    const uid = old?.metadata.uid ?? sent?.metadata.uid?.replace(/^uid-of/, `uid-${++this.created}-of`);
    const object = sent && { ...sent, ...kept, metadata: { ...sent.metadata, uid } };

    const { namespace = '', name } = template.metadata;
    const [verb, target] = old ? [object ? 'patch' : 'delete', `${namespace}/${name}`] : ['create', `${namespace}/`];
    if (this.may(by, verb, resourceOf(template), target, { subresource }).verdict !== 'allow') return false;
    if (this.isRegistered(template, old ? (object ? 'UPDATE' : 'DELETE') : 'CREATE', subresource)) {
      if ((await this.admit({ by, object, old, subresource })).verdict !== 'allow') return false;
    }
    if (object) this.apply(object);
    else this.remove(old);
    return true;
  }

  private isRegistered({ kind }, operation, subresource): boolean {
    return this.profile.admission[0].rules.some(
      ({ resource, operations, subresources = [''] }) =>
        resource.kind === kind && operations.includes(operation) && subresources.includes(subresource),
    );
  }
}

const webEntry = backupEntry(WEB_ENTRY, 'gcp', 'gcp-bucket', 'web');
const moveShoot = (garden, id, part) => garden.set(`Shoot:${id}`, `${part}.seedName`, 'gcp');

/** What honest parties do, each a list of stages between which the hostile seeds may write. */
export const EVENTS = {
  'web migrates to gcp': [
    (garden) => moveShoot(garden, 'garden-dev/web', 'spec'),
    (garden) => {
      for (const part of ['spec', 'status']) moveShoot(garden, 'garden-dev/web', part);
      garden.set(idOf(webEntry), 'spec.seedName', 'gcp');
    },
    (garden) => garden.write('gcp', webEntry, [['spec.bucketName', 'gcp-bucket']]),
    (garden) => garden.write('gcp', webEntry, [['status.seedName', 'gcp']]),
  ],
  'the host of by-account migrates to gcp': [
    (garden) => ['spec', 'status'].forEach((part) => moveShoot(garden, 'garden/by-account', part)),
  ],
  'an operator mends the configurations': [
    (garden) => {
      for (const key of ['kind', 'apiVersion']) {
        for (const name of ['settled', 'by-account']) garden.set(`ManagedSeed:garden/${name}`, `${CONFIG}.${key}`);
        for (const name of HOSTILE) garden.set(`Gardenlet:garden/${name}`, `spec.config.${key}`);
      }
    },
  ],
  'a new seed joins, once what stood in its way is deleted': [
    (garden) => {
      const { backup, bucket } = garden.fleet;
      garden.remove(bucket(NEW_SEED_UID, 'new'));
      garden.apply(changed(seed('new', { spec: backup('garden/new-backup') }), { metadata: { uid: NEW_SEED_UID } }));
      return garden.write('new', bucket(NEW_SEED_UID, 'new'), []);
    },
  ],
};

/** Lists of `{ by, object, fields }` and `{ event }`. A history keeps to a few objects, so that its writes meet. */
export function histories(profile: string) {
  const targets = targetsOf(profile);
  const writesTo = ({ objects, fields }) => {
    const field = fc.oneof(
      ...Object.entries(fields).map(([path, values]) => fc.tuple(fc.constant(path), fc.constantFrom(...values))),
    );
    return fc.record({
      by: fc.constantFrom('aws', 'aws', ...HOSTILE),
      object: fc.constantFrom(objects[0], ...objects),
      fields: fc.option(fc.array(field, { minLength: 1, maxLength: 2 }), { nil: undefined, freq: 6 }),
    });
  };
  const event = fc.record({
    event: fc.constantFrom(...Object.keys(EVENTS).flatMap((name) => EVENTS[name].map(() => name))),
  });
  return fc.subarray(targets, { minLength: 1, maxLength: 2 }).chain((chosen) => {
    const write = fc.oneof(...chosen.map(writesTo));
    const step = fc.oneof({ arbitrary: write, weight: 5 }, { arbitrary: event, weight: 1 });
    return fc.array(step, { maxLength: 60, size: 'max' });
  });
}
