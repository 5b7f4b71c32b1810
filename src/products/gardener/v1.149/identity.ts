import type { UserInfo } from '../../../kube/reviews.js';
import type { Agent, Identity } from '../../../policy/profile.js';
import { gardenletIdentity } from '../identity.js';
import { after, seedNamespace, SEEDS_GROUP } from '../names.js';

export const EXTENSION = 'extension';
export const BARE_EXTENSION_NAME = 'bare-extension-name';

const ACCOUNTS_GROUP = 'system:serviceaccounts';
const SEED_ACCOUNTS_PREFIX = `${ACCOUNTS_GROUP}:${seedNamespace('')}`;
const EXTENSION_PREFIX = 'extension-';

export const identity: Identity = {
  ...gardenletIdentity,
  text: `${gardenletIdentity.text} An extension is a service account named ${EXTENSION_PREFIX}* in the namespace ${seedNamespace('<agent>')}.`,
  identify: (caller) => (caller.groups.includes(SEEDS_GROUP) ? gardenletIdentity.identify(caller) : extension(caller)),
  matchExpression: (groups) =>
    `${gardenletIdentity.matchExpression(groups, '')} || ${groups}.exists(g, g.startsWith('${SEED_ACCOUNTS_PREFIX}'))`,
};

function extension({ user, groups }: UserInfo): Agent | undefined {
  if (!groups.includes(ACCOUNTS_GROUP)) return undefined;
  const name = after(SEED_ACCOUNTS_PREFIX, groups.find((group) => group.startsWith(`${ACCOUNTS_GROUP}:`)) ?? '');
  if (!name) return undefined;
  if (user.startsWith(`system:serviceaccount:${seedNamespace(name)}:${EXTENSION_PREFIX}`))
    return { name, role: EXTENSION };
  return user.startsWith(EXTENSION_PREFIX) ? { name, role: EXTENSION, distrustedBy: BARE_EXTENSION_NAME } : undefined;
}
