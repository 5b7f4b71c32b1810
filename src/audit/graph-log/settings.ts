import type { HardeningMode, Policy } from '../../core/authorizer/policy.js';
import { pathsForEdgesOf, type WatchedKind } from '../../core/populator/edge-rules.js';
import { QUARANTINES } from '../../quarantine/record.js';
import type { Settings } from './entries.js';

/** A profile may watch the kind in which quarantines are stored, too. */
export function loggedName(kind: WatchedKind): string {
  return kind === QUARANTINES ? 'Quarantine' : kind.resource.kind;
}

export function settingsOf(
  profile: Policy,
  hardening: HardeningMode,
  given: ReadonlyMap<string, string> = new Map(),
): Settings {
  return {
    profile: profile.name,
    options: Object.fromEntries(given),
    hardening,
    fields: Object.fromEntries(
      profile.watched.map((kind) => [kind.resource.kind, [...new Set(pathsForEdgesOf(kind))]]),
    ),
  };
}

/** Why answers about the past may not be those that the server gave. */
export function differences(then: Settings, now: Settings): string[] {
  if (then.profile !== now.profile)
    throw new Error(`the graph log is of the profile ${then.profile}, not ${now.profile}`);
  const optionsOf = ({ options }: Settings): string =>
    Object.entries(options)
      .map((option) => `--profile-option ${option.join('=')}`)
      .sort()
      .join(' ') || 'no --profile-option';
  const lacking = Object.entries(now.fields).flatMap(([kind, paths]) =>
    then.fields[kind]
      ? paths.filter((path) => !then.fields[kind]?.includes(path)).map((path) => `${path} of ${kind}`)
      : kind,
  );
  return [
    then.hardening !== now.hardening && `the server ran with --hardening ${then.hardening}, unlike this answer`,
    optionsOf(then) !== optionsOf(now) && `the server ran with ${optionsOf(then)}, unlike this answer`,
    lacking.length > 0 && `edges may be missing, as the server did not keep ${lacking.join(', ')}`,
  ].filter((difference) => difference !== false);
}
