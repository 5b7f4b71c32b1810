import { Command } from 'commander';
import { whoCan } from '../../query/who-can.js';
import { withHistoryFlags } from '../history-flags.js';
import { loadRuntime } from '../load-runtime.js';
import { whoCanView } from '../print/answers.js';
import { outputFlag, printAnswer } from '../print/output.js';
import { chosenProfile } from '../profile-flags.js';
import { questionOf, withQuestion, withSourceFlags, type QueryFlags } from '../query-flags.js';

export const command = withHistoryFlags(withSourceFlags(withQuestion(new Command('who-can'))))
  .addOption(outputFlag('text', 'json', 'csv'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate who-can get secrets/cloud -n garden-dev --profile gardener-1.71 --kubeconfig hub.kubeconfig
  seedgate who-can patch shoot/web -n garden-dev --subresource status --profile gardener-1.71 --from-files dump/ -o json`,
  )
  .action(async () => {
    const flags = command.opts<QueryFlags>();
    const profile = chosenProfile(flags);
    const question = questionOf(profile, command);
    await printAnswer(flags.output, await whoCan(await loadRuntime(profile, flags), question), whoCanView);
  });
