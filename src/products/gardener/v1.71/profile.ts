import type { ProfileDefinition } from '../../../profile/load.js';
import { gardenletCertificates } from '../certificates.js';
import { gardenerProfile } from '../common.js';
import { HARDENING_OPTIONS, hardeningSettings } from '../hardening/options.js';
import { gardenletIdentity } from '../identity.js';
import { MANAGED_SEEDS } from '../resources.js';
import { restriction } from './admission.js';
import { watched } from './edges.js';
import { measures } from './hardening.js';
import { tokenSecretName } from './names.js';
import { rules } from './rules.js';

export const gardener171: ProfileDefinition = {
  name: 'gardener-1.71',
  certificates: gardenletCertificates({ tokenSecretName, deployers: [MANAGED_SEEDS] }),
  options: HARDENING_OPTIONS,
  build: (option) =>
    gardenerProfile('gardener-1.71', {
      options: HARDENING_OPTIONS,
      identity: gardenletIdentity,
      rules,
      watched,
      restriction,
      measures: measures(hardeningSettings(option)),
    }),
};
