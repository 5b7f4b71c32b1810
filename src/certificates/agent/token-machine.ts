import { SERVICE_ACCOUNTS } from '../../kube/resources.js';
import { parseJson, textAt, valueAt } from '../../util/json.js';
import { acceptanceOf } from './acceptance.js';
import type { Validity } from './certificate.js';
import type { TokenIdentity } from './identity.js';
import { agentKubeconfig } from './kubeconfig.js';
import type { Machine, StepContext, StepResult } from './machine.js';
import { firstDifference, KEYS, withPending, type StoredCredentials } from './stored.js';

interface Token extends Validity {
  readonly accountUid: string | undefined;
}

const DEFAULT_LIFETIME_SECONDS = 365 * 24 * 60 * 60;
const SHARE_LEFT = 0.2;

/** Keeps a token of a ServiceAccount on the hub, for an identity that has no certificate. */
export class TokenMachine implements Machine {
  readonly condition = { type: 'TokenRefreshed', success: 'AddonTokenRefreshed', failure: 'TokenCreationFailed' };

  constructor(private readonly identity: TokenIdentity) {}

  held({ data }: StoredCredentials): Token | undefined {
    return readToken(data[KEYS.token]);
  }

  user({ data }: StoredCredentials): Record<string, string> {
    return { token: data[KEYS.token] ?? '' };
  }

  async step(context: StepContext): Promise<StepResult> {
    const { stored, hub, isRejected, now, expirationSeconds = DEFAULT_LIFETIME_SECONDS, earliestRenewal } = context;
    const account = await hub.call((client) => this.identity.prepare(client));
    if ('waitingFor' in account) return { kind: 'waiting', cause: account.waitingFor };

    const kubeconfig = agentKubeconfig(hub.namedCluster, { tokenFile: KEYS.token }, stored.data[KEYS.kubeconfig]);
    const data = { ...this.identity.data, [KEYS.kubeconfig]: kubeconfig };
    const held = this.held(stored);
    if (!isRejected && held?.accountUid === account.accountUid && firstDifference(stored.data, data) === undefined) {
      const renewAt = Math.max(held.notAfter - (held.notAfter - held.notBefore) * SHARE_LEFT, earliestRenewal);
      if (now < Math.min(renewAt, held.notAfter)) return { kind: 'current', validity: held, renewAt };
    }

    const address = { ...this.identity.account, subresource: 'token' };
    const answer = await hub.call((client) =>
      client.create(SERVICE_ACCOUNTS, address, { spec: { expirationSeconds } }),
    );
    const token = textAt(answer, 'status', 'token');
    const issued = readToken(token);
    if (!issued || now >= issued.notAfter) return { kind: 'refused', cause: 'the token is unreadable or has expired' };
    if (issued.accountUid !== account.accountUid) {
      return { kind: 'refused', cause: 'the token is for another ServiceAccount than the one that the hub announced' };
    }
    if ((await acceptanceOf({ token }, hub.namedCluster)) === 'rejected') {
      return { kind: 'refused', cause: 'the hub does not accept the token that it has just issued' };
    }
    // A client would go on presenting a certificate that was left behind.
    const certificate = { [KEYS.certificate]: undefined, [KEYS.key]: undefined, ...withPending(undefined) };
    await stored.write({ ...data, ...certificate, [KEYS.token]: token });
    return { kind: 'stored', validity: issued };
  }
}

// The signature is not verified, because the claims are used only to decide when to renew.
export function readToken(token = ''): Token | undefined {
  const claims = parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  const [issued, expires] = [valueAt(claims, 'iat'), valueAt(claims, 'exp')];
  if (typeof issued !== 'number' || typeof expires !== 'number' || expires <= issued) return undefined;
  const accountUid = textAt(claims, 'kubernetes.io', 'serviceaccount', 'uid');
  return { notBefore: issued * 1_000, notAfter: expires * 1_000, accountUid };
}
