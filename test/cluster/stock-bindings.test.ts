import { join } from 'node:path';
import { expect } from 'chai';
import { writeInstallation } from '../../src/install/installation.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../src/kube/resources.js';
import { isStockBinding } from '../../src/probes/rights.js';
import { profileNamed } from '../../src/products/index.js';
import { needsCluster, PROJECT_ROOT } from '../support/binaries.js';
import { Hub } from '../support/hub.js';
import { rotationRequest } from '../support/karmada.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { step, STEPS_TIMEOUT_MS } from '../support/steps.js';

const apiGroup = 'rbac.authorization.k8s.io';
const BINDINGS = ['clusterrolebindings,rolebindings', '--all-namespaces'];
const TOKEN_LABELS = { 'addon.open-cluster-management.io/token-infrastructure': 'true' };

const group = (name) => ({ apiGroup, kind: 'Group', name });
const binding = (name, subjects, metadata = {}) => ({
  apiVersion: `${apiGroup}/v1`,
  kind: metadata.namespace ? 'RoleBinding' : 'ClusterRoleBinding',
  metadata: { name, ...metadata },
  roleRef: { apiGroup, kind: 'ClusterRole', name: 'view' },
  subjects,
});

const PRODUCTS = {
  ocm: {
    stock(namespace) {
      const groups = [`system:open-cluster-management:${namespace}`, `open-cluster-management:${namespace}`].map(group);
      const name = `open-cluster-management:managedcluster:${namespace}`;
      const labels = { 'open-cluster-management.io/cluster-name': namespace };
      return [
        binding(name, groups, { labels }),
        binding(`${name}:registration`, groups, { namespace, labels }),
        binding(`${name}:work`, groups, { namespace, labels }),
        binding('logs-token-role', groups, { namespace, labels: TOKEN_LABELS }),
      ];
    },
    others: [
      ['open-cluster-management:bootstrap'],
      ['open-cluster-management:managedcluster:bootstrap:east'],
      ['open-cluster-management:managedcluster:east', { namespace: 'east' }],
      ['ci-token-role', { namespace: 'east' }],
      ['logs-agent', { namespace: 'east', labels: TOKEN_LABELS }],
    ],
  },
  karmada: {
    stock(cluster) {
      const user = [{ apiGroup, kind: 'User', name: `system:karmada:agent:${cluster}` }];
      const name = `system:karmada:${cluster}:agent`;
      return [
        binding(name, user),
        binding(`${name}-secret`, user, { namespace: 'karmada-cluster' }),
        binding(`${name}-work`, user, { namespace: `karmada-es-${cluster}`, annotations: { note: 'stays' } }),
        binding('system:karmada:agent-autoapprove-certificate-rotation', [group('system:karmada:agents')]),
      ];
    },
    others: ['bootstrap', 'autoapprove-bootstrap', 'rbac-generator'].map((end) => [`system:karmada:agent-${end}`]),
  },
};

describe("the policy that empties a product's stock bindings", () => {
  needsCluster('kubectl');
  let hub;
  before(async () => {
    const api = 'admissionregistration.k8s.io/v1beta1';
    hub = await Hub.start({ flags: ['--feature-gates=MutatingAdmissionPolicy=true', `--runtime-config=${api}=true`] });
  });
  after(() => hub?.stop());

  async function kubectl(args, input?) {
    const { code, stdout, stderr } = await hub.kubectl(hub.adminKubeconfig, args, input);
    expect(code, stderr).to.equal(0);
    return stdout;
  }
  const stored = (objects) =>
    Promise.all(objects.map(async (object) => hub.admin.get(await hub.resourceOf(object), object.metadata)));
  const subjectsOf = async (objects) => (await stored(objects)).map(({ subjects }) => subjects);

  it("has a companion that shortens karmadactl register's hub-admin certificate, and no other", async () => {
    const lifetimeOf = async (name, cluster, expirationSeconds) => {
      const { spec } = await rotationRequest(cluster);
      const request = { metadata: { name }, spec: { ...spec, expirationSeconds } };
      const dryRun = { query: { dryRun: 'All' } };
      return (await hub.admin.create(CERTIFICATE_SIGNING_REQUESTS, {}, request, dryRun)).spec.expirationSeconds;
    };
    const year = 365 * 86_400;
    await kubectl(['apply', '-f', join(PROJECT_ROOT, 'manifests/policies/karmada-register.yaml')]);
    for (const asked of [year, undefined]) {
      await eventually(async () => {
        expect(await lifetimeOf('agent-rbac-generator-eastx7k2p', 'rbac-generator', asked)).to.equal(600);
      });
    }
    expect(await lifetimeOf('east-x7k2p', 'east', year)).to.equal(year);
  });

  for (const [name, product] of Object.entries(PRODUCTS)) {
    describe(`for ${name}`, () => {
      const profile = profileNamed(name);
      const out = scratchFolder();
      const policy = join(out, 'stock-bindings.yaml');
      const [east, west] = [product.stock('east'), product.stock('west')];
      const others = product.others.map(([other, metadata]) => binding(other, [group('others')], metadata));
      const empty = east.map(() => undefined);
      let untouched;

      async function untilInForce(isWanted) {
        const [probe] = product.stock('probe');
        await eventually(async () => {
          const dryRun = { query: { dryRun: 'All' } };
          const { subjects } = await hub.admin.create(await hub.resourceOf(probe), {}, probe, dryRun);
          expect(subjects === undefined).to.equal(isWanted);
        });
      }

      before(async () => {
        await writeInstallation({ profile, url: new URL('https://127.0.0.1'), out, folder: out });
        await hub.apply(...east, ...others);
        untouched = await stored(others);
      });

      it('takes the subjects out and gives them back, by the steps of its page', async () => {
        await step('moves over the bindings that exist, and changes no other', async () => {
          await kubectl(['apply', '-f', policy]);
          await untilInForce(true);
          const all = await kubectl(['get', ...BINDINGS, '-o', 'json']);
          await kubectl(['patch', '-f', '-', '--type', 'merge', '-p', '{}'], all);
          expect(await subjectsOf(east)).to.deep.equal(empty);
          expect(await stored(others)).to.deep.equal(untouched);
          expect(east.filter((one) => isStockBinding(profile, one))).to.deep.equal(east);
          expect(others.filter((one) => isStockBinding(profile, one))).to.deep.equal([]);
        });

        await step("empties a new cluster's bindings, and admits one that has no name yet", async () => {
          await hub.apply(...west);
          expect(await subjectsOf(west)).to.deep.equal(empty);
          const unnamed = binding(undefined, [group('others')], { generateName: 'any-' });
          expect((await hub.admin.create(await hub.resourceOf(unnamed), {}, unnamed)).subjects).to.have.length(1);
        });

        await step(
          'stores nothing when a controller puts the subjects back, so that it is not woken again',
          async () => {
            const before = await stored(west);
            for (const [index, current] of before.entries()) {
              const wanted = { ...current, subjects: west[index].subjects };
              await hub.admin.replace(await hub.resourceOf(current), current.metadata, wanted);
            }
            expect(await stored(west)).to.deep.equal(before);
          },
        );

        await step(
          'leaves a binding that is labelled as kept to RBAC, with every subject that it was given',
          async () => {
            const [own] = east;
            const account = { kind: 'ServiceAccount', namespace: 'tools', name: 'probe' };
            const added = [account, group('https://idp.example/"a b"')];
            const patch = async (changes) => hub.admin.mergePatch(await hub.resourceOf(own), own.metadata, changes);
            const label = (value) => patch({ metadata: { labels: { 'seedgate/subjects': value } } });
            expect((await patch({ subjects: added })).subjects).to.equal(undefined);
            expect((await label('kept')).subjects).to.deep.equal([...own.subjects, ...added]);
            expect((await patch({ subjects: own.subjects })).subjects).to.deep.equal(own.subjects);
            expect((await label(null)).subjects).to.equal(undefined);
          },
        );

        await step('gives every binding back as it was', async () => {
          await kubectl(['label', ...BINDINGS, '-l', 'seedgate/subjects', '--overwrite', 'seedgate/subjects=kept']);
          await kubectl(['delete', '-f', policy]);
          await untilInForce(false);
          await kubectl(['label', ...BINDINGS, '-l', 'seedgate/subjects', 'seedgate/subjects-']);
          const essence = ({ subjects, metadata: { labels, annotations } }) => ({ subjects, labels, annotations });
          expect((await stored([...east, ...west])).map(essence)).to.deep.equal([...east, ...west].map(essence));
          expect(await stored(others)).to.deep.equal(untouched);
        });
      }).timeout(STEPS_TIMEOUT_MS);
    });
  }
});
