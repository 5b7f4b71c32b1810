// Writes docs/reference/<profile>.md for every profile.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROFILE_NAMES } from '../src/products/index.js';
import { PROJECT_ROOT } from '../test/support/binaries.js';
import { runSeedgate } from '../test/support/seedgate.js';

const folder = join(PROJECT_ROOT, 'docs/reference');
mkdirSync(folder, { recursive: true });
for (const name of PROFILE_NAMES) {
  const { code, stdout, stderr } = await runSeedgate(['rules', '--profile', name, '-o', 'markdown']);
  if (code !== 0) throw new Error(stderr);
  writeFileSync(join(folder, `${name}.md`), stdout);
}
