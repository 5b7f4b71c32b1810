import { textAt, type ObjectName } from '../../kube/objects.js';
import { impliedGroups, type UserInfo } from '../../kube/reviews.js';
import type { Identity } from '../../policy/profile.js';
import { PROBE } from './probes.js';

const ACCOUNT_PREFIX = 'system:serviceaccount:';

/** A user with the groups that the API server gives it unasked. */
export function authenticated(user: string, groups: readonly string[] = []): UserInfo {
  return { user, groups: [...groups, ...impliedGroups(user)] };
}

/** Whom a subject of a binding stands for. A ServiceAccount without a namespace is in that of the binding. */
export function userOfSubject(subject: unknown, bindingNamespace?: string): UserInfo {
  const [kind, name = ''] = [textAt(subject, 'kind'), textAt(subject, 'name')];
  if (kind === 'Group') return { user: '', groups: [name] };
  if (kind === 'User') return authenticated(name);
  return accountUser({ namespace: textAt(subject, 'namespace') ?? bindingNamespace, name });
}

/** A group that Kubernetes gives out, which therefore holds others than agents. */
export function isSharedGroup(subject: unknown): boolean {
  const name = textAt(subject, 'name') ?? '';
  return textAt(subject, 'kind') === 'Group' && /^system:(authenticated|serviceaccounts(:.+)?)$/.test(name);
}

/** Tells which subjects of a binding take in an agent, whether or not its cluster exists today. */
export class AgentSubjects {
  private readonly accountGroups: ReadonlySet<string>;

  /** Some of the hub's ServiceAccounts may be agents, and then their groups are agents' groups. */
  constructor(
    private readonly identity: Identity,
    accounts: readonly ObjectName[],
  ) {
    const agents = accounts.map(accountUser).filter((user) => this.isAgent(user));
    this.accountGroups = new Set(agents.flatMap(({ groups }) => groups));
  }

  includes(subject: unknown, bindingNamespace: string | undefined): boolean {
    const name = textAt(subject, 'name') ?? '';
    const isAgent = (user: UserInfo): boolean => this.isAgent(user);
    // A cluster's name is one of the parts of its users' and groups' names.
    const agents = [PROBE, ...name.split(':')].map((cluster) => this.identity.userOf(cluster)).filter(isAgent);
    switch (textAt(subject, 'kind')) {
      case 'Group':
        return this.accountGroups.has(name) || agents.some(({ groups }) => groups.includes(name));
      case 'ServiceAccount':
        return isAgent(userOfSubject(subject, bindingNamespace));
      default:
        return isAgent(authenticated(name)) || agents.some(({ groups }) => isAgent({ user: name, groups }));
    }
  }

  /** A binding holds whatever extras the caller brings. */
  private isAgent(user: UserInfo): boolean {
    return this.identity.identify({ extra: this.identity.userOf(PROBE).extra, ...user }) !== undefined;
  }
}

function accountUser({ namespace = '', name }: ObjectName): UserInfo {
  return authenticated(`${ACCOUNT_PREFIX}${namespace}:${name}`);
}
