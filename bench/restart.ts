// Two replicas behind a TCP balancer, restarted in turn while agents call a real kube-apiserver. See docs/performance.md.
import { installClusterBinaries } from '../test/support/binaries.js';
import { InstalledHub } from '../test/support/installed-hub.js';
import { report } from './measure.js';

const ROUNDS = 3;
const CALLERS = 16;

installClusterBinaries();
const installed = new InstalledHub();
try {
  await installed.start('config', 2);
  for (const noticeMs of [1_000, 0]) {
    const tallies = [];
    while (tallies.length < ROUNDS) tallies.push(await installed.restartUnderLoad({ callers: CALLERS, noticeMs }));
    const right = tallies.reduce((sum, tally) => sum + tally.right, 0);
    const [failed, wrong] = [tallies.flatMap((tally) => tally.failed), tallies.flatMap((tally) => tally.wrong)];
    report(
      `${ROUNDS * 2} restarts, out of the balancer ${noticeMs} ms before SIGTERM`,
      `${right} right, ${wrong.length} wrong, ${failed.length} failed`,
    );
    for (const message of new Set([...wrong, ...failed])) console.log(`  ${message}`);
    if (wrong.length > 0) process.exitCode = 1;
  }
} finally {
  await installed.stop();
}
