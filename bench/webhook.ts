// seedgate beside a bare HTTPS handler, at 10,000 shoots in a real kube-apiserver. See docs/performance.md.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { SECRETS } from '../src/kube/resources.js';
import { SHOOTS } from '../src/products/gardener/resources.js';
import { findBinary, installClusterBinaries, PROJECT_ROOT } from '../test/support/binaries.js';
import { secret } from '../test/support/gardener.js';
import { GatedHub } from '../test/support/gated-hub.js';
import { freePort, Program, scratchFolder } from '../test/support/processes.js';
import { Server } from '../test/support/server.js';
import { measureAddedToWrite, measureAdmission } from './admission.js';
import { Churn } from './churn.js';
import { measureIdle, measureStarts, SECRET_PATH, startUntilRight } from './footprint.js';
import {
  addressOf,
  landscapeOf,
  readsCloudSecret,
  SEED_COUNT,
  seedOf,
  unaskedShoots,
  workloadsOf,
} from './landscape.js';
import { BUILT_SEEDGATE, elapsedMs, load, median, onServerCore, percentile, report, untilAnswer } from './measure.js';
import { compareThroughput, measureDuringChanges, type Target } from './throughput.js';

const { values: flags } = parseArgs({
  options: {
    profile: { type: 'string', default: 'gardener-1.71' },
    shoots: { type: 'string', default: '10000' },
    rounds: { type: 'string', default: '11' },
    seconds: { type: 'string', default: '2' },
    other: { type: 'string' },
    parts: { type: 'string', default: 'start,idle,load' },
    'graph-log': { type: 'boolean' },
  },
});
const [shoots, rounds, seconds] = [flags.shoots, flags.rounds, flags.seconds].map(Number);
const workloads = workloadsOf(shoots);
const movable = unaskedShoots(shoots).slice(0, 1000);
if (movable.length < 1000) throw new Error('--shoots must be at least 3000: 2000 are asked about, and 1000 are moved');

for (const program of ['wrk', 'taskset', 'chrt'])
  if (!findBinary(program)) throw new Error(`the benchmark needs ${program} on PATH`);
installClusterBinaries();
// All that this process starts inherits the second core, which leaves the first to the server under test.
execFileSync('taskset', ['-a', '-c', '-p', '1', String(process.pid)]);

let etcdPort: number;
const gated = await GatedHub.prepare({ profile: flags.profile, etcdVia: async (port) => (etcdPort = port) });
const { hub, server } = gated;
const url = server.url + gated.profile.authorizationPath;
const barePort = await freePort();
const [command, ...args] = onServerCore(process.execPath, join(PROJECT_ROOT, 'bench/bare-server.js'));
const bare = new Program(command, [...args, String(barePort), server.serving.certificateFile, server.serving.keyFile]);

async function fillHub() {
  console.log(`Loading ${shoots} shoots into kube-apiserver ...`);
  const objects = landscapeOf(shoots);
  const writer = async () => {
    for (const object of objects) await hub.apply(object);
  };
  await Promise.all(Array.from({ length: 16 }, writer));
}

async function measurePropagation() {
  const times = [];
  for (let round = 0; round < 200; round++) {
    const [index, seedName] = [movable[round], seedOf(movable[round] + SEED_COUNT / 4)];
    const write = () => hub.admin.mergePatch(SHOOTS, addressOf(index), { spec: { seedName } });
    times.push(
      await elapsedMs(() => write().then(() => untilAnswer(url, readsCloudSecret(index, seedName).review, true))),
    );
  }
  report(
    'From sending a write to the changed answer, ms',
    `median ${median(times).toFixed(1)}, p99 ${percentile(times, 0.99).toFixed(1)}`,
  );
}

async function measureAddedLatency() {
  const address = { ...addressOf(0), name: 'cloud' };
  await hub.apply(secret(address.name, address.namespace));
  await hub.grant('by-rbac', [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }]);
  const clients = [await hub.clientFor('by-rbac'), await gated.agentClient(seedOf(0))];
  const times = [[], []];
  await sleep(500);
  for (let round = 0; round < 2000; round++) {
    times[round % 2].push(await elapsedMs(() => clients[round % 2].get(SECRETS, address)));
  }
  const [byRbac, bySeedgate] = times.map(median);
  report(
    'Added to a get through kube-apiserver, ms',
    `${(bySeedgate - byRbac).toFixed(2)} (${byRbac.toFixed(2)} by RBAC)`,
  );
}

async function startTarget(name: string, commandLine: string[], on: Server): Promise<Target> {
  await startUntilRight({ ...gated, server: on }, commandLine);
  return { name, url: on.url + gated.profile.authorizationPath, server: on };
}

async function otherTarget(otherUrl: string): Promise<Target> {
  console.log(`Start the other webhook at ${otherUrl}, under taskset -c 0, with the kubeconfig ${hub.adminKubeconfig}`);
  await untilAnswer(otherUrl, readsCloudSecret(0).review, true, 200);
  return { name: 'other', url: otherUrl };
}

async function measureLoad() {
  const graphLog = `SEEDGATE_GRAPH_LOG=${join(scratchFolder(), 'graph.jsonl')}`;
  const variants = flags['graph-log'] ? { 'with a graph log': ['env', graphLog, ...BUILT_SEEDGATE] } : {};
  const own = await startTarget('seedgate', BUILT_SEEDGATE, server);
  await sleep(10_000);
  await load(url, workloads.mixed, 2);
  await measurePropagation();
  await measureAddedLatency();
  await measureAddedToWrite(gated);

  // The hub shares wrk's core. If wrk had to wait for it, that would count against whichever server is measured.
  for (const { child } of [hub.etcd, hub.apiServer]) execFileSync('chrt', ['-a', '--idle', '-p', '0', `${child.pid}`]);
  const plan = { rounds, seconds, workloads, bare, bareUrl: `https://127.0.0.1:${barePort}/` };
  const others = [];
  try {
    for (const [name, line] of Object.entries(variants))
      others.push(await startTarget(name, line, await Server.prepare()));
    if (flags.other) others.push(await otherTarget(flags.other));
    await compareThroughput([own, ...others], plan);
  } finally {
    await Promise.all(others.map((other) => other.server?.stop()));
  }
  if (flags.other) {
    console.log('Stop the other webhook now.');
    await untilAnswer(flags.other, readsCloudSecret(0).review, undefined, 200);
  }

  await measureAdmission(gated, shoots, plan);

  const churn = await Churn.prepare(hub, etcdPort, movable);
  await measureDuringChanges(own, plan, churn, gated.profile.histogramPrefix);
  for (const [name, commandLine] of Object.entries(variants)) {
    await server.stop();
    await measureDuringChanges(
      await startTarget(name, commandLine, server),
      plan,
      churn,
      gated.profile.histogramPrefix,
    );
  }
}

try {
  await fillHub();
  await gated.registerAdmission(SECRET_PATH);
  await sleep(10_000);
  const parts = flags.parts.split(',');
  if (parts.includes('start')) await measureStarts(gated);
  if (parts.includes('idle')) await measureIdle(gated);
  if (parts.includes('load')) await measureLoad();
} finally {
  await Promise.all([bare.stop(), gated.stop()]);
}
