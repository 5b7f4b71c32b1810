import { statSync } from 'node:fs';
import { Command, Option } from 'commander';
import { Runtime, type RuntimeSettings } from '../../sources/runtime.js';
import { servePage } from '../../ui/server.js';
import { linesOfFile } from '../../util/log-lines.js';
import { exitSoon, operationalLog, terminationSignal, untilTerminated } from '../daemon.js';
import { logLevelFlag, maxStalenessFlag } from '../flags.js';
import { printLines } from '../print/output.js';
import { chosenProfile, type ProfileFlags } from '../profile-flags.js';
import { withSourceFlags } from '../query-flags.js';
import { parsePort } from '../values.js';

interface UiFlags extends ProfileFlags, RuntimeSettings {
  readonly maxStaleness: number;
  readonly port: number;
  readonly logLevel: string;
}

export const command = withSourceFlags(new Command('ui'))
  .argument('[log...]', 'decision logs to browse, plain or gzipped')
  .addOption(maxStalenessFlag())
  .addOption(new Option('--port <port>', 'on 127.0.0.1; 0 takes a free one').argParser(parsePort).default(2724))
  .addOption(logLevelFlag().default('warn'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate ui --profile gardener-1.149 --kubeconfig hub.kubeconfig
  seedgate ui decisions.jsonl --profile gardener-1.71 --from-files dump/`,
  )
  .action(ui);

async function ui(files: readonly string[], flags: UiFlags): Promise<void> {
  const profile = chosenProfile(flags);
  const unusable = files.find((file) => !statSync(file, { throwIfNoEntry: false })?.isFile());
  if (unusable !== undefined) throw new Error(`${unusable} is not a file; the page reads a log again for each query`);

  const log = operationalLog(flags.logLevel);
  const runtime = await Runtime.openLogging(profile, flags, log);
  const source = runtime.source({ maxStalenessMs: flags.maxStaleness, log });
  const decisions = {
    text: files.length > 0 ? `Read from ${files.join(', ')}.` : 'No log was named: run seedgate ui FILE to browse one.',
    logs: () => files.map(linesOfFile),
  };
  const parts = { context: runtime, informers: () => source.informers(), decisions, log };
  const page = await servePage(parts, flags.port, '--port');

  const terminated = terminationSignal();
  try {
    await printLines([`The page is at ${page.url} (Ctrl-C stops it)`]);
    await untilTerminated(terminated, source.follow(terminated));
  } finally {
    page.close();
    runtime.close();
    exitSoon();
  }
}
