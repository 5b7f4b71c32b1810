#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Command, CommanderError } from 'commander';
import { printable } from '../audit/printable.js';
import { messageOf } from '../kube/errors.js';
import { readFlagsFromEnvironment } from './environment.js';

// 1 is kept for an answer of "no", as in `kubectl auth can-i`.
const EXIT_ERROR = 2;

// The heap is mostly a long-lived graph. Left alone, V8 lets garbage grow to several times its size before collecting.
setFlagsFromString('--heap-growing-percent=25');

// Only the command that was asked for is loaded, so that none pays for the libraries of the others.
const COMMANDS: Readonly<Record<string, () => Promise<{ command: Command }>>> = {
  serve: () => import('./commands/serve.js'),
  init: () => import('./commands/init.js'),
  doctor: () => import('./commands/doctor.js'),
  explain: () => import('./commands/explain.js'),
  'who-can': () => import('./commands/who-can.js'),
  access: () => import('./commands/access.js'),
  check: () => import('./commands/check.js'),
  rules: () => import('./commands/rules.js'),
  audit: () => import('./commands/audit.js'),
  ui: () => import('./commands/ui.js'),
  approve: () => import('./commands/approve.js'),
  agent: () => import('./commands/agent.js'),
  guard: () => import('./commands/guard.js'),
};

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

const program = new Command('seedgate')
  .description('Confines each agent of a Kubernetes fleet to the objects of its own cluster.')
  .version(version)
  .enablePositionalOptions();

const asked = Object.entries(COMMANDS).filter(([name]) => name === process.argv[2]);
for (const [, load] of asked.length > 0 ? asked : Object.entries(COMMANDS)) program.addCommand((await load()).command);

function configure(command: Command): void {
  command.exitOverride().configureOutput({
    // Help piped into `head` must end quietly.
    writeOut: (text) => process.stdout.once('error', () => undefined).write(text),
    outputError: (text, write) => write(printableLines(text)),
  });
  if (command !== program) readFlagsFromEnvironment(command);
  command.commands.forEach(configure);
}

function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

configure(program);
try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) process.stderr.write(`error: ${printableLines(messageOf(error))}\n`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT_ERROR;
}
