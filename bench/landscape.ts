// The fleet under load: 200 seeds with the shoots dealt round-robin, one seed with none, four shared CloudProfiles,
// and a Project and SecretBinding for every five shoots.
import { gardenlet, secretBinding, seed } from '../test/support/gardener.js';
import { accessReview } from '../test/support/server.js';

export const SEED_COUNT = 200;
const CORE = 'core.gardener.cloud';
const IDLE_SEED = 'idle';
const DISTINCT_REQUESTS = 2000;

export const seedOf = (index: number) => `seed-${index % SEED_COUNT}`;
export const addressOf = (index: number) => ({ namespace: `garden-${projectOf(index)}`, name: `shoot-${index}` });
const projectOf = (index: number) => `p${Math.floor(index / 5)}`;
const profileOf = (index: number) => `profile-${index % 4}`;

/** About 2 kB. */
export function shootAt(index: number, seedName = seedOf(index), generation = 0) {
  const time = new Date(Date.UTC(2025, 0, 1, 0, 0, generation)).toISOString();
  const worker = (name: string) => ({
    name,
    minimum: 2,
    maximum: 10,
    machine: { type: 'm5.xlarge', image: { name: 'gardenlinux', version: '1592.1.0' } },
    volume: { type: 'gp3', size: '50Gi' },
    zones: ['eu-west-1a', 'eu-west-1b'],
  });
  const condition = (type: string) => ({
    type,
    status: 'True',
    lastTransitionTime: time,
    lastUpdateTime: time,
    reason: 'HealthCheckSuccessful',
    message: 'All components are healthy.',
  });
  return {
    apiVersion: `${CORE}/v1beta1`,
    kind: 'Shoot',
    metadata: addressOf(index),
    spec: {
      seedName,
      cloudProfileName: profileOf(index),
      secretBindingName: 'cloud',
      region: 'eu-west-1',
      kubernetes: { version: '1.30.4' },
      networking: { type: 'calico', nodes: '10.250.0.0/16', pods: '100.96.0.0/11', services: '100.64.0.0/13' },
      provider: { type: 'aws', workers: ['system', 'general', 'batch'].map(worker) },
    },
    status: {
      seedName,
      conditions: ['APIServer', 'ControlPlane', 'Observability', 'EveryNode', 'SystemComponents'].map(condition),
    },
  };
}

export function* landscapeOf(shoots: number) {
  for (let index = 0; index < SEED_COUNT; index++) yield seed(seedOf(index));
  yield seed(IDLE_SEED);
  for (let index = 0; index < shoots; index++) {
    const { namespace } = addressOf(index);
    if (index % 5 === 0) {
      yield {
        apiVersion: `${CORE}/v1beta1`,
        kind: 'Project',
        metadata: { name: projectOf(index) },
        spec: { namespace },
      };
      yield secretBinding('cloud', namespace);
    }
    yield shootAt(index);
  }
}

/** A review as kube-apiserver sends it for a certificate user, and the answer that it must get. */
function question(seedName: string, allowed: boolean, attributes: object) {
  const { user, groups } = gardenlet(seedName);
  const { spec, ...type } = accessReview(
    { user, groups: [...groups, 'system:authenticated'] },
    { version: 'v1', ...attributes },
  );
  const extra = { 'authentication.kubernetes.io/credential-id': [`X509SHA256=${'0117a900'.repeat(8)}`] };
  return { allowed, review: { ...type, metadata: {}, spec: { ...spec, extra }, status: { allowed: false } } };
}

const cloudSecret = (index: number) => ({ verb: 'get', resource: 'secrets', ...addressOf(index), name: 'cloud' });
const cloudProfile = (index: number) => ({
  verb: 'get',
  group: CORE,
  resource: 'cloudprofiles',
  name: profileOf(index),
});

export const readsCloudSecret = (index: number, seedName = seedOf(index)) =>
  question(seedName, true, cloudSecret(index));

const askedShoots = (shoots: number) =>
  Array.from({ length: DISTINCT_REQUESTS }, (_, position) => (position * 7919) % shoots);

/** The shoots that may be migrated without changing an answer that the workloads expect. */
export function unaskedShoots(shoots: number): number[] {
  const asked = new Set(askedShoots(shoots));
  return Array.from({ length: shoots }, (_, index) => index).filter((index) => !asked.has(index));
}

export function workloadsOf(shoots: number) {
  const asked = askedShoots(shoots);
  const own = asked.map((index, position) => {
    const [seedName, address] = [seedOf(index), addressOf(index)];
    const requests = [
      { verb: 'patch', group: CORE, resource: 'shoots', subresource: 'status', ...address },
      cloudSecret(index),
      { verb: 'update', resource: 'secrets', ...address, name: `${address.name}.ssh-keypair` },
      { verb: 'get', group: CORE, resource: 'projects', name: projectOf(index) },
      {
        verb: 'update',
        group: 'coordination.k8s.io',
        resource: 'leases',
        namespace: 'gardener-system-seed-lease',
        name: seedName,
      },
    ];
    return question(seedName, true, requests[position % requests.length]);
  });
  const mixed = asked.map((index, position) => {
    // Two of every twenty, at places that drift so that all five kinds of `own` request give way evenly.
    const place = (position + Math.floor(position / 20)) % 20;
    if (place === 0) return question(seedOf(index), true, cloudProfile(index));
    return place === 10 ? question(seedOf(index + SEED_COUNT / 2), false, cloudSecret(index)) : own[position];
  });
  const sharedMiss = asked.map((index) => question(IDLE_SEED, false, cloudProfile(index)));
  return { own, mixed, 'shared-miss': sharedMiss };
}

/** AdmissionReviews of updates to a Shoot: of its status, and with a new reference to a Secret that the seed holds. */
export function writesOf(shoots: number) {
  const update = (index: number, object: object, allowed: boolean, subResource?: string) => {
    const { user: username, groups } = gardenlet(seedOf(index));
    const resource = { group: CORE, version: 'v1beta1', resource: 'shoots' };
    const target = { operation: 'UPDATE', resource, subResource, ...addressOf(index) };
    const request = { uid: `${index}`, userInfo: { username, groups }, ...target, object, oldObject: shootAt(index) };
    return { allowed, review: { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request } };
  };
  const asked = askedShoots(shoots).slice(0, 500);
  return {
    status: asked.map((index) => update(index, shootAt(index, seedOf(index), 1), true, 'status')),
    reference: asked.map((index) => {
      const { spec, ...rest } = shootAt(index);
      return update(index, { ...rest, spec: { ...spec, dns: { providers: [{ secretName: 'cloud' }] } } }, true);
    }),
  };
}
