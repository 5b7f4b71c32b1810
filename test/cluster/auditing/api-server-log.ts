import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { WEBHOOK_CONFIGURATIONS } from '../../../src/core/admission/registration.js';
import { SECRETS } from '../../../src/kube/resources.js';
import { gardenlet, secret, secretBinding, seed, shoot } from '../../support/gardener.js';
import type { GatedHub } from '../../support/gated-hub.js';
import { asLines, fileWith } from '../../support/logs.js';
import { eventually } from '../../support/processes.js';
import { jsonLines, runSeedgate } from '../../support/seedgate.js';

const CORE = '/apis/core.gardener.cloud/v1beta1';
const NAMESPACE = 'garden-trial';
const SECRETS_PATH = `/api/v1/namespaces/${NAMESPACE}/secrets`;

export function describeApiServerLog(hub: () => GatedHub, logFile: string): void {
  describe("with kube-apiserver's audit log", () => {
    const { user, groups } = gardenlet('trial');
    const binding = `granted-to-${user}`;
    let files: string[];

    async function audit(command: string, ...flags: string[]) {
      const { code, stdout, stderr } = await runSeedgate(['audit', command, ...files, '--agent=trial', ...flags]);
      expect(code, stderr).to.equal(0);
      expect(stdout + stderr).to.not.match(/key-of-|a2V5LW9m/);
      return stdout;
    }
    const replay = async (...flags: string[]) =>
      JSON.parse(
        await audit(
          'replay',
          '--profile=gardener-1.149',
          `--kubeconfig=${hub().hub.adminKubeconfig}`,
          '-ojson',
          ...flags,
        ),
      );
    const rowsOf = ({ rows }) => rows.map(({ verb, resource, name }) => `${verb} ${resource}/${name}`);

    before(async () => {
      const gated = hub();
      for (const { metadata } of await gated.hub.admin.list(WEBHOOK_CONFIGURATIONS))
        await gated.hub.admin.delete(WEBHOOK_CONFIGURATIONS, metadata);
      const objects = [secretBinding('own', NAMESPACE), secret('own', NAMESPACE), secret('foreign', NAMESPACE)];
      await gated.hub.apply(seed('trial'), shoot('own', 'trial', {}, NAMESPACE), ...objects);
      // As before a switch: RBAC gives the agent more than seedgate would.
      await gated.hub.grant(user, [
        { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'watch', 'create'] },
        { apiGroups: [''], resources: ['users'], verbs: ['impersonate'] },
        { apiGroups: ['core.gardener.cloud'], resources: ['shoots'], verbs: ['list'] },
      ]);
      const kubeconfig = await gated.agentKubeconfig('trial');
      const kubectl = (...args: string[]) => gated.hub.kubectl(kubeconfig, args);
      const client = await gated.hub.connect(kubeconfig);
      await eventually(async () => {
        const asked = ['auth', 'can-i', 'get', 'secrets', `--as=${user}`];
        expect((await gated.hub.kubectl(gated.hub.adminKubeconfig, asked)).code).to.equal(0);
      });

      for (const name of ['own', 'foreign', 'absent']) await kubectl('get', `--raw=${SECRETS_PATH}/${name}`);
      await kubectl('get', `--raw=${SECRETS_PATH}?watch=1&timeoutSeconds=1&fieldSelector=metadata.name%3Down`);
      await kubectl('get', `--raw=${CORE}/shoots?labelSelector=name.seed.gardener.cloud%2Ftrial%3Dtrue`);
      await kubectl('get', `--raw=${CORE}/shoots`);
      await kubectl('get', '--raw=/version');
      await kubectl('get', '--raw=/api/v1/nodes');
      await kubectl('get', '--raw=/version', '--as=somebody');
      await client.create(SECRETS, { namespace: NAMESPACE }, secret('made', NAMESPACE));
      const asAgent = [`--as=${user}`, `--as-group=${groups[0]}`];
      await gated.hub.kubectl(gated.hub.adminKubeconfig, ['get', `--raw=${SECRETS_PATH}/made`, ...asAgent]);

      // Rotated in the middle of the watch, and given newest first.
      const events = await eventually(() => {
        const all = jsonLines(readFileSync(logFile, 'utf8'));
        expect(all.at(-1).impersonatedUser.username).to.equal(user);
        return all;
      });
      expect(JSON.stringify(events)).to.contain(btoa('key-of-foreign')).and.contain(btoa('key-of-made'));
      const middle = events.findLastIndex(({ stage }) => stage === 'ResponseStarted') + 1;
      files = [fileWith(asLines(events.slice(middle))), fileWith(gzipSync(asLines(events.slice(0, middle))))];
    });

    it('shows each request once, and nothing of its body', async () => {
      const [json, table, summary] = await Promise.all([
        audit('query', '-ojson'),
        audit('query'),
        audit('summary', '-ojson'),
      ]);
      const told = ({ request: { verb, resource, name, path }, decision, apiServer }) =>
        [verb, path ?? `${resource}/${name}`, decision, apiServer.code, apiServer.impersonator?.user ?? []]
          .flat()
          .join(' ');
      expect(jsonLines(json).map(told)).to.deep.equal([
        'get secrets/own allow 200',
        'get secrets/foreign allow 200',
        'get secrets/absent allow 404',
        'watch secrets/own allow 200',
        'list shoots/ allow 200',
        'list shoots/ allow 200',
        'get /version allow 200',
        'list nodes/ no-opinion 403',
        `get /version allow 200 ${user}`,
        'create secrets/made allow 201',
        'get secrets/made allow 200 admin',
      ]);
      expect(table).to.match(/absent +rbac \(answered 404\)/);
      const { secretsRead, hardening } = JSON.parse(summary);
      expect(secretsRead.rows.map(({ count, name }) => `${count} ${name}`)).to.deep.equal([
        '2 own',
        '1 foreign',
        '1 made',
      ]);
      expect(hardening.enforce).to.equal('unknown');
    });

    it('tells what a switch would refuse from what the bindings that stay allow', async () => {
      const [switched, accepted] = await Promise.all([replay(), replay(`--accept-binding=${binding}`)]);
      const byBinding = [
        'get secrets/foreign',
        'get secrets/absent',
        'watch secrets/own',
        'list shoots.core.gardener.cloud/',
        'impersonate users/somebody',
        'get secrets/made',
      ];
      expect(switched).to.include({ replayed: 11, unchanged: 5 });
      expect(rowsOf(switched.nowRefused)).to.have.members(byBinding);
      expect(rowsOf(switched.leftToRbac)).to.deep.equal(['get /version/']);
      expect(switched.nowAllowed.total).to.equal(0);
      expect(accepted.nowRefused.total).to.equal(0);
      expect(rowsOf(accepted.leftToRbac)).to.have.members([...byBinding, 'get /version/']);
    });
  });
}
