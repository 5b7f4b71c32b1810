import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { PROJECT_ROOT } from './binaries.js';
import { scratchFolder } from './processes.js';

// The tests start seedgate hundreds of times, and a build starts in a fraction of the time that the source needs.
function build(): string {
  const folder = scratchFolder();
  const outdir = join(folder, 'dist');
  for (const name of ['package.json', 'node_modules', 'profiles'])
    symlinkSync(join(PROJECT_ROOT, name), join(folder, name));
  const entryPoints = ['ts', 'html', 'css'].map((type) => `src/**/*.${type}`);
  buildSync({
    absWorkingDir: PROJECT_ROOT,
    entryPoints,
    outdir,
    outbase: 'src',
    target: 'es2023',
    loader: { '.html': 'copy', '.css': 'copy' },
  });
  return outdir;
}

// Mocha loads this file in each of its workers too, which inherit the variable.
process.env.TEST_BUILD ??= build();
