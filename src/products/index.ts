import { loadDefinition, type BuiltIns, type LoadedProfile, type ProfileDefinition } from '../profile/load.js';
import { configure } from '../profile/options.js';
import type { Plugin } from '../profile/plugin.js';
import { gardener1149 } from './gardener/v1.149.js';
import { gardener171 } from './gardener/v1.71.js';
import { karmada } from './karmada/plugin.js';
import { ocm } from './ocm/plugin.js';

export const PROFILE_NAMES = ['gardener-1.71', 'gardener-1.149', 'karmada', 'ocm'];

const BUILT_INS: BuiltIns = {
  names: PROFILE_NAMES,
  parts: ['gardener-common'],
  plugins: new Map<string, Plugin>([
    ['gardener-1.71', gardener171],
    ['gardener-1.149', gardener1149],
    ['karmada', karmada],
    ['ocm', ocm],
  ]),
};

/** A built-in profile by its name, or the profile in a file. */
export function definitionNamed(nameOrPath: string): ProfileDefinition {
  return loadDefinition(nameOrPath, BUILT_INS);
}

export function profileNamed(nameOrPath: string, options?: ReadonlyMap<string, string>): LoadedProfile {
  return configure(definitionNamed(nameOrPath), options);
}
