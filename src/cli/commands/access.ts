import { Command, Option } from 'commander';
import { linesOfFile } from '../../audit/log-lines.js';
import { access } from '../../inquiry/access.js';
import { pastAccess } from '../../inquiry/past-access.js';
import { parseCaller, type CallerWording } from '../../inquiry/question.js';
import { ranking } from '../../inquiry/ranking.js';
import { withCallerFlags, withFleetFlags, type InquiryFlags } from '../inquiry-flags.js';
import { spanFlags, withPastFlags, type PastFlags } from '../past-flags.js';
import { accessLines, rankingLines } from '../print/answers.js';
import { outputFlag, printJson, printLines } from '../print/output.js';
import { printPastAccess } from '../print/past-access.js';
import { printAccessSheet, printRankingSheet } from '../print/sheets.js';
import { chosenProfile } from '../profile-flags.js';
import { readFleet } from '../read-fleet.js';

export const command = withPastFlags(withFleetFlags(withCallerFlags(new Command('access'))), ...spanFlags())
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
  seedgate access aws --profile gardener-1.71 --since 3d --graph-log graph.jsonl* --log decisions.jsonl*
  seedgate access --all --profile gardener-1.71 --kubeconfig hub.kubeconfig -o csv`,
  )
  .action(async (agent: string | undefined, flags: InquiryFlags & CallerWording & PastFlags & { all?: boolean }) => {
    const profile = chosenProfile(flags);
    if (flags.all) {
      if (agent !== undefined) throw new Error('name one agent or pass --all, not both');
      const ranked = await ranking(await readFleet(profile, flags));
      if (flags.output === 'csv') return printRankingSheet(ranked);
      return flags.output === 'json' ? printJson(ranked) : printLines(rankingLines(ranked));
    }
    const caller = parseCaller(profile, { ...flags, agent });
    const fleet = await readFleet(profile, flags);
    if (fleet.past && flags.at === undefined) {
      const logs = [...new Set(flags.log)].map(linesOfFile);
      return printPastAccess(await pastAccess(fleet, fleet.past, caller, logs), flags.output);
    }
    const answer = await access(fleet, caller);
    if (flags.output === 'csv') return printAccessSheet(answer);
    await (flags.output === 'json' ? printJson(answer) : printLines(accessLines(answer)));
  });
