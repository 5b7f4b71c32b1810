import type { LoadedProfile } from '../../profile/load.js';
import type { Profile } from '../../policy/profile.js';
import { seedRestriction, type SeedRestriction } from './admission/webhook.js';
import { admissionRulesOf, withFacts, type Measure } from './hardening/measure.js';
import { SEEDS } from './resources.js';

/** What lets seedgate stand in for Gardener's admission controller, in every version. */
const conventions: Pick<Profile, 'agentKind' | 'authorizationPath' | 'histogramPrefix'> = {
  agentKind: SEEDS.kind,
  authorizationPath: '/webhooks/auth/seed',
  histogramPrefix: 'gardener_admission_controller_seed_authorizer',
};

export interface GardenerVersion extends Pick<Profile, 'identity' | 'rules' | 'watched'> {
  readonly options: LoadedProfile['options'];
  readonly restriction: SeedRestriction;
  readonly measures: readonly Measure[];
}

export function gardenerProfile(name: string, version: GardenerVersion): LoadedProfile {
  const { identity, rules, watched, restriction, measures } = version;
  return {
    ...conventions,
    name,
    warnings: [],
    options: version.options,
    identity,
    rules,
    useLimits: [],
    watched: withFacts(watched, measures),
    hardening: measures,
    admission: [
      seedRestriction({ ...restriction, rules: [...restriction.rules, ...measures.flatMap(admissionRulesOf)] }),
    ],
  };
}
