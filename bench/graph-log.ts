// The size of one replica's graph log for a day at 10,000 shoots, and the time to question it. See docs/performance.md.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { Journaled } from '../test/support/journaled.js';
import { landscapeOf, seedOf, shootAt } from './landscape.js';
import { BUILT_SEEDGATE, elapsedMs, report } from './measure.js';

const [SHOOTS, SECONDS] = [10_000, 86_400];

const live = new Journaled('gardener-1.71', [...landscapeOf(SHOOTS)]);
const [since, noon] = [0, SECONDS / 2].map((seconds) => new Date(live.now + seconds * 1_000).toISOString());
// Far more than a real day has: every Shoot moves once.
for (let second = 0, moved = 0; second < SECONDS; second++) {
  if (moved < (second * SHOOTS) / SECONDS) live.apply(shootAt(moved, seedOf(++moved + 6)));
  live.pass(1);
  await setImmediate();
}
await live.graphLog.close();

const bytes = readFileSync(live.files[0]);
const lines = bytes.toString().split(/^/m);
const mib = ({ length }) => (length / 2 ** 20).toFixed(1);
const start = lines.splice(0, lines.findIndex((line) => line.includes('"doubts"')) + 1);
const ticks = lines.filter((line) => line.includes('"alive"'));
report('A day, MiB', `${mib(bytes)}, gzipped ${mib(gzipSync(bytes))}`);
report('  of which the start of the file', mib(start.join('')));
report('  one line a second', mib(ticks.join('')));
report(`  ${lines.length - ticks.length} changes`, mib({ length: lines.join('').length - ticks.join('').length }));

const [command, ...prefix] = BUILT_SEEDGATE;
for (const time of [`--at=${noon}`, `--since=${since}`]) {
  const args = [...prefix, 'access', seedOf(0), '--profile=gardener-1.71', time, `--graph-log=${live.files[0]}`];
  const ms = await elapsedMs(async () => execFileSync(command, args, { maxBuffer: 2 ** 28, timeout: 120_000 }));
  report(`access ${time}, s`, (ms / 1_000).toFixed(1));
}
