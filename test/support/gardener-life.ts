import { expect } from 'chai';
import { editApproval } from '../../src/install/approvals.js';
import { hasStatus } from '../../src/kube/client/errors.js';
import * as kube from '../../src/kube/resources.js';
import * as gardener from '../../src/products/gardener/resources.js';
import { managedSeed, secret, secretBinding, seed, shoot } from './gardener.js';
import {
  addressOf,
  backupEntry,
  fleetOf,
  gardenletObject,
  ISSUER,
  issuerSecret,
  make,
  MANAGED_ISSUER,
  resourceOf,
  seedRequest,
} from './gardener-fleet.js';
import { statusOf } from './hub.js';
import { eventually } from './processes.js';
import { openWatch, settlesOn } from './scripted-agent.js';
import { step, STEPS_TIMEOUT_MS } from './steps.js';

const { CERTIFICATE_SIGNING_REQUESTS, CONFIG_MAPS, CORE_EVENTS, LEASES, NAMESPACES, SECRETS } = kube;
const { BACKUP_BUCKETS, BACKUP_ENTRIES, INTERNAL_SECRETS, MANAGED_SEEDS, SEEDS, SHOOT_STATES, SHOOTS } = gardener;

const FINALIZER = { metadata: { finalizers: ['gardener.cloud/gardenlet'] } };
const NO_FINALIZER = { metadata: { finalizers: null } };

/** A gardenlet's calls. Like a real one it retries, since the graph hears of each change a moment later. */
function scripted(client) {
  return {
    client,
    get: (resource, target) =>
      eventually(async () => expect(await client.get(resource, addressOf(target))).to.be.an('object')),
    create: (object) =>
      eventually(() => client.create(resourceOf(object), { namespace: object.metadata.namespace }, object)),
    patch: (resource, target, changes, subresource?) =>
      eventually(() => client.mergePatch(resource, { ...addressOf(target), subresource }, changes)),
    /** An object that is already gone will do, but a refusal will not. */
    delete: (resource, target) =>
      eventually(() =>
        client.delete(resource, addressOf(target)).catch((error) => hasStatus(error, 404) || Promise.reject(error)),
      ),
  };
}

/** Declares a test of the whole life of the gardenlet `east`. The admin plays the rest of Gardener. */
export function gardenletLife(profile: string, hubOf): void {
  const { isCurrent, backup, bucket, token } = fleetOf(profile);
  const SHOP = 'garden-dev/shop';
  const buckets = {};
  const projectObjects = [
    ...['.ca-cluster', '.ssh-keypair', '.monitoring'].map((suffix) => [SECRETS, SHOP + suffix]),
    ...(isCurrent
      ? [
          [CONFIG_MAPS, `${SHOP}.ca-cluster`],
          [INTERNAL_SECRETS, `${SHOP}.ca-client`],
        ]
      : []),
  ];
  let gated, hub, east, west, nested;

  const agentNamed = async (name) => scripted(await gated.agentClient(name));
  const issuerOf = async (target) => `dev--${(await hub.admin.get(SHOOTS, addressOf(target))).metadata.uid}`;

  /** Asks for the seed's certificate with the token, and then acts as if it had been issued. */
  async function bootstrap(name, tokenSecret) {
    const bearer = `${atob(tokenSecret.data['token-id'])}.${atob(tokenSecret.data['token-secret'])}`;
    await scripted(await hub.connect(hub.writeKubeconfig({ token: bearer }))).create(await seedRequest(name));
    const agent = await agentNamed(name);
    await agent.get(CERTIFICATE_SIGNING_REQUESTS, `request-of-${name}`);
    await agent.delete(SECRETS, `kube-system/${tokenSecret.metadata.name}`);
    expect(await hub.admin.get(SECRETS, tokenSecret.metadata)).to.equal(undefined);
    return agent;
  }

  async function createBucket(agent, seedName) {
    const name = (buckets[seedName] = (await hub.admin.get(SEEDS, { name: seedName })).metadata.uid);
    const generatedSecretRef = { namespace: 'garden', name: `generated-bucket-${name}` };
    await agent.create(bucket(name, seedName, `garden/backup-of-${seedName}`));
    await agent.patch(BACKUP_BUCKETS, name, FINALIZER);
    await agent.patch(SECRETS, `garden/backup-of-${seedName}`, FINALIZER);
    await agent.patch(BACKUP_BUCKETS, name, { status: { generatedSecretRef } }, 'status');
    await agent.create(secret(generatedSecretRef.name, 'garden'));
    await agent.patch(SECRETS, `garden/${generatedSecretRef.name}`, { stringData: { key: 'rotated' } });
  }

  before(async () => {
    ({ hub } = gated = hubOf());
    const requests = {
      apiGroups: [CERTIFICATE_SIGNING_REQUESTS.group],
      resources: [CERTIFICATE_SIGNING_REQUESTS.plural],
    };
    await hub.grant('system:bootstrappers', [{ ...requests, verbs: ['create'] }], 'Group');
    await hub.apply(...['east', 'west'].map((name) => secret(`backup-of-${name}`, 'garden')));
    for (const name of ['east', 'west']) await editApproval(hub.admin, name, () => [`Secret:garden/backup-of-${name}`]);
  });

  it('does all its work from joining to leaving', async () => {
    await step('joins with a hand-made token and deletes it', async () => {
      const handMade = token('nothing', { id: 'manual' });
      await hub.apply(handMade);
      east = await bootstrap('east', handMade);
      west = await agentNamed('west');
    });

    await step('registers its Seed and starts its watches', async () => {
      for (const [agent, name] of [
        [east, 'east'],
        [west, 'west'],
      ]) {
        await agent.create(seed(name, { spec: backup(`garden/backup-of-${name}`) }));
        await agent.patch(SEEDS, name, FINALIZER);
        await agent.get(SECRETS, `garden/backup-of-${name}`);
      }
      if (isCurrent) await east.create(gardenletObject('east', backup('garden/backup-of-east')));
      for (const resource of [SEEDS, SHOOTS, MANAGED_SEEDS]) {
        await openWatch(east.client, resource, { query: { labelSelector: 'name.seed.gardener.cloud/east=true' } });
        expect(await statusOf(east.client.list(resource, { query: { labelSelector: 'foo!=bar' } }))).to.equal(
          isCurrent ? 403 : 200,
        );
      }
      await openWatch(east.client, SECRETS, { namespace: 'seed-east' });
    });

    await step('sends heartbeats', async () => {
      await east.create(make(LEASES, 'gardener-system-seed-lease/east'));
      await east.patch(LEASES, 'gardener-system-seed-lease/east', { spec: { holderIdentity: 'east' } });
      await east.patch(
        SEEDS,
        'east',
        { status: { conditions: [{ type: 'GardenletReady', status: 'True' }] } },
        'status',
      );
    });

    await step('creates its bucket', async () => {
      await createBucket(east, 'east');
      await createBucket(west, 'west');
    });

    await step('reconciles a Shoot', async () => {
      await hub.apply(secret('shop'), secretBinding('shop'), shoot('shop', 'east'));
      await east.patch(SHOOTS, SHOP, FINALIZER);
      await east.get(NAMESPACES, 'garden-dev');
      await east.get(gardener.SECRET_BINDINGS, SHOP);
      await east.get(SECRETS, SHOP);
      for (const [resource, target] of [...projectObjects, [SHOOT_STATES, SHOP]]) {
        await east.create(make(resource, target));
        await east.patch(resource, target, { metadata: { labels: { reconciled: 'true' } } });
      }
      await east.create(backupEntry('shop', 'east', buckets.east));
      await east.create(make(CORE_EVENTS, 'garden-dev/reconciled', { involvedObject: addressOf(SHOP) }));
      await east.patch(SHOOTS, SHOP, { status: { seedName: 'east' } }, 'status');
      if (!isCurrent) return;
      await hub.admin.mergePatch(SHOOTS, addressOf(SHOP), MANAGED_ISSUER);
      await east.create(issuerSecret(await issuerOf(SHOP), 'shop'));
      await east.patch(SECRETS, `${ISSUER}/${await issuerOf(SHOP)}`, { stringData: { jwks: 'rotated' } });
    });

    await step('migrates it to another seed', async () => {
      await hub.admin.mergePatch(SHOOTS, addressOf(SHOP), { spec: { seedName: 'west' } });
      await east.patch(SHOOT_STATES, SHOP, { spec: { gardener: [] } });
      await east.patch(BACKUP_ENTRIES, SHOP, { spec: { seedName: 'west' } });
      await east.patch(SHOOTS, SHOP, { status: { seedName: 'west' } }, 'status');

      await west.patch(SHOOTS, SHOP, { status: { lastOperation: { type: 'Restore', state: 'Processing' } } }, 'status');
      await west.get(SHOOT_STATES, SHOP);
      await west.create(backupEntry('source-shop', 'west', buckets.east, 'shop'));
      await west.patch(BACKUP_ENTRIES, SHOP, { spec: { bucketName: buckets.west } });
      await west.get(SECRETS, `garden/generated-bucket-${buckets.east}`);
      await west.delete(BACKUP_ENTRIES, 'garden-dev/source-shop');
      await settlesOn(403, () => west.client.get(SECRETS, addressOf(`garden/generated-bucket-${buckets.east}`)));
      await west.delete(BACKUP_ENTRIES, 'garden-dev/source-shop');
      await settlesOn(403, () => east.client.get(SECRETS, addressOf(SHOP)));
    });

    await step('bootstraps a ManagedSeed, whose gardenlet registers the Seed of the template', async () => {
      const spec = backup('garden/nested-backup');
      await hub.apply(shoot('nested', 'east', {}, 'garden'), managedSeed('nested', 'nested', 'BootstrapToken', spec));
      await east.patch(MANAGED_SEEDS, 'garden/nested', FINALIZER);
      await east.create(secret('nested-backup', 'garden'));
      await east.patch(SECRETS, 'garden/nested-backup', { stringData: { key: 'rotated' } });
      await east.create(token('nested'));
      await east.get(SECRETS, `kube-system/${token('nested').metadata.name}`);

      nested = await bootstrap('nested', token('nested'));
      await nested.get(MANAGED_SEEDS, 'garden/nested');
      await nested.create(seed('nested', { spec }));
      await nested.get(SECRETS, 'garden/nested-backup');
      await east.get(SEEDS, 'nested');
      await east.patch(MANAGED_SEEDS, 'garden/nested', { status: { observedGeneration: 1 } }, 'status');
    });

    await step('deletes it all', async () => {
      await hub.admin.delete(MANAGED_SEEDS, addressOf('garden/nested'));
      await east.delete(SEEDS, 'nested');
      await east.delete(SECRETS, 'garden/nested-backup');
      await east.patch(MANAGED_SEEDS, 'garden/nested', NO_FINALIZER);
      // The hosting Shoot never had an issuer Secret.
      if (isCurrent) {
        await hub.admin.mergePatch(
          NAMESPACES,
          { name: 'garden' },
          { metadata: { labels: { 'project.gardener.cloud/name': 'dev' } } },
        );
        await east.delete(SECRETS, `${ISSUER}/${await issuerOf('garden/nested')}`);
      }

      await hub.admin.delete(SHOOTS, addressOf(SHOP));
      if (isCurrent) await west.delete(SECRETS, `${ISSUER}/${await issuerOf(SHOP)}`);
      const ofShop = [...projectObjects, [SHOOT_STATES, SHOP], [BACKUP_ENTRIES, SHOP]];
      for (const [resource, target] of ofShop) await west.delete(resource, target);
      await west.patch(SHOOTS, SHOP, NO_FINALIZER);

      await east.delete(SEEDS, 'east');
      await east.delete(BACKUP_BUCKETS, buckets.east);
      await east.delete(SECRETS, `garden/generated-bucket-${buckets.east}`);
      await east.patch(SECRETS, 'garden/backup-of-east', NO_FINALIZER);
      await east.patch(BACKUP_BUCKETS, buckets.east, NO_FINALIZER);
      await settlesOn(403, () => east.client.get(SECRETS, addressOf(`garden/generated-bucket-${buckets.east}`)));
      await east.delete(BACKUP_BUCKETS, buckets.east);
      await east.patch(SEEDS, 'east', NO_FINALIZER);

      const rest = [
        [SHOOTS, SHOP],
        [MANAGED_SEEDS, 'garden/nested'],
        [SEEDS, 'nested'],
        [BACKUP_BUCKETS, buckets.east],
        [SEEDS, 'east'],
      ];
      for (const [resource, target] of [...ofShop, ...rest]) {
        expect(await hub.admin.get(resource, addressOf(target)), target).to.equal(undefined);
      }
    });
  }).timeout(STEPS_TIMEOUT_MS);
}
