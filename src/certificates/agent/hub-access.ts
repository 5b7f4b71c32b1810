import { existsSync } from 'node:fs';
import { KubeClient } from '../../kube/client/client.js';
import { inlineCredentials, loadCredentials, type Credentials } from '../../kube/client/credentials.js';
import { hasStatus } from '../../kube/client/errors.js';
import { embeddedUser } from '../../kube/client/kubeconfig.js';
import { messageOf } from '../../util/errors.js';
import { hasCommonName, inspect } from './certificate.js';
import type { AgentIdentity } from './identity.js';
import { readHubCluster, storedHubCluster, type NamedCluster } from './kubeconfig.js';
import { KEYS, type StoredData } from './stored.js';

/** Whose credentials a call is made with. A sponsor is the agent that asks on behalf of an add-on. */
export type CallerRole = 'own' | 'bootstrap' | 'sponsor';

export interface Caller {
  readonly role: CallerRole;
  credentials(): Promise<Credentials>;
}

/** The ways in which an agent can call the hub at one moment. */
export class HubAccess {
  /** `callers` is in order of preference. */
  constructor(
    readonly namedCluster: NamedCluster,
    private readonly callers: readonly Caller[],
    /** Why the bootstrap kubeconfig is unusable, while the agent's own certificate still works. */
    readonly kubeconfigProblem?: string,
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
    const { given, fromFile = [], kubeconfigProblem } = await readKubeconfig(kubeconfigPath, role);
    const remembered = storedHubCluster(stored[KEYS.kubeconfig]);
    const namedCluster = given ?? remembered;

    const { [KEYS.certificate]: certificate = '', [KEYS.key]: key = '' } = stored;
    const held = inspect(certificate, key);
    if (
      namedCluster &&
      identity.kind === 'certificate' &&
      !identity.isSponsored &&
      'subject' in held &&
      now < held.notAfter
    ) {
      const user = embeddedUser({ certificate, key });
      const own: Caller = {
        role: 'own',
        credentials: () => inlineCredentials({ cluster: namedCluster.cluster, user }),
      };
      // If the agent's name or hub has changed, the bootstrap credentials are tried before the old certificate.
      const isKnown =
        hasCommonName(held.subject, identity.subject) &&
        (remembered ?? namedCluster).cluster.server === namedCluster.cluster.server;
      return new HubAccess(namedCluster, isKnown ? [own, ...fromFile] : [...fromFile, own], kubeconfigProblem);
    }
    if (given) return new HubAccess(given, fromFile);
    if (kubeconfigProblem !== undefined) throw new Error(kubeconfigProblem);
    const missing =
      kubeconfigPath === undefined ? `no ${role} kubeconfig was given` : `${kubeconfigPath} does not exist`;
    throw new Error(identity.isSponsored ? missing : `no usable certificate is stored, and ${missing}`);
  }

  /** Whether the agent has nothing better than its bootstrap credentials. */
  get isBootstrapping(): boolean {
    return this.callers[0]?.role === 'bootstrap';
  }

  /** Undefined if there are no such credentials. */
  only(role: CallerRole): HubAccess | undefined {
    const callers = this.callers.filter((caller) => caller.role === role);
    return callers.length > 0 ? new HubAccess(this.namedCluster, callers) : undefined;
  }

  /** Tries the next credentials only after a 401. Any other error, such as a 403, is thrown. */
  async call<T>(action: (client: KubeClient, role: CallerRole) => Promise<T>): Promise<T> {
    for (const caller of this.callers) {
      const client = new KubeClient(await caller.credentials());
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
  role: CallerRole,
): Promise<{ given?: NamedCluster; fromFile?: Caller[]; kubeconfigProblem?: string }> {
  if (path === undefined || !existsSync(path)) return {};
  try {
    const credentials = await loadCredentials(path);
    return { given: readHubCluster(path), fromFile: [{ role, credentials: () => Promise.resolve(credentials) }] };
  } catch (error) {
    return { kubeconfigProblem: messageOf(error) };
  }
}
