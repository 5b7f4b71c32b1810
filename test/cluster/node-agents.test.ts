import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect } from 'chai';
import fc from 'fast-check';
import { parseAllDocuments } from 'yaml';
import { kindsReadBy } from '../../src/core/populator/field-reads.js';
import { examine } from '../../src/doctor/doctor.js';
import { isAllowed } from '../../src/kube/client/access-review.js';
import { loadCredentials } from '../../src/kube/client/credentials.js';
import { CLUSTER_ROLE_BINDINGS, SECRETS, SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import { readSchemas } from '../../src/kube/schema-sources.js';
import { lookUpField } from '../../src/kube/schemas.js';
import { profileNamed } from '../../src/products/index.js';
import { BACKUP_CRD, BACKUP_PATHS, crd, mapping, TEXT } from '../support/acme-crds.js';
import { needsCluster } from '../support/binaries.js';
import { Hub, statusOf } from '../support/hub.js';
import { eventually, freePort, scratchFolder } from '../support/processes.js';
import {
  ACME,
  acme,
  backup,
  checkedPaths,
  exampleProfile,
  onSecret,
  PROFILE_FILE,
  TO_SECRET,
  TO_SITE,
} from '../support/profile-files.js';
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
  const store = v1('Pod', 'red', 'mirror', {
    spec: {
      nodeName: 'n1',
      containers: [{ name: 'main', image: 'i' }],
      volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'of-mirror' } }],
    },
  });
  store.metadata.annotations = { 'kubernetes.io/config.mirror': 'x' };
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
    await hub.apply(...NODES.map((name) => v1('Node', undefined, name)), store);
    for (const {
      spec: { ephemeralContainers, ...spec },
      ...pod
    } of pods) {
      await hub.apply({ ...pod, spec });
      if (!ephemeralContainers) continue;
      const [resource, name] = [await hub.resourceOf(pod), { ...pod.metadata, subresource: 'ephemeralcontainers' }];
      await hub.admin.replace(resource, name, { ...pod, spec: { ...spec, ephemeralContainers } });
    }
    // What init wrote must be enough, also on a hub that does not let everybody read its schemas.
    await hub.admin.delete(CLUSTER_ROLE_BINDINGS, { name: 'system:discovery' });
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
    await hub.grant('system:serviceaccount:kube-system:node-agent', []);
  });

  describe("the check of a profile's fields", () => {
    const east = { user: 'acme:agent:east', groups: ['acme:agents'] };
    const schemasFor = (sections) => readSchemas(hub.admin, kindsReadBy(acme(sections).fieldReads));
    let other;
    afterEach(() => other?.stop());

    /** Serves a profile whose Backups are in a group of their own. */
    async function serve(group, edge, kubeconfig = hub.adminKubeconfig) {
      const kinds = { ...ACME.kinds, Backup: { ...ACME.kinds.Backup, apiVersion: `${group}/v1` } };
      const grants = [
        { kind: 'Secret', id: 'path', verbs: ['get'], needs: 'path' },
        { kind: 'ConfigMap', id: 'all', verbs: ['get'] },
      ];
      acme({ kinds, grants, edges: [TO_SITE, { ...TO_SECRET, ...edge }] });
      other = await Server.prepare();
      await other.start([`--profile=${PROFILE_FILE}`, `--kubeconfig=${kubeconfig}`]);
    }
    async function install(group) {
      await hub.apply(crd('Backup', 'Namespaced', mapping({ site: TEXT, secretName: TEXT }), group));
      await eventually(() => hub.apply({ ...backup({ site: 'east', secretName: 'key' }), apiVersion: `${group}/v1` }));
    }

    it("finds in the hub's OpenAPI what it finds in the CRD", async () => {
      await hub.apply(BACKUP_CRD);
      const schema = await eventually(async () => {
        const [found] = (await schemasFor({ edges: [TO_SITE] })).values();
        expect(found).not.to.equal(undefined);
        return found;
      });
      expect(checkedPaths(Object.keys(BACKUP_PATHS), () => schema)).to.deep.equal(BACKUP_PATHS);
    });

    it("follows the references of Kubernetes' own schemas, and stops at a RawExtension", async () => {
      const kinds = {
        ...ACME.kinds,
        ControllerRevision: { apiVersion: 'apps/v1', plural: 'controllerrevisions', scope: 'Namespaced' },
      };
      const [schema] = (await schemasFor({ kinds, edges: [{ ...TO_SITE, on: 'ControllerRevision' }] })).values();
      const found = checkedPaths(['data.any.name', 'dta'], () => schema, 'ControllerRevision', { kinds });
      expect(found['data.any.name']).to.equal('unchecked');
      expect(found.dta).to.include('has no field dta');
      const metadata = schema.components['io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta'].properties;
      expect(lookUpField(undefined, ['metadata', '?']).fields).to.have.members(Object.keys(metadata));
    });

    it('ends a question and serve on an unknown field, which is a fault to the doctor', async () => {
      const slipped = join(folder, 'slipped.yaml');
      const text = readFileSync(PROFILE, 'utf8').replace('secret.secretName', 'secret.name');
      writeFileSync(slipped, text);
      const line = text.split('\n').findIndex((one) => one.includes('volumes[].secret.name')) + 1;
      const error = `slipped.yaml:${line}: edges[1].from[7]: Pod has no field spec.volumes[].secret.name`;
      const flags = [`--profile=${slipped}`, `--kubeconfig=${hub.adminKubeconfig}`];
      const asked = await runSeedgate(['who-can', 'get', 'secrets/key', '-n', 'red', ...flags]);
      other = await Server.prepare();
      await other.start(flags).catch(() => undefined);
      for (const { code, stderr } of [asked, await other.program.result()]) {
        expect(code).to.equal(2);
        expect(stderr).to.include(error);
      }
      const credentials = await loadCredentials(hub.adminKubeconfig);
      const diagnose = (file) => examine({ profile: profileNamed(file), credentials }, ['fields']);
      expect((await diagnose(PROFILE)).map(({ status }) => status)).to.deep.equal(['ok']);
      const [{ status, message }] = await diagnose(slipped);
      expect([status, message.includes(error)]).to.deep.equal(['fault', true]);
    });

    it('has serve wait for a hub that it cannot reach, and take up a CRD that comes later', async () => {
      const port = await freePort();
      await serve(
        'late.example',
        {},
        await hub.kubeconfigFor('admin', ['system:masters'], `https://127.0.0.1:${port}`),
      );
      const settings = { verb: 'get', resource: 'configmaps', namespace: 'ops', name: 'settings' };
      await eventually(() => expect(other.program.stderr).to.include('cannot read a schema'));
      expect(await other.ask(east, settings)).to.equal('unavailable');
      const relay = createServer((socket) => pipeline(socket, connect(hub.port, '127.0.0.1'), socket, () => undefined));
      relay.listen(port, '127.0.0.1');
      try {
        await other.ready();
        expect(await other.ask(east, settings)).to.equal('allow');
        await install('late.example');
        await eventually(async () => expect(await other.ask(east, onSecret('get'))).to.equal('allow'));
      } finally {
        relay.close();
      }
    });

    it('has serve allow nothing by a later CRD that lacks a field, and end', async () => {
      await serve('lacking.example', { where: { 'spec.revokedAt': [''] } });
      await other.ready();
      await install('lacking.example');
      const answers = new Set();
      for (let answer = ''; answer !== 'ended'; answers.add(answer)) {
        answer = await other.ask(east, onSecret('get')).catch(() => 'ended');
      }
      expect([...answers]).not.to.include('allow');
      const { code, stderr } = await other.program.result();
      expect([code, stderr.includes('Backup has no field spec.revokedAt')]).to.deep.equal([2, true]);
    });
  });
});
