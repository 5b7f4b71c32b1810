import { expect } from 'chai';
import fc from 'fast-check';
import { allows, Rbac } from '../../../src/kube/rbac/rbac.js';
import { listRbac, withManifests } from '../../../src/kube/rbac/read.js';
import { authenticated, resourceAttributes, SUBJECT_ACCESS_REVIEWS } from '../../../src/kube/reviews.js';
import { binary } from '../../support/binaries.js';
import type { GatedHub } from '../../support/gated-hub.js';
import { eventually, Program } from '../../support/processes.js';
import { binding, role } from '../../support/rbac.js';
import { runSeedgate } from '../../support/seedgate.js';

const oneOf = fc.constantFrom;
const some = (...words: string[]) => fc.subarray(words, { minLength: 1, maxLength: 2 });
const gathers = (...clusterRoleSelectors) => ({ aggregationRule: { clusterRoleSelectors } });

const resourceRule = fc.record({
  verbs: some('get', 'list', 'patch', '*'),
  apiGroups: some('', 'apps', '*'),
  resources: some('pods', 'jobs', 'pods/status', '*/status', 'pods/*', '*'),
  resourceNames: oneOf([], [], ['a'], ['*'], ['a', '']),
});
const urlRule = fc.record({ verbs: some('get', '*'), nonResourceURLs: some('/logs', '/logs/*', '/lo*', '*') });
const subject = oneOf(
  ...['ann', 'system:serviceaccount:two:bot'].map((name) => ({ kind: 'User', name })),
  ...['ann', 'staff', 'system:serviceaccounts:one'].map((name) => ({ kind: 'Group', name })),
  { kind: 'ServiceAccount', namespace: 'one', name: 'bot' },
);
const question = fc.record({
  user: oneOf('ann', 'staff', 'system:serviceaccount:one:bot', 'system:serviceaccount:two:bot'),
  groups: oneOf([], [], [], ['staff'], ['ann'], ['system:masters']),
  attributes: fc.oneof(
    { weight: 1, arbitrary: fc.record({ verb: oneOf('get', 'post'), path: oneOf('/logs', '/logs/a', '/low', '/x') }) },
    {
      weight: 6,
      arbitrary: fc
        .record({
          verb: oneOf('get', 'list', 'patch', 'delete'),
          group: oneOf('', 'apps', 'batch'),
          resource: oneOf('pods', 'jobs'),
          subresource: oneOf('', '', 'status', 'log'),
          namespace: oneOf('', 'one', 'two'),
          name: oneOf('', 'a', 'b'),
        })
        .map(resourceAttributes),
    },
  ),
});

/** The same names for every seed, so that each set replaces the last. */
function randomRbac(seed: number) {
  const rules = (rule) => fc.sample(rule, { seed: seed++, numRuns: 1 });
  const subjects = () => fc.sample(subject, { seed: seed++, numRuns: 1 });
  return [
    role('direct', [...rules(resourceRule), ...rules(urlRule)]),
    role('leaf', rules(resourceRule), { labels: { tier: 'leaf' } }),
    { ...role('middle', [], { labels: { tier: 'middle' } }), ...gathers({ matchLabels: { tier: 'leaf' } }) },
    { ...role('top', []), ...gathers({ matchExpressions: [{ key: 'tier', operator: 'In', values: ['middle'] }] }) },
    role('direct', rules(resourceRule), { namespace: 'one' }),
    binding('direct', 'direct', subjects()),
    binding('gathered', 'top', subjects()),
    binding('dangling', 'missing', subjects()),
    binding('local', 'direct', subjects(), 'one', 'Role'),
    binding('elsewhere', 'direct', subjects(), 'two', 'Role'),
    binding('narrowed', 'leaf', [...subjects(), { kind: 'ServiceAccount', name: 'bot' }], 'two'),
  ];
}

export function describeRbac(gatedHub: () => GatedHub): void {
  describe('bindings', () => {
    it("let through what the API server's reviews allow, whether read from the hub or from files", async () => {
      const { hub } = gatedHub();
      const aggregator = new Program(binary('kube-controller-manager'), [
        `--kubeconfig=${hub.adminKubeconfig}`,
        '--controllers=clusterrole-aggregation-controller',
        '--leader-elect=false',
        '--secure-port=0',
      ]);
      const verdicts = new Set<string>();
      try {
        for (const seed of [100, 200, 300, 400, 500, 600]) {
          const objects = randomRbac(seed);
          // The controller writes the same roles.
          await eventually(() => hub.apply(...objects));
          const files = new Rbac(withManifests(objects.map((object) => ({ ...object, object, origin: () => '' }))));
          await eventually(async () => {
            const live = new Rbac(await listRbac(hub.admin));
            for (const { attributes, ...who } of fc.sample(question, { seed, numRuns: 120 })) {
              const request = { ...authenticated(who.user, who.groups), attributes };
              const asked = { ['path' in attributes ? 'nonResourceAttributes' : 'resourceAttributes']: attributes };
              const spec = { ...request, attributes: undefined, ...asked };
              const { status } = (await hub.admin.create(SUBJECT_ACCESS_REVIEWS, {}, { spec })) as { status };
              const [, decisive] = /allowed by \w+ "([^"/]+)/.exec(status.reason ?? '') ?? [];
              for (const rbac of [live, files]) {
                const names = rbac
                  .of(request)
                  .filter((one) => allows(one, attributes))
                  .map(({ name }) => name);
                expect(names.length > 0, JSON.stringify(request)).to.equal(status.allowed);
                if (decisive) expect(names).to.include(decisive);
              }
              verdicts.add(decisive ?? String(status.allowed));
            }
          });
        }
      } finally {
        await aggregator.stop();
      }
      expect([...verdicts]).to.have.members(['false', 'true', 'direct', 'gathered', 'local', 'narrowed']);
    });

    it('are named beside a refusal, and one line says so where they cannot be listed', async () => {
      const { hub, kubeconfig, profile } = gatedHub();
      const oops = binding('oops', 'cluster-admin', [{ kind: 'User', name: profile.identity.userOf('gcp').user }]);
      await hub.apply(oops);
      const asking = [
        'explain',
        'get',
        'secret/none',
        '--namespace=default',
        '--agent=gcp',
        `--profile=${profile.name}`,
      ];
      const [admin, limited] = await Promise.all(
        [hub.adminKubeconfig, kubeconfig].map((file) => runSeedgate([...asking, `--kubeconfig=${file}`])),
      );
      await hub.delete(oops);
      expect([admin.code, limited.code]).to.deep.equal([1, 1]);
      expect(admin.stdout)
        .to.include('ClusterRoleBinding oops (ClusterRole cluster-admin)')
        .and.not.include('Note: RBAC');
      expect(limited.stdout).to.match(
        /^Note: RBAC .* missing permission to list clusterrolebindings, rolebindings, roles$/m,
      );
    });
  });
}
