import { Command, Option } from 'commander';
import { runUi, type UiSettings } from '../../ui/run.js';
import { logLevelFlag, maxStalenessFlag } from '../flags.js';
import { printLines } from '../print/output.js';
import { chosenProfile, type ProfileFlags } from '../profile-flags.js';
import { withSourceFlags } from '../query-flags.js';
import { parsePort } from '../values.js';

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
  .action((logs: string[], flags: UiSettings & ProfileFlags) =>
    runUi(chosenProfile(flags), logs, flags, (url) => printLines([`The page is at ${url} (Ctrl-C stops it)`])),
  );
