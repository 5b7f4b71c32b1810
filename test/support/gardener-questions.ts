import { CONFIG_MAPS, LEASES, SECRETS, SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import * as gardener from '../../src/products/gardener/resources.js';
import { managedSeed, secretBinding, shoot } from './gardener.js';
import { backupEntry, changed, extension, fleetOf, ISSUER, make, seedRequest, typed, uidOf } from './gardener-fleet.js';
import { flatten } from './gardener-writes.js';

// Questions for the authorizer about the fleet, each as the arguments of `OfflineGarden.may`.

const { BACKUP_BUCKETS, BACKUP_ENTRIES, MANAGED_SEEDS, SEEDS, SHOOTS, WORKLOAD_IDENTITIES } = gardener;
const STATUS = { subresource: 'status' };

/** The landscape that the authorizer's holes need beyond the fleet. */
export async function additions(profile) {
  const { isCurrent, bucket, named } = fleetOf(profile);
  const identityBinding = make(gardener.CREDENTIALS_BINDINGS, 'garden-dev/identity', {
    credentialsRef: typed(WORKLOAD_IDENTITIES, 'garden-dev/identity'),
  });
  const generated = (name) => ({ status: { generatedSecretRef: { namespace: 'garden', name } } });
  const resources = [{ resourceRef: typed(SECRETS, 'settings') }];
  return [
    changed(await seedRequest('aws'), { spec: { username: 'system:bootstrap:manual' } }),
    changed(bucket('planted', 'aws'), generated('root-ca')),
    changed(bucket('gcp-bucket', 'gcp'), generated('generated-bucket-gcp-bucket')),
    backupEntry('migrating', 'aws', 'gcp-bucket', 'web'),
    changed(bucket('next-bucket', 'next'), generated('generated-bucket-next-bucket')),
    changed(backupEntry('held', 'next', 'next-bucket', 'web'), { status: { seedName: 'aws' } }),
    changed(managedSeed('leaving', 'settled'), { metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } }),
    shoot('tenant', 'settled'),
    secretBinding('tenant'),
    ...(isCurrent
      ? [
          identityBinding,
          changed(named('Shoot', 'web'), { spec: { credentialsBindingName: 'identity' } }),
          managedSeed('by-account', 'by-account', 'ServiceAccount', { resources }),
        ]
      : []),
  ];
}

/** Requests that Gardener allows and hardening does not, each beside one like it that real gardenlets make. */
export function authorizerHoles(profile) {
  const { isCurrent, token } = fleetOf(profile);
  const onSecret = (verb, target, by = 'aws') => [by, verb, SECRETS, target];
  const common = {
    'delete-unreferenced': {
      'any Secret deleted': [
        onSecret('delete', 'garden-x/db-password'),
        onSecret('delete', 'garden-dev/web.monitoring'),
      ],
      "another's hand-made token deleted": ['gcp', 'aws'].map((by) =>
        onSecret('delete', 'kube-system/bootstrap-token-manual', by),
      ),
      'a bucket deleted before the graph knows it': ['gcp', 'aws'].map((name) => [
        'aws',
        'delete',
        BACKUP_BUCKETS,
        uidOf(name),
      ]),
      'an entry deleted before the graph knows it': ['new', 'source-gone'].map((name) => [
        'aws',
        'delete',
        BACKUP_ENTRIES,
        `garden-dev/${name}`,
      ]),
      'an orphaned ShootState deleted': ['gone', 'web'].map((name) => [
        'aws',
        'delete',
        gardener.SHOOT_STATES,
        `garden-dev/${name}`,
      ]),
    },
    'self-granted-reference': {
      'any Secret read as generated': [
        onSecret('get', 'garden/root-ca'),
        onSecret('update', 'garden/generated-bucket-gcp-bucket', 'gcp'),
      ],
    },
    'foreign-bucket': {
      "the next seed's backup Secret, through an entry that it holds on to": [
        onSecret('get', 'garden/next-backup'),
        ['aws', 'patch', BACKUP_ENTRIES, 'garden-dev/held'],
      ],
    },
    'read-only-reference': {
      'shared credentials overwritten': [onSecret('update', 'garden-dev/shared'), onSecret('get', 'garden-dev/shared')],
      'shared credentials patched': [onSecret('patch', 'garden-dev/shared'), onSecret('patch', 'garden/aws-backup')],
      'backup credentials deleted': [
        onSecret('delete', 'garden/aws-backup'),
        onSecret('delete', 'garden/by-token-backup'),
      ],
      "the old bucket's Secret overwritten in a migration": ['update', 'get'].map((verb) =>
        onSecret(verb, 'garden/generated-bucket-gcp-bucket'),
      ),
      'the old bucket changed in a migration': ['gcp-bucket', 'aws-bucket'].map((name) => [
        'aws',
        'patch',
        BACKUP_BUCKETS,
        name,
      ]),
    },
  };
  const old = {
    'foreign-seed': {
      "another Seed's status patched": ['gcp', 'aws'].map((name) => ['aws', 'patch', SEEDS, name, STATUS]),
      'another Seed updated': ['update', 'get'].map((verb) => ['aws', verb, SEEDS, 'gcp']),
      'a managed Seed deleted early': ['settled', 'leaving'].map((name) => ['aws', 'delete', SEEDS, name]),
      "another parent's Seed deleted": ['gcp', 'aws'].map((by) => [by, 'delete', SEEDS, 'leaving']),
    },
    'leader-election-lease': {
      'the Lease taken over': ['garden/gardenlet-leader-election', 'gardener-system-seed-lease/aws'].map((lease) => [
        'aws',
        'update',
        LEASES,
        lease,
      ]),
    },
  };
  const childToken = `kube-system/${token('by-token').metadata.name}`;
  const onAccount = (verb, target, subresource = '') => ['aws', verb, SERVICE_ACCOUNTS, target, { subresource }];
  const current = {
    'delete-unreferenced': {
      'any ConfigMap deleted': ['kube-system/extension-apiserver-authentication', 'garden-dev/web.ca-cluster'].map(
        (name) => ['aws', 'delete', CONFIG_MAPS, name],
      ),
      'any InternalSecret deleted': ['gone', 'web'].map((name) => [
        'aws',
        'delete',
        gardener.INTERNAL_SECRETS,
        `garden-dev/${name}.ca-client`,
      ]),
      "another's issuer Secret deleted": ['api', 'web'].map((name) =>
        onSecret('delete', `${ISSUER}/dev--${uidOf(name)}`),
      ),
    },
    'read-only-reference': {
      "the cluster's identity overwritten": ['update', 'get'].map((verb) => [
        'aws',
        verb,
        CONFIG_MAPS,
        'kube-system/cluster-identity',
      ]),
      'a WorkloadIdentity patched': [
        ['aws', 'patch', WORKLOAD_IDENTITIES, 'garden-dev/identity'],
        ['aws', 'create', WORKLOAD_IDENTITIES, 'garden-dev/identity', { subresource: 'token' }],
      ],
    },
    'managed-seed-cycle': {
      "a parent reading its child's credentials": ['aws', 'settled'].map((by) =>
        onSecret('get', 'garden-dev/tenant', by),
      ),
      "a parent writing its child's status": [
        ['aws', 'patch', SEEDS, 'settled', STATUS],
        ['aws', 'delete', SEEDS, 'settled'],
      ],
      "a parent getting its child's Shoot": [
        ['aws', 'get', SHOOTS, 'garden-dev/tenant'],
        ['aws', 'get', SEEDS, 'settled'],
      ],
      'a child patching its ManagedSeed': ['patch', 'get'].map((verb) => [
        'settled',
        verb,
        MANAGED_SEEDS,
        'garden/settled',
      ]),
      'a child reading its bootstrap token': [
        onSecret('get', childToken, 'by-token'),
        onSecret('get', 'garden/settings', 'by-account'),
      ],
    },
    'extension-bootstrap-token': {
      'a token read by an extension': [childToken, 'garden-dev/shared'].map((target) =>
        onSecret('get', target, extension('aws')),
      ),
    },
    'namesake-subresource': {
      "the namesake Shoot's subresources": [
        ['aws', 'get', SHOOTS, 'garden/aws', { subresource: 'adminkubeconfig' }],
        ['aws', 'get', SHOOTS, 'garden/aws'],
      ],
    },
    'seed-account-verbs': {
      'an account impersonated': [onAccount('impersonate', 'seed-aws/x'), onAccount('create', 'seed-aws/x', 'token')],
      'all accounts deleted at once': [onAccount('deletecollection', 'seed-aws/'), onAccount('list', 'seed-aws/')],
    },
    'bare-extension-name': {
      'a user named like an extension': [extension('aws', 'extension-x'), extension('aws')].map((by) =>
        onSecret('get', 'garden-dev/shared', by),
      ),
    },
  };
  return [...flatten(common), ...flatten(isCurrent ? current : old)];
}
