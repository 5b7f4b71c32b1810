import { setTimeout as sleep } from 'node:timers/promises';
import type { GatedHub } from '../test/support/gated-hub.js';
import { Link } from '../test/support/proxies.js';
import { readsCloudSecret } from './landscape.js';
import { cpuSeconds, elapsedMs, median, report, spread, untilAnswer } from './measure.js';

const STARTS = 5;
// A tenth of the default, which shortens every timer alike. The window then holds three periodic lists.
const IDLE = { flag: '--max-staleness=30s', seconds: 75 };

export async function startUntilRight(
  { server, profile, kubeconfig }: Pick<GatedHub, 'server' | 'profile' | 'kubeconfig'>,
  commandLine: string[],
  ...flags: string[]
) {
  // wrk has no client certificate. Over connections that stay open, checking one costs nothing per request.
  const own = [`--profile=${profile.name}`, `--kubeconfig=${kubeconfig}`, '--allow-anonymous-callers'];
  // One kind can be answered for before the others are listed, so the first allow alone would flatter the figure.
  const started = server.start([...own, ...flags], {}, commandLine);
  await untilAnswer(server.url + profile.authorizationPath, readsCloudSecret(0).review, true, 20);
  await started;
  await server.ready();
}

export async function measureStarts(gated: GatedHub, contenders: Record<string, string[]>) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < STARTS; round++) {
    for (const [name, commandLine] of Object.entries(contenders)) {
      times[name].push((await elapsedMs(() => startUntilRight(gated, commandLine))) / 1000);
      await gated.server.stop();
      await sleep(2000);
    }
  }
  for (const [name, seconds] of Object.entries(times)) report(`${name}: start to right answers, s`, spread(seconds, 1));
  reportShare(Object.values(times).map(median));
}

export async function measureIdle(gated: GatedHub, contenders: Record<string, string[]>) {
  const { hub, server } = gated;
  const link = await Link.to(hub.port);
  const kubeconfig = await hub.kubeconfigFor('seedgate', [], `https://127.0.0.1:${link.port}`);
  const spentIn = async (seconds: number) => {
    const [bytes, cpu] = [link.bytesReceived, cpuSeconds(hub.apiServer)];
    await sleep(seconds * 1000);
    return { kB: (link.bytesReceived - bytes) / 1000, cpu: cpuSeconds(hub.apiServer) - cpu };
  };
  const unasked = (await spentIn(IDLE.seconds / 3)).cpu * 3;
  const spent = {};
  for (const [name, commandLine] of Object.entries(contenders)) {
    await startUntilRight(gated, commandLine, `--kubeconfig=${kubeconfig}`, IDLE.flag);
    await sleep(10_000);
    spent[name] = await spentIn(IDLE.seconds);
    await server.stop();
  }
  link.close();
  for (const name in spent)
    report(`${name}: taken from an idle hub in ${IDLE.seconds} s, kB`, spent[name].kB.toFixed(0));
  reportShare(Object.values(spent).map(({ kB }) => kB));
  for (const name in spent) report(`${name}: the API server's CPU for that, s`, (spent[name].cpu - unasked).toFixed(1));
  reportShare(Object.values(spent).map(({ cpu }) => cpu - unasked));
}

function reportShare([own, baseline]: number[]) {
  if (baseline !== undefined) report('  as a share', (own / baseline).toFixed(3));
}
