import type { Identity } from '../../policy/profile.js';
import { after, SEED_USER_PREFIX, SEEDS_GROUP } from './names.js';

export const GARDENLET = 'gardenlet';

export const gardenletIdentity: Identity = {
  text: `A gardenlet is the user ${SEED_USER_PREFIX}<agent> in the group ${SEEDS_GROUP}.`,
  identify({ user, groups }) {
    const name = after(SEED_USER_PREFIX, user);
    return name && groups.includes(SEEDS_GROUP) ? { name, role: GARDENLET } : undefined;
  },
  userOf: (seed) => ({ user: SEED_USER_PREFIX + seed, groups: [SEEDS_GROUP, 'system:authenticated'] }),
  matchExpression: (groups) => `'${SEEDS_GROUP}' in ${groups}`,
};
