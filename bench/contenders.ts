import { execFileSync, execSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_ROOT } from '../test/support/binaries.js';
import { BUILT_SEEDGATE, onServerCore } from './measure.js';

const BASELINE = { name: '0.1.0', commit: 'a37f8e9' };

/** The command lines of this checkout and, built from git history on first use, of the release that it is compared with. */
export function contenders(withBaseline: boolean): Record<string, string[]> {
  if (!withBaseline) return { seedgate: BUILT_SEEDGATE };
  const folder = join(PROJECT_ROOT, '.tools', `seedgate-${BASELINE.name}`);
  const main = join(folder, 'dist/cli/main.js');
  if (!existsSync(main)) {
    console.log(`Building ${BASELINE.name} in ${folder} ...`);
    mkdirSync(folder, { recursive: true });
    const archive = execFileSync('git', ['archive', BASELINE.commit], { cwd: PROJECT_ROOT, maxBuffer: 2 ** 30 });
    execFileSync('tar', ['-x'], { cwd: folder, input: archive });
    execSync('npm ci --ignore-scripts && npm run build', { cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] });
  }
  return { seedgate: BUILT_SEEDGATE, [BASELINE.name]: onServerCore(process.execPath, main) };
}
