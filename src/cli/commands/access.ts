import { Command } from 'commander';
import { access } from '../../inquiry/access.js';
import { parseCaller, type CallerWording } from '../../inquiry/question.js';
import { withCallerFlags, withFleetFlags, type InquiryFlags } from '../inquiry-flags.js';
import { accessLines } from '../print/answers.js';
import { outputFlag, printJson, printLines } from '../print/output.js';
import { chosenProfile } from '../profile-flags.js';
import { readFleet } from '../read-fleet.js';

export const command = withFleetFlags(withCallerFlags(new Command('access')))
  .argument('[agent]', "the name of the agent's cluster")
  .addOption(outputFlag('text', 'json'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate access aws --profile gardener-1.71 --kubeconfig hub.kubeconfig
  seedgate access aws --profile gardener-1.71 --from-files dump/ --hardening enforce -o json`,
  )
  .action(async (agent: string | undefined, flags: InquiryFlags & CallerWording) => {
    const profile = chosenProfile(flags);
    const caller = parseCaller(profile, { ...flags, agent });
    const answer = await access(await readFleet(profile, flags), caller);
    await (flags.output === 'json' ? printJson(answer) : printLines(accessLines(answer)));
  });
