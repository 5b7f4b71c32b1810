import { inspect } from './certificate.js';
import { ownsToken } from './kubeconfig.js';
import { KEYS, type StoredCredentials, type StoredData } from './stored.js';
import { readToken } from './token-machine.js';

// The products' own agents renew with 20% of the lifetime left. If less than this is left, that agent is gone.
const SHARE_LEFT_AT_TAKEOVER = 0.1;

/** Notices credentials that another program stores meanwhile, so that the two do not overwrite each other. */
export class ForeignWriterWatch {
  /** The keys and tokens that were found at the start, or have been made since. */
  private readonly known = new Set<string | undefined>();

  /** Remembers each token before it is written, since a write can succeed although its answer is lost. */
  follow(snapshot: StoredCredentials): StoredCredentials {
    const { data } = snapshot;
    if (this.known.size === 0) this.known.add(data[KEYS.key]).add(data[KEYS.token]);
    this.known.add(data[KEYS.pendingKey]);
    const write = (changes: StoredData): Promise<void> => {
      this.known.add(changes[KEYS.token]);
      return snapshot.write(changes);
    };
    return { data, write };
  }

  hasTakenOver(data: StoredData, now: number): boolean {
    const { [KEYS.certificate]: certificate, [KEYS.key]: key, [KEYS.token]: token } = data;
    return [
      this.known.has(key) ? undefined : inspect(certificate, key),
      this.known.has(token) || !ownsToken(data) ? undefined : readToken(token),
    ].some(
      (theirs) =>
        theirs !== undefined &&
        'notAfter' in theirs &&
        theirs.notAfter - now > (theirs.notAfter - theirs.notBefore) * SHARE_LEFT_AT_TAKEOVER,
    );
  }
}
