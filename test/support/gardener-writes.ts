import { CONFIG_MAPS, LEASES, SECRETS, SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import * as gardener from '../../src/products/gardener/resources.js';
import { seed } from './gardener.js';
import {
  backupEntry,
  bootstrapAccount,
  bootstrapBinding,
  changed,
  extension,
  fleetOf,
  gardenletObject,
  issuerSecret,
  make,
  seedRequest,
  typed,
} from './gardener-fleet.js';

// Writes to the fleet, tried both in this process and through a real kube-apiserver. A write is `{ by, object, old }`:
// a create of `object`, an update from `old` to it, or a delete of `old`, by the gardenlet of aws unless it says otherwise.

const update = (old, changes, rest = {}) => ({ old, object: changed(old, changes), ...rest });
const LABEL = { metadata: { labels: { touched: 'true' } } };

/** For each of Gardener's rules, writes that are their author's alone to make. */
export async function ownWrites(profile: string, uidOf: (name: string) => string) {
  const { isCurrent, bucket, token, named } = fleetOf(profile);
  const creates = [
    bucket('second', 'aws'),
    backupEntry('another', 'aws', 'aws-bucket', 'web'),
    make(gardener.BASTIONS, 'garden-dev/jump', { spec: { seedName: 'aws' } }),
    await seedRequest('aws'),
    bootstrapBinding('by-account'),
    bootstrapAccount('by-account'),
    make(LEASES, 'gardener-system-seed-lease/aws'),
    make(SECRETS, 'garden/generated-bucket-aws-bucket'),
    make(SECRETS, 'garden-dev/web.ssh-keypair.old'),
    make(SECRETS, 'garden/by-token-backup'),
    token('by-token'),
    make(gardener.SHOOT_STATES, 'garden-dev/web'),
  ];
  const currentWrites = [
    { object: make(CONFIG_MAPS, 'garden-dev/web.ca-kubelet') },
    { object: make(gardener.INTERNAL_SECRETS, 'garden-dev/web.ca-client') },
    { object: gardenletObject('aws') },
    { object: issuerSecret(`dev--${uidOf('web')}`, 'web') },
    { object: make(SERVICE_ACCOUNTS, 'seed-aws/extension-dns') },
    { object: make(LEASES, 'seed-aws/leader'), by: extension('aws') },
    { object: token('gcp', { kind: 'Gardenlet' }), by: 'gcp' },
  ];
  return [
    ...creates.map((object) => ({ object })),
    { object: seed('fresh'), by: 'fresh' },
    update(named('Seed', 'aws'), LABEL),
    { old: named('Seed', 'aws') },
    { old: bucket(uidOf('aws'), 'aws') },
    ...(isCurrent ? currentWrites : []),
  ];
}

/** Writes that Gardener admits and hardening does not, each beside one like it that real gardenlets make. */
export function admissionHoles(profile: string, uidOf: (name: string) => string) {
  const { isCurrent, credentials, backup, bucket, token, named } = fleetOf(profile);
  const [aws, web, ownBucket] = [named('Seed', 'aws'), named('Shoot', 'web'), named('BackupBucket', 'aws-bucket')];
  const [child, entry] = [named('ManagedSeed', 'by-token'), named('BackupEntry', 'web')];
  const inTemplate = (spec) =>
    update(child, { spec: { gardenlet: { ...child.spec.gardenlet, config: { seedConfig: { spec } } } } });
  const generated = (namespace, name) =>
    update(ownBucket, { status: { generatedSecretRef: { namespace, name } } }, { subresource: 'status' });
  const dns = (target) => ({ dns: { provider: credentials(target) } });
  const policy = {
    kubernetes: { kubeAPIServer: { auditConfig: { auditPolicy: { configMapRef: { name: 'private' } } } } },
  };
  const installation = make(gardener.CONTROLLER_INSTALLATIONS, 'dns', {
    spec: { seedRef: { name: 'aws' }, registrationRef: { name: 'dns' }, deploymentRef: { name: 'dns' } },
  });
  const [account, binding] = [bootstrapAccount('by-account'), bootstrapBinding('by-account')];
  const everybody = { subjects: [...binding.subjects, { kind: 'Group', name: 'system:authenticated' }] };
  const [bucketSecret, keyPair] = [make(SECRETS, 'garden/aws-backup'), make(SECRETS, 'garden-dev/web.ssh-keypair')];
  const finalizer = { metadata: { finalizers: ['gardener.cloud/bucket'] } };
  const accountToken = {
    type: 'kubernetes.io/service-account-token',
    metadata: { annotations: { 'kubernetes.io/service-account.name': 'admin' } },
  };
  const create = (object, by = 'aws') => ({ object, by });
  const ownToken = token('by-token');

  const undecodable = (spec) => ({ ...child.spec.gardenlet, config: { kind: '', seedConfig: { spec } } });
  const dormant = changed(child, {
    metadata: { name: 'dormant' },
    spec: { gardenlet: undecodable(backup('garden-dev/shared')) },
  });
  const entryOfWeb = (owner, name = `shoot--dev--web--${uidOf('web')}`) =>
    backupEntry(name, 'aws', 'aws-bucket', owner);
  const legacyName = `shoot-dev-web--${uidOf('web')}`;
  const ownerless = changed(entryOfWeb('web'), { metadata: { ownerReferences: [] } });
  const movedAway = backupEntry('moved', 'gcp', 'gcp-bucket', 'web');

  const planted = changed(bucket('planted', 'aws'), {
    status: { generatedSecretRef: { namespace: 'garden-x', name: 'cloud' } },
  });
  const common = {
    'self-granted-reference': {
      'its Seed pointed at any Secret': [
        update(aws, { spec: dns('garden-x/cloud') }),
        update(aws, { spec: dns('garden/aws-backup') }),
      ],
      'a Seed registered with any Secret': [
        create(seed('by-token', { spec: backup('garden/gcp-backup') }), 'by-token'),
        create(seed('by-token', { spec: backup('garden/by-token-backup') }), 'by-token'),
      ],
      'a bucket with any Secret': [
        create(bucket('second', 'aws', 'garden/gcp-backup')),
        create(bucket('second', 'aws')),
      ],
      'a bucket with shared credentials, to strip their finalizers': [
        create(bucket('second', 'aws', 'garden-dev/shared')),
        create(bucket('second', 'aws')),
      ],
      "a generated Secret that opens nothing, copied to the bucket's credentials": [
        update(planted, { spec: bucket('planted', 'aws', 'garden-x/cloud').spec }),
        update(planted, LABEL),
      ],
      "its Shoot's key pair as a ManagedSeed's backup, to keep it through a migration": [
        inTemplate(backup('garden-dev/web.ssh-keypair')),
        update(child, LABEL),
      ],
      'shared credentials as generated Secret': [
        generated('garden-dev', 'shared'),
        generated('garden', 'generated-bucket-aws-bucket'),
      ],
      "shared credentials as a ManagedSeed's backup": [inTemplate(backup('garden-dev/shared')), update(child, LABEL)],
      'the same while the configuration does not decode': [
        update(child, { spec: dormant.spec }),
        update(child, { spec: { gardenlet: undecodable(backup('garden/by-token-backup')) } }),
      ],
      'such a configuration mended': [
        update(dormant, { spec: inTemplate(backup('garden-dev/shared')).object.spec }),
        update(dormant, LABEL),
      ],
      'its ManagedSeed moved to another of its Shoots, to keep it through a migration': [
        update(child, { spec: { shoot: { name: 'settled' } } }),
        update(child, LABEL),
      ],
      'its Shoot moved to another seed': [update(web, { spec: { seedName: 'gcp' } }), update(web, LABEL)],
      'an installation moved to another seed': [
        update(installation, { spec: { seedRef: { name: 'gcp' } } }),
        update(installation, LABEL),
      ],
      'any Secret in the Seed that a ManagedSeed will register': [
        inTemplate(dns('garden-x/cloud')),
        inTemplate(dns('garden/aws-backup')),
      ],
      "its Shoot pointed at the project's ConfigMaps": [update(web, { spec: policy }), update(web, LABEL)],
      'an installation pointed at another deployment': [
        update(installation, { spec: { deploymentRef: { name: 'other' } } }),
        update(installation, LABEL),
      ],
      'a bootstrap account that lists any Secret': [
        create(changed(account, { secrets: [{ name: 'gcp-backup' }] })),
        create(account),
      ],
    },
    'foreign-bucket': {
      'its entry given to another of its Shoots, to follow it through a migration': [
        update(entry, { metadata: backupEntry('web', 'aws', 'aws-bucket', 'issuing').metadata }),
        update(entry, LABEL),
      ],
      'its entry created again under another of its Shoots': ['issuing', 'web'].map((owner) =>
        create(entryOfWeb(owner)),
      ),
      'the same with an older technical ID': ['issuing', 'web'].map((owner) => create(entryOfWeb(owner, legacyName))),
      'the same with the owner added later': ['issuing', 'web'].map((owner) =>
        update(ownerless, { metadata: entryOfWeb(owner).metadata }),
      ),
      "an entry taken back once it is in another seed's bucket": [
        update(movedAway, { spec: { seedName: 'aws' } }),
        update(entry, { spec: { seedName: 'gcp' } }),
      ],
      'an entry that another seed holds put into its own bucket': [
        update(movedAway, { spec: { bucketName: 'aws-bucket' } }),
        update(movedAway, { spec: { bucketName: 'aws-bucket', seedName: 'aws' } }),
      ],
      'the bucket of a seed that is yet to make it': [
        create(bucket('0b0c7a52-6a5c-4f0e-9d57-3f2a1c9e8b11', 'aws')),
        create(bucket(uidOf('gcp'), 'gcp'), 'gcp'),
      ],
      "its entry moved to another seed's bucket": [
        update(entry, { spec: { bucketName: 'gcp-bucket' } }),
        update(backupEntry('restored', 'aws', 'gcp-bucket', 'web'), { spec: { bucketName: 'aws-bucket' } }),
      ],
    },
    [isCurrent ? 'managed-seed-cycle' : 'foreign-seed']: {
      "another Seed's status": [named('Seed', 'settled'), aws].map((old) =>
        update(old, { status: { conditions: [] } }, { subresource: 'status' }),
      ),
    },
    'read-only-reference': {
      "its bucket's credentials patched": [
        update(bucketSecret, { data: { key: 'eA==' } }),
        update(bucketSecret, finalizer),
      ],
      'more than a finalizer patched': [
        update(bucketSecret, { metadata: { ...finalizer.metadata, ...LABEL.metadata } }),
        update(keyPair, { data: { key: 'eA==' } }),
      ],
    },
    'unchecked-secret': {
      "a Secret to be filled with an account's token": [
        create(make(SECRETS, 'garden-dev/web.monitoring', accountToken)),
        create(make(SECRETS, 'garden-dev/web.monitoring')),
      ],
      'a generated Secret in any namespace': ['kube-system', 'garden'].map((namespace) =>
        create(make(SECRETS, `${namespace}/generated-bucket-aws-bucket`)),
      ),
    },
    'leader-election-lease': {
      'the Lease created anywhere': [
        create(make(LEASES, 'garden/gardenlet-leader-election')),
        create(make(LEASES, 'gardener-system-seed-lease/aws')),
      ],
    },
    'loose-bootstrap-object': {
      'a token of any name': [create(token('by-token', { id: 'aaaaaa' })), create(ownToken)],
      'a token with another id': [create(token('by-token', { 'token-id': 'aaaaaa' })), create(ownToken)],
      'a token that never expires': [create(token('by-token', { expiration: undefined })), create(ownToken)],
      'a token for a seed that bootstraps by account': [create(token('by-account')), create(ownToken)],
      'an account for a seed that bootstraps by token': [create(bootstrapAccount('by-token')), create(account)],
      'a binding for a seed that bootstraps by token': [create(bootstrapBinding('by-token')), create(binding)],
      'a binding of any name': [
        create(changed(binding, { metadata: { name: `${binding.metadata.name}:2` } })),
        create(binding),
      ],
      'a binding for everybody': [create(changed(binding, everybody)), create(binding)],
      'a binding opened to everybody later': [update(binding, everybody), update(binding, LABEL)],
      'a token given groups later': [
        { old: ownToken, object: token('by-token', { 'auth-extra-groups': 'system:bootstrappers:admins' }) },
        { old: ownToken, object: token('by-token', { expiration: '2999-06-01T00:00:00Z' }) },
      ],
    },
  };
  if (!isCurrent) return flatten(common);

  const identity = make(gardener.WORKLOAD_IDENTITIES, 'garden/aws-identity', { spec: { audiences: ['aws'] } });
  const ownIssuer = issuerSecret(`dev--${uidOf('issuing')}`, 'issuing');
  const chart = { deployment: { helm: { ociRepository: { pullSecretRef: { name: 'registry' } } } } };
  const defaults = [{ credentialsRef: typed(gardener.WORKLOAD_IDENTITIES, 'garden-x/admin') }];
  const current = {
    'self-granted-reference': {
      'its Seed pointed at any WorkloadIdentity': [update(aws, { spec: { dns: { defaults } } }), update(aws, LABEL)],
      'a Gardenlet with any pull Secret': [
        create(changed(gardenletObject('aws'), { spec: chart })),
        create(gardenletObject('aws', aws.spec)),
      ],
    },
    'read-only-reference': {
      'a WorkloadIdentity patched': [update(identity, { spec: { audiences: ['other'] } }), update(identity, finalizer)],
    },
    'extension-bootstrap-token': {
      'a token made by an extension': [extension('gcp'), 'gcp'].map((by) =>
        create(token('gcp', { kind: 'Gardenlet' }), by),
      ),
    },
    'foreign-issuer-secret': {
      "keys planted for another seed's Shoot": [create(issuerSecret(`dev--${uidOf('api')}`, 'web')), create(ownIssuer)],
      'its keys labelled with another Shoot later': [
        { old: ownIssuer, object: issuerSecret(ownIssuer.metadata.name, 'api') },
        update(ownIssuer, { data: { jwks: 'eA==' } }),
      ],
    },
  };
  return [...flatten(common), ...flatten(current)];
}

/** Turns `{ rule: { title: [abuse, use] } }` into a list. */
export function flatten(byRule) {
  return Object.entries(byRule).flatMap(([rule, holes]) =>
    Object.entries(holes).map(([title, [abuse, use]]) => ({ rule, title, abuse, use })),
  );
}
