import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { parseAllDocuments } from 'yaml';
import { examine } from '../../src/install/doctor/doctor.js';
import { loadCredentials } from '../../src/kube/credentials.js';
import { SECRETS, SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import { isAllowed } from '../../src/kube/reviews.js';
import { profileNamed } from '../../src/products/index.js';
import { needsCluster } from '../support/binaries.js';
import { Hub, statusOf } from '../support/hub.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { exampleProfile } from '../support/profile-files.js';
import { runSeedgate } from '../support/seedgate.js';
import { Server } from '../support/server.js';

const PROFILE = exampleProfile('node-agents');
const NODES = ['n1', 'n2'];
const PODS = 40;
const v1 = (kind, namespace, name, rest?) => ({ apiVersion: 'v1', kind, metadata: { namespace, name }, ...rest });

// Each way for a Pod to name an object. Those of a container go into one of the three sorts.
const IN_CONTAINER = [
  (name) => ({ env: [{ name: 'A', valueFrom: { secretKeyRef: { name, key: 'k' } } }] }),
  (name) => ({ env: [{ name: 'A', valueFrom: { configMapKeyRef: { name, key: 'k' } } }] }),
  (name) => ({ envFrom: [{ secretRef: { name } }] }),
  (name) => ({ envFrom: [{ configMapRef: { name } }] }),
];
const CLAIM = { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } };
const AS_VOLUME = [
  (name) => ({ secret: { secretName: name } }),
  (name) => ({ configMap: { name } }),
  (name) => ({ persistentVolumeClaim: { claimName: name } }),
  (name) => ({ projected: { sources: [{ secret: { name } }, { configMap: { name } }] } }),
  (name) => ({ csi: { driver: 'd', nodePublishSecretRef: { name } } }),
  (name) => ({ azureFile: { shareName: 's', secretName: name } }),
  (name) => ({ cephfs: { monitors: ['m'], secretRef: { name } } }),
  (name) => ({ cinder: { volumeID: 'v', secretRef: { name } } }),
  (name) => ({ flexVolume: { driver: 'd', secretRef: { name } } }),
  (name) => ({ iscsi: { targetPortal: 't', iqn: 'iqn.2020-01.example:a', lun: 0, secretRef: { name } } }),
  (name) => ({ rbd: { monitors: ['m'], image: 'i', secretRef: { name } } }),
  (name) => ({ scaleIO: { gateway: 'g', system: 's', volumeName: 'v', secretRef: { name } } }),
  (name) => ({ storageos: { volumeName: 'v', secretRef: { name } } }),
  () => ({ ephemeral: { volumeClaimTemplate: CLAIM } }),
  () => ({ emptyDir: {} }),
];
const WAYS = [
  ['imagePullSecrets', (name) => ({ name })],
  ...AS_VOLUME.map((source) => ['volumes', (name, id) => ({ name: id, ...source(name) })]),
  ...['containers', 'initContainers', 'ephemeralContainers'].flatMap((list) =>
    IN_CONTAINER.map((use) => [list, (name, id) => ({ name: id, image: 'i', ...use(name) })]),
  ),
];

/** The first Pods take one way each, under a name of its own. Their other references are shared with other Pods. */
function randomPods() {
  const reference = fc.tuple(fc.constantFrom(...WAYS), fc.constantFrom('shared-a', 'shared-b', 'shared-c'));
  const choices = fc.record({
    namespace: fc.constantFrom('red', 'blue'),
    nodeName: fc.constantFrom(...NODES),
    references: fc.array(reference, { maxLength: 1 }),
  });
  return fc.sample(choices, { seed: 12, numRuns: PODS }).map(({ namespace, nodeName, references }, index) => {
    const spec = { nodeName: index === PODS - 1 ? undefined : nodeName, containers: [{ name: 'main', image: 'i' }] };
    const all = [[WAYS[index % WAYS.length], `own-${index}`], ...references];
    for (const [position, [[list, entry], name]] of all.entries())
      (spec[list] ??= []).push(entry(name, `r${position}`));
    return v1('Pod', namespace, `pod-${index}`, { spec });
  });
}

describe('the node-agents profile, installed by init', () => {
  needsCluster();
  const [folder, pods, profile] = [scratchFolder(), randomPods(), profileNamed(PROFILE)];
  const mirror = v1('Pod', 'red', 'mirror', {
    spec: {
      nodeName: 'n1',
      containers: [{ name: 'main', image: 'i' }],
      volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'of-mirror' } }],
    },
  });
  mirror.metadata.annotations = { 'kubernetes.io/config.mirror': 'x' };
  let hub, server;

  const questionsOn = (some) => [
    ...some.flatMap(({ metadata: { namespace, name } }) => [
      { verb: 'get', resource: 'pods', namespace, name },
      ...['secrets', 'configmaps', 'persistentvolumeclaims'].map((resource) => ({
        verb: 'get',
        resource,
        namespace,
        name: name.replace('pod', 'own'),
      })),
      { verb: 'get', resource: 'persistentvolumeclaims', namespace, name: `${name}-r0` },
    ]),
    ...['red', 'blue'].flatMap((namespace) =>
      ['shared-a', 'shared-b', 'shared-c', 'of-mirror', ''].flatMap((name) =>
        [
          ['watch', 'secrets'],
          ['update', 'secrets'],
          ['list', 'configmaps'],
          ['get', 'persistentvolumeclaims'],
        ].map(([verb, resource]) => ({ verb, resource, namespace, name })),
      ),
    ),
    ...['In', 'NotIn'].flatMap((operator) =>
      ['list', 'watch'].map((verb) => ({
        verb,
        resource: 'pods',
        fieldSelector: { requirements: [{ key: 'spec.nodeName', operator, values: ['n1'] }] },
      })),
    ),
    { verb: 'list', resource: 'pods' },
    { verb: 'watch', resource: 'pods', namespace: 'red', name: 'mirror' },
  ];

  /** Returns how many were allowed. */
  async function compare(questions) {
    const allowedTo = async (userOf) => {
      const allowed = [];
      for (const node of NODES) {
        const answers = await Promise.all(questions.map((asked) => isAllowed(hub.admin, userOf(node), asked)));
        allowed.push(
          ...questions.filter((_, index) => answers[index]).map((asked) => `${node} ${JSON.stringify(asked)}`),
        );
      }
      return allowed;
    };
    const ofKubelets = await allowedTo((node) => ({ user: `system:node:${node}`, groups: ['system:nodes'] }));
    expect(await allowedTo(profile.identity.userOf)).to.deep.equal(ofKubelets);
    return ofKubelets.length;
  }

  before(async () => {
    server = await Server.prepare();
    const written = await runSeedgate(['init', `--profile=${PROFILE}`, `--url=${server.url}`, `--out=${folder}`]);
    expect(written).to.include({ code: 0, stderr: '' });
    const read = (file) => readFileSync(join(folder, file), 'utf8');
    const flags = read('kube-apiserver/authorization-config.flags').trim().split('\n');
    hub = await Hub.start({ flags: [...flags, '--disable-admission-plugins=ServiceAccount'] });
    await hub.apply(
      ...parseAllDocuments(`${read('rbac.yaml')}---\n${read('registration.yaml')}`).map((one) => one.toJS()),
    );
    await hub.apply(...NODES.map((name) => v1('Node', undefined, name)), mirror);
    for (const {
      spec: { ephemeralContainers, ...spec },
      ...pod
    } of pods) {
      await hub.apply({ ...pod, spec });
      if (!ephemeralContainers) continue;
      const [resource, name] = [await hub.resourceOf(pod), { ...pod.metadata, subresource: 'ephemeralcontainers' }];
      await hub.admin.replace(resource, name, { ...pod, spec: { ...spec, ephemeralContainers } });
    }
    await server.start([
      `--profile=${PROFILE}`,
      `--kubeconfig=${await hub.kubeconfigFor('system:serviceaccount:seedgate:seedgate')}`,
      `--tls-cert-file=${join(folder, 'serve/tls.crt')}`,
      `--tls-private-key-file=${join(folder, 'serve/tls.key')}`,
      `--client-ca-file=${join(folder, 'serve/ca.crt')}`,
      '--refusal-grace=0s',
    ]);
    await server.ready();
  });
  after(() => Promise.all([server?.stop(), hub?.stop()]));

  it("gives the answers of the API server's Node authorizer, also once Pods are gone", async () => {
    const before = await eventually(() => compare(questionsOn(pods)));
    expect(before).to.be.above(2 * PODS);
    const gone = pods.filter((_, index) => index % 4 === 0);
    for (const pod of gone)
      await hub.admin.call({
        method: 'DELETE',
        path: `/api/v1/namespaces/${pod.metadata.namespace}/pods/${pod.metadata.name}?gracePeriodSeconds=0`,
      });
    expect(await eventually(() => compare(questionsOn(gone)))).to.be.above(0);
  });

  it('knows the node from the token of a real Pod, and gives an unbound token nothing', async () => {
    const name = { namespace: 'kube-system', name: 'node-agent' };
    const spec = {
      serviceAccountName: name.name,
      nodeName: 'n1',
      containers: [{ name: 'main', image: 'i' }],
      imagePullSecrets: [{ name: 'pull' }],
    };
    await hub.apply(
      v1('ServiceAccount', name.namespace, name.name),
      v1('Pod', name.namespace, 'agent', { spec }),
      v1('Secret', name.namespace, 'pull'),
    );
    const statuses = async (boundObjectRef) => {
      const { status } = await hub.admin.create(
        SERVICE_ACCOUNTS,
        { ...name, subresource: 'token' },
        { spec: { boundObjectRef } },
      );
      const client = await hub.connect(hub.writeKubeconfig({ token: status.token }));
      return Promise.all(['pull', 'other'].map((secret) => statusOf(client.get(SECRETS, { ...name, name: secret }))));
    };
    await eventually(async () =>
      expect(await statuses({ apiVersion: 'v1', kind: 'Pod', name: 'agent' })).to.deep.equal([200, 403]),
    );
    expect(await statuses(undefined)).to.deep.equal([403, 403]);
  });

  it('satisfies the doctor, until the account is bound to a role', async () => {
    const sound = await runSeedgate(['doctor', `--profile=${PROFILE}`, `--kubeconfig=${hub.adminKubeconfig}`]);
    expect(sound.code, sound.stdout).to.equal(0);
    await hub.grant('system:serviceaccount:kube-system:node-agent', [
      { apiGroups: [''], resources: ['secrets'], verbs: ['get'] },
    ]);
    const credentials = await loadCredentials(hub.adminKubeconfig);
    const [{ message }] = await examine({ profile, credentials, serveUser: undefined }, ['bypasses']);
    expect(message).to.include('node-agent what seedgate confines: get secrets');
  });
});
