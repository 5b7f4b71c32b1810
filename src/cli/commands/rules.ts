import { Command } from 'commander';
import { referenceOf } from '../../query/reference.js';
import { outputFlag, printJson, printLines } from '../print/output.js';
import { referenceLines, referenceMarkdown } from '../print/reference.js';
import { chosenProfile, profileFlag, profileOptionFlag, type ProfileFlags } from '../profile-flags.js';

export const command = new Command('rules')
  .addOption(profileFlag())
  .addOption(profileOptionFlag())
  .addOption(outputFlag('text', 'markdown', 'json'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate rules --profile gardener-1.71 | less -S
  seedgate rules --profile gardener-1.149 --profile-option selectors=not-sent -o markdown`,
  )
  .action(async (flags: ProfileFlags & { output: string }) => {
    const profile = chosenProfile(flags);
    const reference = referenceOf(profile, profile.options);
    if (flags.output === 'json') {
      const tables = Object.entries(reference).map(([key, { rows }]) => [key, rows] as const);
      await printJson({ profile: profile.name, ...Object.fromEntries(tables), identity: profile.identity.text });
    } else {
      await printLines((flags.output === 'markdown' ? referenceMarkdown : referenceLines)(profile.name, reference));
    }
  });
