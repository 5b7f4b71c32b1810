import type { ProfileDefinition } from '../../../profile/load.js';
import { gardenletCertificates } from '../certificates.js';
import { gardenerProfile } from '../common.js';
import { HARDENING_OPTIONS, hardeningSettings } from '../hardening/options.js';
import { GARDENLETS, MANAGED_SEEDS } from '../resources.js';
import { restriction } from './admission.js';
import { watched } from './edges.js';
import { measures } from './hardening.js';
import { identity } from './identity.js';
import { tokenSecretName } from './names.js';
import { rulesFor } from './rules.js';

export const gardener1149: ProfileDefinition = {
  name: 'gardener-1.149',
  certificates: gardenletCertificates({ tokenSecretName, deployers: [MANAGED_SEEDS, GARDENLETS] }),
  options: {
    ...HARDENING_OPTIONS,
    selectors: {
      text: "Whether kube-apiserver passes selectors to the webhook, as it does by default from 1.32 on. With not-sent, agents may list every seed's Shoots, Seeds, ManagedSeeds, Gardenlets, Bastions and ControllerInstallations.",
      default: 'sent',
      choices: ['sent', 'not-sent'],
    },
  },
  build(option) {
    const rules = rulesFor({ selectorsAreSent: option('selectors') === 'sent' });
    return gardenerProfile('gardener-1.149', {
      options: gardener1149.options,
      identity,
      rules,
      watched,
      restriction,
      measures: measures(rules, hardeningSettings(option)),
    });
  },
};
