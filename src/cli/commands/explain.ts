import { Command } from 'commander';
import { explain } from '../../query/explain.js';
import { parseCaller, type CallerWording } from '../../query/question.js';
import { withHistoryFlags } from '../history-flags.js';
import { loadRuntime } from '../load-runtime.js';
import { explanationLines } from '../print/answers.js';
import { outputFlag, printAnswer } from '../print/output.js';
import { chosenProfile } from '../profile-flags.js';
import { questionOf, withCallerFlags, withQuestion, withSourceFlags, type QueryFlags } from '../query-flags.js';

const asking = withQuestion(new Command('explain')).option('--agent <name>', 'the agent that asks');

export const command = withHistoryFlags(withSourceFlags(withCallerFlags(asking)))
  .addOption(outputFlag('text', 'json'))
  .addHelpText(
    'after',
    `
Exits with 0 for yes, 1 for no and 2 for an error.

Examples:
  export SEEDGATE_PROFILE=gardener-1.149 SEEDGATE_KUBECONFIG=hub.kubeconfig
  seedgate explain get secrets/cloud -n garden-dev --agent aws
  seedgate explain list shoots -l name.seed.gardener.cloud/aws=true --agent aws
  seedgate explain update leases/leader -n seed-aws --as system:serviceaccount:seed-aws:extension-dns`,
  )
  .action(async () => {
    const flags = command.opts<QueryFlags & CallerWording>();
    const profile = chosenProfile(flags);
    const [caller, question] = [parseCaller(profile, flags), questionOf(profile, command)];
    const explanation = explain(await loadRuntime(profile, flags), caller, question);
    process.exitCode = { allow: 0, 'no-opinion': 1, unavailable: 2 }[explanation.decision];
    await printAnswer(flags.output, explanation, { text: explanationLines });
  });
