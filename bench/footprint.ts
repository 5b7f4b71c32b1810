import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { newSecretPath, SECRET_PATH_FILE } from '../src/core/admission/secret-path.js';
import type { GatedHub } from '../test/support/gated-hub.js';
import { Link } from '../test/support/proxies.js';
import { readsCloudSecret } from './landscape.js';
import { BUILT_SEEDGATE, cpuSeconds, elapsedMs, report, spread, untilAnswer } from './measure.js';

export const SECRET_PATH = newSecretPath();

const STARTS = 5;
// A tenth of the default, which shortens every timer alike. The window then holds five periodic lists.
const IDLE = { flag: '--max-staleness=30s', seconds: 75 };

export async function startUntilRight(
  { server, profile, kubeconfig }: Pick<GatedHub, 'server' | 'profile' | 'kubeconfig'>,
  commandLine: string[],
  ...flags: string[]
) {
  // wrk has no client certificate. Over connections that stay open, checking one costs nothing per request.
  const own = [`--profile=${profile.name}`, `--kubeconfig=${kubeconfig}`, '--allow-anonymous-callers'];
  writeFileSync(join(dirname(server.serving.certificateFile), SECRET_PATH_FILE), SECRET_PATH);
  // One kind can be answered for before the others are listed, so the first allow alone would flatter the figure.
  const started = server.start([...own, ...flags], {}, commandLine);
  await untilAnswer(server.url + profile.authorizationPath, readsCloudSecret(0).review, true, 20);
  await started;
  await server.ready();
}

export async function measureStarts(gated: GatedHub) {
  const [seconds, cpu] = [[], []];
  for (let round = 0; round < STARTS; round++) {
    seconds.push((await elapsedMs(() => startUntilRight(gated, BUILT_SEEDGATE))) / 1000);
    cpu.push(cpuSeconds(gated.server.program));
    await gated.server.stop();
    await sleep(2000);
  }
  report('From start to right answers, s', spread(seconds, 1));
  report("  seedgate's CPU for that, s", spread(cpu, 1));
}

export async function measureIdle(gated: GatedHub) {
  const { hub, server } = gated;
  const link = await Link.to(hub.port);
  const kubeconfig = await hub.kubeconfigFor('seedgate', [], `https://127.0.0.1:${link.port}`);
  const spentIn = async (seconds: number) => {
    const [bytes, cpu] = [link.bytesReceived, cpuSeconds(hub.apiServer)];
    await sleep(seconds * 1000);
    return { kB: (link.bytesReceived - bytes) / 1000, cpu: cpuSeconds(hub.apiServer) - cpu };
  };
  const unasked = (await spentIn(IDLE.seconds / 3)).cpu * 3;
  await startUntilRight(gated, BUILT_SEEDGATE, `--kubeconfig=${kubeconfig}`, IDLE.flag);
  await sleep(10_000);
  const spent = await spentIn(IDLE.seconds);
  await server.stop();
  link.close();
  report(`Taken from an idle hub in ${IDLE.seconds} s, kB`, spent.kB.toFixed(0));
  report("  the API server's CPU for that, s", (spent.cpu - unasked).toFixed(1));
}
