import { existsSync } from 'node:fs';
import { KubeClient } from '../../kube/client/client.js';
import { inlineCredentials, loadCredentials } from '../../kube/client/credentials.js';
import { hasStatus } from '../../kube/client/errors.js';
import { embeddedUser } from '../../kube/client/kubeconfig.js';
import { messageOf } from '../../util/errors.js';
import { hasCommonName, inspect } from './certificate.js';
import { readHubEntry, storedHubEntry, type HubEntry } from './hub-entry.js';
import type { AgentIdentity } from './identity.js';
import { KEYS, type StoredData } from './stored.js';

/** Whose credentials a call is made with. A sponsor is the agent that asks on behalf of an add-on. */
export type Role = 'own' | 'bootstrap' | 'sponsor';

export interface Caller {
  readonly role: Role;
  connect(): Promise<KubeClient>;
}

/** The ways in which an agent can call the hub at one moment. */
export class HubAccess {
  /** `callers` is in order of preference. */
  constructor(
    readonly entry: HubEntry,
    private readonly callers: readonly Caller[],
    /** What is wrong with a bootstrap kubeconfig that it does without. */
    readonly damage?: string,
  ) {}

  /**
   * `kubeconfigPath` is the bootstrap kubeconfig or the sponsor's. It is read each time, so that a replaced token
   * takes effect, and it may be gone or damaged for as long as the agent has a certificate of its own.
   */
  static async of(
    identity: AgentIdentity,
    kubeconfigPath: string | undefined,
    stored: StoredData,
    now: number,
  ): Promise<HubAccess> {
    const role = identity.isSponsored ? 'sponsor' : 'bootstrap';
    const { given, fromFile = [], damage } = await readKubeconfig(kubeconfigPath, role);
    const remembered = storedHubEntry(stored[KEYS.kubeconfig]);
    const entry = given ?? remembered;

    const { [KEYS.certificate]: certificate = '', [KEYS.key]: key = '' } = stored;
    const held = inspect(certificate, key);
    if (entry && identity.kind === 'certificate' && !identity.isSponsored && 'subject' in held && now < held.notAfter) {
      const connect = async (): Promise<KubeClient> =>
        new KubeClient(await inlineCredentials({ cluster: entry.cluster, user: embeddedUser({ certificate, key }) }));
      const own: Caller = { role: 'own', connect };
      // Under another name, or at another hub, it is a newcomer.
      const isKnown =
        hasCommonName(held.subject, identity.subject) && (remembered ?? entry).cluster.server === entry.cluster.server;
      return new HubAccess(entry, isKnown ? [own, ...fromFile] : [...fromFile, own], damage);
    }
    if (given) return new HubAccess(given, fromFile);
    if (damage !== undefined) throw new Error(damage);
    const missing =
      kubeconfigPath === undefined ? `no ${role} kubeconfig was given` : `${kubeconfigPath} does not exist`;
    throw new Error(identity.isSponsored ? missing : `no usable certificate is stored, and ${missing}`);
  }

  /** Whether the agent has nothing better than its bootstrap credentials. */
  get isBootstrapping(): boolean {
    return this.callers[0]?.role === 'bootstrap';
  }

  /** Undefined if there are no such credentials. */
  only(role: Role): HubAccess | undefined {
    const callers = this.callers.filter((caller) => caller.role === role);
    return callers.length > 0 ? new HubAccess(this.entry, callers) : undefined;
  }

  /** Moves on to the next credentials only when the hub does not recognise these. A refusal stands. */
  async call<T>(action: (client: KubeClient, role: Role) => Promise<T>): Promise<T> {
    for (const caller of this.callers) {
      const client = await caller.connect();
      try {
        return await action(client, caller.role);
      } catch (error) {
        if (!hasStatus(error, 401)) throw error;
      } finally {
        client.close();
      }
    }
    throw new Error(`the hub does not accept the ${this.callers.map(({ role }) => role).join(' or ')} credentials`);
  }
}

async function readKubeconfig(
  path: string | undefined,
  role: Role,
): Promise<{ given?: HubEntry; fromFile?: Caller[]; damage?: string }> {
  if (path === undefined || !existsSync(path)) return {};
  try {
    const credentials = await loadCredentials(path);
    const connect = (): Promise<KubeClient> => Promise.resolve(new KubeClient(credentials));
    return { given: readHubEntry(path), fromFile: [{ role, connect }] };
  } catch (error) {
    return { damage: messageOf(error) };
  }
}
