import { expect } from 'chai';
import { applyGuard } from '../../src/guard/apply.js';
import { BINDINGS, POLICIES, renderGuard } from '../../src/guard/render.js';
import { pathOf } from '../../src/kube/client/client.js';
import { CERTIFICATE_SIGNING_REQUESTS, CONFIG_MAPS, NAMESPACES, SECRETS } from '../../src/kube/resources.js';
import { needsCluster } from '../support/binaries.js';
import { AWKWARD_NAMES, guardOf, OWNER } from '../support/guards.js';
import { Hub, statusOf } from '../support/hub.js';
import { eventually } from '../support/processes.js';
import { signingRequest } from '../support/scripted-agent.js';
import { describeCel } from './policies/cel.js';

const custom = (kind) => ({
  group: 'example.com',
  version: 'v1',
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: false,
});
const [WIDGETS, GADGETS] = [custom('Widget'), custom('Gadget')];
const DEPLOYMENTS = { group: 'apps', version: 'v1', kind: 'Deployment', plural: 'deployments', namespaced: true };
const [ADMITTED, REFUSED] = [200, 422];
const DRY_RUN = { query: { dryRun: 'All' } };
const OWNED = { ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: 'gone', uid: '1' }] };

describe('guards on a real kube-apiserver', () => {
  needsCluster();
  let hub, owner;

  const clientFor = (user) => hub.clientFor(user, ['system:masters']);
  const at = (namespace, name) => ({ namespace, name });
  const configMap = (namespace, name, metadata = {}) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name, ...metadata },
    data: { 'app.yaml': 'a', other: 'a' },
  });
  // Dry runs pass through admission like any request, and leave the objects as the next test expects them.
  const patch = (resource, address, body, client = hub.admin) =>
    statusOf(client.mergePatch(resource, address, body, DRY_RUN));
  const remove = (resource, address, client = hub.admin) => statusOf(client.delete(resource, address, DRY_RUN));
  const create = (object, client = hub.admin) =>
    statusOf(client.create(CONFIG_MAPS, { namespace: object.metadata.namespace }, object, DRY_RUN));

  async function apply(guard, client = hub.admin, timeoutMs = 45_000) {
    const report = { warnings: [], changes: [], proofs: [] };
    await applyGuard(client, guard, timeoutMs, {
      warned: (warning) => report.warnings.push(warning),
      changed: ({ object, action }) => action !== 'unchanged' && report.changes.push(`${object} ${action}`),
      probed: ({ resource, obstacle = 'in force' }) => report.proofs.push(`${resource}: ${obstacle}`),
    });
    return report;
  }
  const failureOf = (...args) => apply(...args).then(() => 'no error', String);

  before(async () => {
    hub = await Hub.start();
    owner = await clientFor(OWNER);
    await hub.install([WIDGETS], { withStatus: true });
  });
  after(() => hub?.stop());

  describeCel(() => hub);

  describe('once applied', () => {
    const [whole, tagged, web] = [at('whole', 'a'), at('tagged', 'a'), at('named', 'web')];
    const widget = { name: 'a' };
    const labels = { 'example.com/managed': 'true' };
    const widgetFields = (value) => ({ spec: Object.fromEntries(AWKWARD_NAMES.map((name) => [name, value])) });
    const guard = guardOf('platform', [
      { name: 'whole', resources: ['configmaps', 'secrets'], namespaces: ['whole'], alsoAllowed: AWKWARD_NAMES },
      { name: 'tagged', namespaces: ['tagged'], labels, fields: [['data', 'app.yaml'], 'metadata.finalizers'] },
      { name: 'named', namespaces: ['named'], names: ['kept'], operations: ['DELETE'] },
      { name: 'web', apiVersion: 'apps/v1', resources: ['deployments', 'deployments/scale'], names: ['web'] },
      { name: 'shell', resources: ['pods/exec'] },
      {
        name: 'widgets',
        apiVersion: 'example.com/v1',
        resources: ['widgets', 'gadgets'],
        fields: AWKWARD_NAMES.map((name) => ['spec', name]),
      },
    ]);
    let report;

    before(async () => {
      const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'web' }] } };
      await hub.apply(
        configMap('whole', 'a'),
        configMap('whole', 'owned', OWNED),
        configMap('tagged', 'a', { labels }),
        configMap('tagged', 'plain'),
        configMap('named', 'kept'),
        configMap('named', 'other'),
        {
          apiVersion: 'apps/v1',
          kind: 'Deployment',
          metadata: web,
          spec: { selector: { matchLabels: labels }, template },
        },
        { apiVersion: 'example.com/v1', kind: 'Widget', metadata: widget, ...widgetFields(1) },
      );
      report = await apply(guard, owner);
    });

    it('was shown to be in force wherever it can be, though the designated user applied it', () => {
      expect(report.warnings).to.deep.equal([]);
      expect(report.proofs.filter((proof) => !proof.endsWith('in force'))).to.deep.equal([
        'pods/exec: it takes no dry-run patch',
        'gadgets.example.com: the cluster does not serve it yet',
      ]);
      expect(report.proofs).to.include.members(['secrets: in force', 'deployments.apps/scale: in force']);
    });

    it('refuses an admin, and admits the designated user', async () => {
      const attempts = (client) =>
        Promise.all([
          patch(CONFIG_MAPS, whole, { data: { other: 'b' } }, client),
          patch(CONFIG_MAPS, whole, { data: null }, client),
          patch(CONFIG_MAPS, whole, { immutable: true }, client),
          create(configMap('whole', 'new'), client),
          remove(CONFIG_MAPS, whole, client),
        ]);
      expect(await attempts(hub.admin)).to.deep.equal(Array(5).fill(REFUSED));
      expect(await attempts(owner)).to.deep.equal(Array(5).fill(ADMITTED));
    });

    it('leaves metadata, status, unlisted fields and unlisted operations open', async () => {
      const statuses = await Promise.all([
        patch(CONFIG_MAPS, whole, { metadata: { labels: { a: 'b' }, annotations: { a: 'b' } } }),
        patch(WIDGETS, { ...widget, subresource: 'status' }, { status: { ready: true } }),
        patch(DEPLOYMENTS, { ...web, subresource: 'status' }, { status: { replicas: 1 } }),
        patch(CONFIG_MAPS, tagged, { data: { other: 'b' } }),
        patch(CONFIG_MAPS, at('named', 'kept'), { data: null }),
      ]);
      expect(statuses).to.deep.equal(Array(5).fill(ADMITTED));
    });

    it('selects by label, and protects that label', async () => {
      expect(await patch(CONFIG_MAPS, tagged, { data: { 'app.yaml': 'b' } })).to.equal(REFUSED);
      expect(await patch(CONFIG_MAPS, tagged, { metadata: { finalizers: ['example.com/a'] } })).to.equal(REFUSED);
      expect(await patch(CONFIG_MAPS, tagged, { metadata: { labels: null } })).to.equal(REFUSED);
      expect(await patch(CONFIG_MAPS, at('tagged', 'plain'), { metadata: { labels } })).to.equal(REFUSED);
      expect(await patch(CONFIG_MAPS, at('tagged', 'plain'), { data: null })).to.equal(ADMITTED);
    });

    it('selects by name, in a collection delete too', async () => {
      expect(await remove(CONFIG_MAPS, at('named', 'kept'))).to.equal(REFUSED);
      expect(await remove(CONFIG_MAPS, at('named', 'other'))).to.equal(ADMITTED);
      const path = pathOf(CONFIG_MAPS, { namespace: 'named' });
      expect(await statusOf(hub.admin.call({ method: 'DELETE', path, ...DRY_RUN }))).to.equal(REFUSED);
    });

    it('guards the subresources that are listed', async () => {
      const scale = (client) => patch(DEPLOYMENTS, { ...web, subresource: 'scale' }, { spec: { replicas: 9 } }, client);
      expect([await scale(hub.admin), await scale(owner)]).to.deep.equal([REFUSED, ADMITTED]);
      const exec = (client) =>
        statusOf(client.call({ method: 'POST', path: '/api/v1/namespaces/named/pods/none/exec' }));
      expect([await exec(hub.admin), await exec(owner)]).to.deep.equal([REFUSED, 404]);
    });

    it('lets the garbage collector and the namespace controller clean up, and do nothing else', async () => {
      const collector = await clientFor('system:serviceaccount:kube-system:generic-garbage-collector');
      const namespaces = await clientFor('system:serviceaccount:kube-system:namespace-controller');
      const owned = at('whole', 'owned');
      expect(await remove(CONFIG_MAPS, owned, collector)).to.equal(ADMITTED);
      expect(await patch(CONFIG_MAPS, owned, { metadata: { ownerReferences: null } }, collector)).to.equal(ADMITTED);
      expect(await remove(CONFIG_MAPS, whole, namespaces)).to.equal(ADMITTED);
      expect(await remove(CONFIG_MAPS, whole, collector)).to.equal(REFUSED);
      expect(await patch(CONFIG_MAPS, owned, { data: null }, collector)).to.equal(REFUSED);
      expect(await remove(WIDGETS, widget, namespaces)).to.equal(REFUSED);
    });

    it('lets nobody hand a guarded object to the garbage collector', async () => {
      expect(await patch(CONFIG_MAPS, whole, { metadata: OWNED })).to.equal(REFUSED);
      expect(await patch(CONFIG_MAPS, at('named', 'kept'), { metadata: OWNED })).to.equal(REFUSED);
      expect(await patch(DEPLOYMENTS, { ...web, subresource: 'status' }, { metadata: OWNED })).to.equal(REFUSED);
    });

    it('takes user names literally', async () => {
      for (const user of AWKWARD_NAMES) {
        expect(await remove(CONFIG_MAPS, whole, await clientFor(user)), user).to.equal(ADMITTED);
      }
      for (const user of ['a', 'A', 'two', 'backslash', 'grosse', `${OWNER}2`]) {
        expect(await remove(CONFIG_MAPS, whole, await clientFor(user)), user).to.equal(REFUSED);
      }
    });

    it('takes field names literally', async () => {
      for (const name of AWKWARD_NAMES) {
        expect(await patch(WIDGETS, widget, { spec: { [name]: 2 } }), name).to.equal(REFUSED);
        expect(await patch(WIDGETS, widget, { spec: { [`${name}2`]: 2 } }), name).to.equal(ADMITTED);
      }
    });

    it('guards a kind that is installed later, and its definition', async () => {
      await hub.install([GADGETS]);
      const gadget = { apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'a' } };
      expect(await statusOf(hub.admin.create(GADGETS, {}, gadget))).to.equal(REFUSED);
      const definitions = await hub.resourceOf({
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
      });
      expect(await remove(definitions, { name: 'gadgets.example.com' })).to.equal(REFUSED);
    });

    it('is stored just as it was rendered, so applying it again changes nothing', async () => {
      for (const { policy } of renderGuard(guard)) {
        expect((await hub.admin.get(POLICIES, policy.metadata)).spec).to.deep.equal(policy.spec);
      }
      expect((await apply(guard)).changes).to.deep.equal([]);
    });

    it('is not called in force by a user who may send no probe', async () => {
      const reader = await hub.clientFor('reader');
      await hub.grant('reader', [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
      await eventually(() => reader.list(SECRETS));
      expect(await failureOf(guard, reader)).to.match(/none could be probed: .*cannot create/);
    });
  });

  describe('subresources that are not listed', () => {
    const PODS = { group: '', version: 'v1', kind: 'Pod', plural: 'pods', namespaced: true };
    const labels = { tier: 'gold' };
    const [pod, web] = [at('ways', 'a'), at('ways', 'scaled')];
    const containers = [{ name: 'a', image: 'a' }];
    const post = (resource, address, body, client = hub.admin) =>
      statusOf(client.create(resource, address, body, DRY_RUN));
    let warnings;

    before(async () => {
      const deployment = (metadata) => ({
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata,
        spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
      });
      await hub.apply(
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'gold', labels } },
        { apiVersion: 'v1', kind: 'ServiceAccount', metadata: at('ways', 'default') },
        {
          apiVersion: 'v1',
          kind: 'Pod',
          metadata: pod,
          spec: { containers: [{ ...containers[0], resources: { requests: { cpu: '1' } } }] },
        },
        deployment(web),
        deployment(at('ways', 'free')),
        await signingRequest({ commonName: 'a', organizations: [], metadata: { name: 'gold', labels } }),
      );
      const deployments = { apiVersion: 'apps/v1', resources: ['deployments'] };
      const guard = guardOf('ways', [
        { name: 'namespaces', resources: ['namespaces'], labels },
        { name: 'requests', apiVersion: 'certificates.k8s.io/v1', resources: ['certificatesigningrequests'], labels },
        { name: 'pods', resources: ['pods'], namespaces: ['ways'], operations: ['UPDATE', 'DELETE'] },
        { name: 'scaled', ...deployments, names: ['scaled'] },
        { name: 'free', ...deployments, names: ['free'], fields: ['spec.template'] },
        { name: 'labelled', ...deployments, labels },
      ]);
      ({ warnings } = await apply(guard));
    });

    it("change no guarded label of a Namespace, and leave the namespace controller's work alone", async () => {
      const namespace = await hub.admin.get(NAMESPACES, { name: 'gold' });
      const finalize = (changes, client = hub.admin) =>
        statusOf(
          client.replace(NAMESPACES, { name: 'gold', subresource: 'finalize' }, { ...namespace, ...changes }, DRY_RUN),
        );
      const relabelled = (changed) => ({ metadata: { ...namespace.metadata, labels: changed } });
      expect(await finalize(relabelled({ tier: 'tin' }))).to.equal(REFUSED);
      expect(await finalize(relabelled({ ...labels, other: 'a' }))).to.equal(ADMITTED);
      expect(await finalize({ spec: {} })).to.equal(REFUSED);
      const controller = await clientFor('system:serviceaccount:kube-system:namespace-controller');
      expect(await finalize({ spec: {} }, controller)).to.equal(ADMITTED);
    });

    it('change no guarded label of a certificate request', async () => {
      const approval = { name: 'gold', subresource: 'approval' };
      const status = { conditions: [{ type: 'Approved', status: 'True' }] };
      expect(await patch(CERTIFICATE_SIGNING_REQUESTS, approval, { metadata: { labels: null } })).to.equal(REFUSED);
      expect(await patch(CERTIFICATE_SIGNING_REQUESTS, approval, { status })).to.equal(ADMITTED);
    });

    it('scale an object only if its replicas are not guarded', async () => {
      const scale = (name) => patch(DEPLOYMENTS, { ...web, name, subresource: 'scale' }, { spec: { replicas: 9 } });
      expect([await scale('scaled'), await scale('free')]).to.deep.equal([REFUSED, ADMITTED]);
      expect(warnings).to.deep.equal([
        'test: policy labelled: deployments/scale stays open to anybody, as requests for it carry no labels; select by names',
      ]);
    });

    it('neither change nor evict a guarded pod', async () => {
      const changes = {
        ephemeralcontainers: { ephemeralContainers: [{ name: 'debug', image: 'a' }] },
        resize: { containers: [{ ...containers[0], resources: { requests: { cpu: '2' } } }] },
      };
      for (const [subresource, spec] of Object.entries(changes)) {
        const path = pathOf(PODS, { ...pod, subresource });
        const contentType = 'application/strategic-merge-patch+json';
        const change = (client) =>
          statusOf(client.call({ method: 'PATCH', path, body: { spec }, contentType, ...DRY_RUN }));
        expect([await change(hub.admin), await change(owner)], subresource).to.deep.equal([REFUSED, ADMITTED]);
      }
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: pod };
      const evict = (client) => post(PODS, { ...pod, subresource: 'eviction' }, eviction, client);
      expect([await evict(hub.admin), await evict(owner)]).to.deep.equal([REFUSED, ADMITTED]);
      expect(await post(PODS, { namespace: 'ways' }, { metadata: { name: 'b' }, spec: { containers } })).to.equal(
        ADMITTED,
      );
    });

    it('give a guarded pod a node only for the scheduler', async () => {
      const binding = { apiVersion: 'v1', kind: 'Binding', metadata: pod, target: { name: 'node' } };
      const scheduler = await clientFor('system:kube-scheduler');
      for (const bind of [
        (client) => post(PODS, { ...pod, subresource: 'binding' }, binding, client),
        (client) => post({ ...PODS, plural: 'bindings' }, { namespace: 'ways' }, binding, client),
      ]) {
        expect([await bind(hub.admin), await bind(scheduler)]).to.deep.equal([REFUSED, ADMITTED]);
      }
    });

    it('scale no guarded custom resource', async () => {
      const pools = custom('Pool');
      await hub.install([pools]);
      // First, as a change to the definition rebuilds its storage, which fails a write in flight.
      await hub.apply({ apiVersion: 'example.com/v1', kind: 'Pool', metadata: { name: 'a' }, spec: { size: 1 } });
      const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/pools.example.com';
      const value = { scale: { specReplicasPath: '.spec.size', statusReplicasPath: '.status.size' } };
      const body = [{ op: 'add', path: '/spec/versions/0/subresources', value }];
      await hub.admin.call({ method: 'PATCH', path, body, contentType: 'application/json-patch+json' });
      const scale = (client) => patch(pools, { name: 'a', subresource: 'scale' }, { spec: { replicas: 9 } }, client);
      await eventually(async () => expect(await scale(hub.admin)).to.equal(ADMITTED));
      await apply(guardOf('pools', [{ apiVersion: 'example.com/v1', resources: ['pools'] }]));
      expect([await scale(hub.admin), await scale(owner)]).to.deep.equal([REFUSED, ADMITTED]);
    });
  });

  describe('apply', () => {
    const inSpace = (namespace, policy = {}) => ({ namespaces: [namespace], ...policy });

    it('waits for the new revision of a policy, and prunes only what this guard no longer wants', async () => {
      await hub.apply(configMap('one', 'a'), configMap('two', 'a'));
      await Promise.all([
        apply(guardOf('one', [inSpace('one', { fields: ['data.other'] }), inSpace('old', { name: 'old' })])),
        apply(guardOf('one-two', [inSpace('two')])),
      ]);
      const { metadata, spec } = await hub.admin.get(POLICIES, { name: 'one.old' });
      await hub.admin.create(POLICIES, {}, { metadata: { name: 'my-copy', labels: metadata.labels }, spec });

      const { changes } = await apply(guardOf('one', [inSpace('one')]));
      expect(await patch(CONFIG_MAPS, at('one', 'a'), { data: { 'app.yaml': 'b' } })).to.equal(REFUSED);
      expect(changes).to.deep.equal([
        'validatingadmissionpolicy/one.main replaced',
        'validatingadmissionpolicy/one.user-access replaced',
        'validatingadmissionpolicybinding/one.old-binding pruned',
        'validatingadmissionpolicy/one.old pruned',
      ]);
      expect(await remove(CONFIG_MAPS, at('two', 'a'))).to.equal(REFUSED);
    });

    it("writes nothing if a name is taken by somebody else's object", async () => {
      const spec = { policyName: 'theirs', validationActions: ['Audit'] };
      await hub.admin.create(BINDINGS, {}, { metadata: { name: 'taken.main-binding' }, spec });
      expect(await failureOf(guardOf('taken', [inSpace('taken')]))).to.include('does not belong to this guard');
      expect(await hub.admin.get(POLICIES, { name: 'taken.main' })).to.equal(undefined);
      expect((await hub.admin.get(BINDINGS, { name: 'taken.main-binding' })).spec).to.deep.equal(spec);
    });

    it('fails if the API server does not enforce the policy', async () => {
      // As with the admission plugin switched off: policies are stored, and every dry run is admitted.
      const unenforcing = Object.assign(Object.create(hub.admin), { mergePatch: async () => ({}) });
      await hub.apply(configMap('idle', 'a'));
      expect(await failureOf(guardOf('idle', [inSpace('idle')]), unenforcing, 0)).to.include(
        'idle.main is not in force',
      );
    });

    it('copes with a kind that has no object to try', async () => {
      const policy = inSpace('default', { apiVersion: 'apps/v1', resources: ['statefulsets'] });
      const { proofs } = await apply(guardOf('empty', [policy]));
      expect(proofs).to.deep.equal([
        'statefulsets.apps: there is no object to try it on',
        'clusterrolebindings.rbac.authorization.k8s.io: in force',
      ]);
    });

    for (const [message, policy] of Object.entries({
      'write configmaps in place of cm': { resources: ['cm'] },
      'there is no resource deployments': { resources: ['deployments'] },
      'there is no subresource configmaps/scale': { resources: ['configmaps/scale'] },
      'is served as v1, not v2': { apiVersion: 'example.com/v2', resources: ['widgets'] },
      'nodes is not namespaced': { resources: ['nodes'], namespaces: ['default'] },
      'has the field ["spec"]': { fields: ['spec'] },
      'has the field ["data","app","yaml"]': { fields: ['data.app.yaml'] },
      'has the field ["spec","containers","image"]': { resources: ['pods'], fields: ['spec.containers.image'] },
      'none of its fields exists in pods': { resources: ['pods', 'secrets'], fields: ['data'] },
    })) {
      it(`installs nothing when the error is: ${message}`, async () => {
        expect(await failureOf(guardOf('wrong', [policy]))).to.include(message);
        expect(await hub.admin.get(POLICIES, { name: 'wrong.main' })).to.equal(undefined);
      });
    }
  });
});
