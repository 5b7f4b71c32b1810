import { partsOf, type Vertex } from '../../../graph/vertex.js';
import type { ProfileOption } from '../../../profile/options.js';
import { GARDEN_NAMESPACE } from '../names.js';

export interface HardeningSettings {
  readonly generatedSecretNamespace: string;
  /** Whether the operator lets this seed refer to the object, and so read it. */
  readonly isApproved: (seed: string, target: Vertex) => boolean;
}

const NONE = 'none';
const APPROVAL = /^(?:([-a-z0-9.]+):)?((?:[-a-z0-9]|\{seed\})+)\/((?:[-a-z0-9.]|\{seed\})*)(\*?)$/;

export const HARDENING_OPTIONS: Readonly<Record<string, ProfileOption>> = {
  'approved-references': {
    text: 'For hardening: objects that a gardenlet may refer to although it cannot read them yet, such as the credentials in a Seed that it registers. Entries are [SEED:]NAMESPACE/NAME, joined by +. {seed} stands for the name of the seed, and a NAME may end in *.',
    default: NONE,
  },
  'generated-secret-namespace': {
    text: 'For hardening: the namespace in which gardenlets keep the generated-bucket-* Secrets.',
    default: GARDEN_NAMESPACE,
  },
};

export function hardeningSettings(option: (name: string) => string): HardeningSettings {
  const entries = option('approved-references');
  const approvals = entries === NONE ? [] : entries.split('+').map(parseApproval);
  const generatedSecretNamespace = option('generated-secret-namespace');
  if (!/^[-a-z0-9]{1,63}$/.test(generatedSecretNamespace)) {
    throw new Error(
      `profile option generated-secret-namespace: ${JSON.stringify(generatedSecretNamespace)} is not a namespace`,
    );
  }
  return {
    generatedSecretNamespace,
    isApproved: (seed, target) => approvals.some((approves) => approves(seed, target)),
  };
}

function parseApproval(entry: string): HardeningSettings['isApproved'] {
  const [, onlySeed, namespace, name = '', wildcard] = APPROVAL.exec(entry) ?? [];
  if (namespace === undefined || (name === '' && !wildcard)) {
    throw new Error(
      `profile option approved-references: ${JSON.stringify(entry)} is not [SEED:]NAMESPACE/NAME; join entries with +`,
    );
  }
  return (seed, target) => {
    const filledIn = (pattern: string): string => pattern.split('{seed}').join(seed);
    const parts = partsOf(target);
    const nameFits = wildcard ? parts.name.startsWith(filledIn(name)) : parts.name === filledIn(name);
    return (onlySeed ?? seed) === seed && parts.namespace === filledIn(namespace) && nameFits;
  };
}
