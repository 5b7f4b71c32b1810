import { Command, Option } from 'commander';
import { access } from '../../inquiry/access.js';
import { parseCaller, type CallerWording } from '../../inquiry/question.js';
import { ranking } from '../../inquiry/ranking.js';
import { withCallerFlags, withFleetFlags, type InquiryFlags } from '../inquiry-flags.js';
import { accessLines, rankingLines } from '../print/answers.js';
import { outputFlag, printJson, printLines } from '../print/output.js';
import { printAccessSheet, printRankingSheet } from '../print/sheets.js';
import { chosenProfile } from '../profile-flags.js';
import { readFleet } from '../read-fleet.js';

export const command = withFleetFlags(withCallerFlags(new Command('access')))
  .argument('[agent]', "the name of the agent's cluster")
  .addOption(
    new Option('--all', 'rank every agent by its credentials, and the credentials by their agents').conflicts([
      'as',
      'asGroup',
    ]),
  )
  .addOption(outputFlag('text', 'json', 'csv'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate access aws --profile gardener-1.71 --kubeconfig hub.kubeconfig
  seedgate access aws --profile gardener-1.71 --from-files dump/ --hardening enforce -o json
  seedgate access --all --profile gardener-1.71 --kubeconfig hub.kubeconfig -o csv`,
  )
  .action(async (agent: string | undefined, flags: InquiryFlags & CallerWording & { all?: boolean }) => {
    const profile = chosenProfile(flags);
    if (flags.all) {
      if (agent !== undefined) throw new Error('name one agent or pass --all, not both');
      const ranked = await ranking(await readFleet(profile, flags));
      if (flags.output === 'csv') return printRankingSheet(ranked);
      return flags.output === 'json' ? printJson(ranked) : printLines(rankingLines(ranked));
    }
    const caller = parseCaller(profile, { ...flags, agent });
    const answer = await access(await readFleet(profile, flags), caller);
    if (flags.output === 'csv') return printAccessSheet(answer);
    await (flags.output === 'json' ? printJson(answer) : printLines(accessLines(answer)));
  });
