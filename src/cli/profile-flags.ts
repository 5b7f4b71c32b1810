import { InvalidArgumentError, Option } from 'commander';
import { definitionNamed, PROFILE_NAMES } from '../products/index.js';
import type { LoadedProfile, ProfileDefinition } from '../profile/load.js';
import { configure } from '../profile/options.js';
import type { CertificateProfile } from '../profile/plugin.js';
import { warn } from './print/output.js';

export interface ProfileFlags {
  readonly profile?: string;
  readonly profileOption?: ReadonlyMap<string, string>;
}

const NAMES = PROFILE_NAMES.join(', ');

export function profileFlag(need = 'required'): Option {
  return new Option(
    '--profile <name>',
    `${need}; the rules, which must match the agents: ${NAMES}, or the path of a profile file`,
  );
}

export function profileOptionFlag(whereListed = '`seedgate rules` lists them'): Option {
  const help = `settings of the profile, separated by commas or repeated; ${whereListed}`;
  return new Option('--profile-option <name=value>', help).argParser((text, earlier?: ReadonlyMap<string, string>) => {
    const settings = new Map(earlier);
    for (const setting of text.split(',')) {
      const [, name, value] = /^([^=]+)=(.+)$/.exec(setting) ?? [];
      if (name === undefined || value === undefined) throw new InvalidArgumentError('Expected name=value.');
      settings.set(name, value);
    }
    return settings;
  });
}

export function chosenDefinition({ profile }: ProfileFlags): ProfileDefinition {
  if (profile !== undefined) return definitionNamed(profile);
  throw new Error(`--profile is required, as the rules must match the agents; the profiles: ${NAMES}`);
}

export function chosenProfile(flags: ProfileFlags, tell: (warning: string) => void = warn): LoadedProfile {
  const profile = configure(chosenDefinition(flags), flags.profileOption);
  for (const warning of profile.warnings) tell(warning);
  return profile;
}

export function certificatesOf({ name, certificates }: ProfileDefinition): CertificateProfile {
  if (certificates) return certificates;
  throw new Error(
    `the profile ${name} knows no certificates: they come with a built-in profile, and with those that extend one`,
  );
}

export function certificateOptionsHelp(end: keyof CertificateProfile): string {
  const lines = PROFILE_NAMES.flatMap((profile) => {
    const certificates = certificatesOf(definitionNamed(profile));
    const options = Object.entries(certificates[end].options).flatMap(([name, option]) => [
      `    ${name}=${option.choices?.join('|') ?? '<value>'}${option.default && ` (default: ${option.default})`}`,
      `        ${option.text}`,
    ]);
    return options.length > 0 ? [`  ${profile}`, ...options] : [];
  });
  return ['', 'Profile options:', ...lines].join('\n');
}
