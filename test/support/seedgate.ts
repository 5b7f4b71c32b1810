import type { SpawnOptions } from 'node:child_process';
import { join } from 'node:path';
import { PROJECT_ROOT } from './binaries.js';
import { Program } from './processes.js';

export type RunOptions = SpawnOptions & { input?: string | Buffer };

/** Runs the build that the tests' set-up has just made, or else the source, so that nothing meets a stale build. */
export const SEEDGATE = process.env.TEST_BUILD
  ? [process.execPath, join(process.env.TEST_BUILD, 'cli/main.js')]
  : [process.execPath, '--import', import.meta.resolve('tsx'), join(PROJECT_ROOT, 'src/cli/main.ts')];

export function startSeedgate(args: string[], options: RunOptions = {}, [command, ...prefix] = SEEDGATE): Program {
  return new Program(command, [...prefix, ...args], { ...options, env: { ...process.env, ...options.env } });
}

/** For a command that ends by itself. It is over before optimized code pays off, so V8 is told to make none. */
export function runSeedgate(args: string[], options?: RunOptions) {
  const [node, ...prefix] = SEEDGATE;
  return startSeedgate(args, options, [node, '--no-opt', ...prefix]).result();
}

/** The complete JSON lines of a log. */
export function jsonLines(text: string) {
  return text
    .split('\n')
    .slice(0, -1)
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));
}
