import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { SECRETS } from '../../../src/kube/resources.js';
import { gardenlet, onSecret, secret, secretBinding, seed, shoot } from '../../support/gardener.js';
import type { GatedHub } from '../../support/gated-hub.js';
import { statusOf } from '../../support/hub.js';
import { eventually, scratchFolder } from '../../support/processes.js';
import { runSeedgate } from '../../support/seedgate.js';
import { Server } from '../../support/server.js';

const NAMESPACE = 'garden-shop';
const PROFILE = '--profile=gardener-1.149';

/** The seed `broken` hosts the Shoot `shop` for a while, and `blog` all along. */
export function describeIncident(hub: () => GatedHub, auditLog: string): void {
  describe('in an incident', () => {
    const graphLogs = ['a', 'b'].map((name) => join(scratchFolder(), `graph-${name}.jsonl`));
    const rotated = { graph: [], decisions: [] };
    const times: Record<string, string> = {};
    let replicas: Server[];

    const mark = async (name: string) => {
      await sleep(5);
      times[name] = new Date().toISOString();
      await sleep(5);
    };
    const untilAll = (agent: string, name: string, verdict: string, servers = replicas) =>
      eventually(async () => {
        for (const server of servers)
          expect(
            await server.ask(gardenlet(agent), {
              ...onSecret('get', name, NAMESPACE),
              resource: 'shoots',
              group: 'core.gardener.cloud',
              verb: 'patch',
            }),
          ).to.equal(verdict);
      });
    const moveTo = async (agent: string, servers = replicas) => {
      await hub().hub.apply(shoot('shop', agent, {}, NAMESPACE));
      await untilAll(agent, 'shop', 'allow', servers);
    };
    const ask = async (args: string[], graph = [...graphLogs, ...rotated.graph]) => {
      const { code, stdout, stderr } = await runSeedgate([...args, PROFILE, '-ojson', '--graph-log', ...graph]);
      return { code, stderr, ...(stdout && JSON.parse(stdout)) };
    };

    async function rotate(index: number) {
      const server = replicas[index];
      const files = { graph: graphLogs[index], decisions: server.logFile };
      for (const file of Object.values(files)) renameSync(file, `${file}.1`);
      server.program.child.kill('SIGHUP');
      await eventually(() =>
        expect(existsSync(files.graph) && readFileSync(files.graph, 'utf8')).to.contain('"doubts"'),
      );
      for (const [log, file] of Object.entries(files)) {
        writeFileSync(`${file}.1.gz`, gzipSync(readFileSync(`${file}.1`)));
        rmSync(`${file}.1`);
        rotated[log].push(`${file}.1.gz`);
      }
    }

    before(async () => {
      const gated = hub();
      const quarantine = (flag: string) =>
        runSeedgate(['quarantine', 'broken', PROFILE, `--kubeconfig=${gated.hub.adminKubeconfig}`, flag]);
      await gated.registerAdmission();
      const names = ['shop', 'shop.ssh-keypair', 'blog', 'payroll'];
      await gated.hub.apply(
        ...['first', 'broken', 'last'].map((name) => seed(name)),
        ...names.map((name) => secret(name, NAMESPACE)),
        ...['shop', 'blog', 'payroll'].map((name) => secretBinding(name, NAMESPACE)),
        shoot('shop', 'first', {}, NAMESPACE),
        shoot('blog', 'broken', {}, NAMESPACE),
        shoot('payroll', 'last', {}, NAMESPACE),
      );
      const leftover = { apiGroups: [''], resources: ['secrets'], resourceNames: ['payroll'], verbs: ['get'] };
      await gated.hub.grant(gardenlet('broken').user, [leftover]);
      replicas = [gated.server, await Server.prepare()];
      await Promise.all([
        gated.restartSeedgate([`--graph-log=${graphLogs[0]}`]),
        replicas[1]
          .start([PROFILE, `--kubeconfig=${gated.kubeconfig}`, `--graph-log=${graphLogs[1]}`])
          .then((it) => it.ready()),
      ]);
      const client = await gated.agentClient('broken');
      const read = (name: string) => statusOf(client.get(SECRETS, { namespace: NAMESPACE, name }));

      expect(await read('shop')).to.equal(403);
      await mark('before');
      await moveTo('broken');
      await mark('hosted');
      expect([await read('shop'), await read('payroll')]).to.deep.equal([200, 200]);
      await client.mergePatch(
        SECRETS,
        { namespace: NAMESPACE, name: 'shop.ssh-keypair' },
        { stringData: { key: 'x' } },
      );
      expect(await replicas[1].ask(gardenlet('broken'), onSecret('get', 'blog', NAMESPACE))).to.equal('allow');
      await Promise.all([rotate(0), rotate(1)]);

      await replicas[1].stop('SIGKILL');
      await moveTo('last', [replicas[0]]);
      await mark('moved');
      await replicas[1].start([PROFILE, `--kubeconfig=${gated.kubeconfig}`, `--graph-log=${graphLogs[1]}`]);
      await replicas[1].ready();

      expect((await quarantine('--reason=stolen kubeconfig')).stdout).to.include('lets it get secrets named payroll');
      await untilAll('broken', 'blog', 'no-opinion');
      await mark('quarantined');
      expect(await read('blog')).to.equal(403);
      expect(await quarantine('--lift')).to.include({ code: 0 });
      await untilAll('broken', 'blog', 'allow');
      await mark('lifted');
      await read('absent');
      await Promise.all(replicas.map((server) => server.stop('SIGTERM')));
    });
    after(() => Promise.all([replicas?.[1].stop(), hub().restartSeedgate()]));

    it('lists what to rotate', async () => {
      const span = ['access', 'broken', `--since=${times.before}`, `--until=${times.lifted}`];
      const decisions = [...replicas.map(({ logFile }) => logFile), ...rotated.decisions];
      const [answer, withAudit, ofOne] = await Promise.all([
        ask([...span, '--log', ...decisions]),
        ask([...span, '--log', auditLog]),
        ask(span, [graphLogs[1], rotated.graph.find((file) => file.startsWith(graphLogs[1]))]),
      ]);
      const stateIn = ({ objects }, name: string) => {
        const found = objects.find(({ object }) => object === `Secret:${NAMESPACE}/${name}`);
        const holds = ({ from, to }, time) => from <= times[time] && times[time] <= to;
        const when = Object.keys(times).filter((time) => found?.inReach.some((span) => holds(span, time)));
        return (
          found && [...when, ...['disclosed', 'changed'].filter((use) => found[use]), ...found.sharedWith].join(' ')
        );
      };
      expect(answer).to.deep.include({ code: 0, warnings: [], stderr: '' });
      expect(
        ['shop', 'shop.ssh-keypair', 'shop.monitoring', 'blog', 'payroll'].map((name) => stateIn(answer, name)),
      ).to.deep.equal([
        'hosted disclosed first last',
        'hosted disclosed changed first last',
        'hosted first last',
        'before hosted moved lifted disclosed',
        undefined,
      ]);
      const [{ from, to }, ...others] = answer.quarantined;
      expect([times.moved, from, times.quarantined, to, times.lifted, ...others].toSorted()).to.deep.equal([
        times.moved,
        from,
        times.quarantined,
        to,
        times.lifted,
      ]);

      // Only kube-apiserver saw what RBAC allowed.
      expect(stateIn(withAudit, 'payroll')).to.equal('disclosed last');
      expect(stateIn(withAudit, 'shop.ssh-keypair')).to.equal('hosted disclosed changed first last');
      expect(ofOne.stderr).to.match(/^warning: the graph log does not cover/m);
    });

    it('answers as the servers did at each time, and for no time that the logs lack', async () => {
      const question = (name: string, time: string) => ['get', `secrets/${name}`, `-n${NAMESPACE}`, `--at=${time}`];
      const [first, second, third, cutOff, lifted, uncovered] = await Promise.all([
        ...['before', 'hosted', 'moved'].map((time) => ask(['who-can', ...question('shop', times[time])])),
        ...['quarantined', 'lifted'].map((time) =>
          ask(['explain', ...question('blog', times[time]), '--agent=broken']),
        ),
        ask(['access', 'broken', `--at=${times.moved}`], [graphLogs[1]]),
      ]);
      expect([first, second, third].map(({ agents }) => agents.map(({ name }) => name).join())).to.deep.equal([
        'first',
        'broken',
        'last',
      ]);
      expect(cutOff).to.include({ code: 1, rule: 'quarantine' });
      expect(cutOff.reason).to.contain('stolen kubeconfig');
      expect(lifted).to.include({ code: 0, rule: 'secrets/path' });
      expect(uncovered.code).to.equal(2);
      expect(uncovered.stderr).to.contain(`the graph log does not cover ${times.moved}`);
    });
  });
}
