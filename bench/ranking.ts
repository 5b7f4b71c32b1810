// How long `access --all` takes over the benchmark's fleet. See docs/performance.md.
// npm run build && npx tsx bench/ranking.ts [shoots]
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_ROOT } from '../test/support/binaries.js';
import { scratchFolder } from '../test/support/processes.js';
import { landscapeOf } from './landscape.js';
import { report } from './measure.js';

const dump = join(scratchFolder(), 'fleet.json');
const items = [...landscapeOf(Number(process.argv[2] ?? 10_000))];
writeFileSync(dump, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

for (const profile of ['gardener-1.71', 'gardener-1.149']) {
  for (const who of ['seed-0', '--all']) {
    const words = [
      join(PROJECT_ROOT, 'dist/cli/main.js'),
      'access',
      who,
      `--profile=${profile}`,
      `--from-files=${dump}`,
    ];
    const startedAt = performance.now();
    const [headline] = execFileSync(process.execPath, words, { encoding: 'utf8', maxBuffer: Infinity }).split('\n');
    report(`${profile}, access ${who}`, `${((performance.now() - startedAt) / 1_000).toFixed(1)} s: ${headline}`);
  }
}
