import { Backoff } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import { HubRequests } from './hub-requests.js';
import type { AgentIdentity } from './identity.js';
import type { StepContext } from './machine.js';
import { KEYS } from './stored.js';

/**
 * Retries a registration of the cluster that failed, without delaying renewals. It does so only while the store
 * holds the `unregistered` key, so that a cluster which an operator has removed is not registered again.
 */
export class Registrar {
  private readonly backoff = new Backoff(1_000, 5 * 60_000);
  private retryAt = 0;

  /** True if it has succeeded just now, and so has changed the store. */
  async catchUp(identity: AgentIdentity, { stored, hub, now, log }: StepContext): Promise<boolean> {
    const bootstrap = hub.only('bootstrap');
    if (identity.kind !== 'certificate' || !stored.data[KEYS.unregistered] || !bootstrap || now < this.retryAt) {
      return false;
    }
    try {
      await bootstrap.call((client) => new HubRequests(client, identity, undefined).register());
      await stored.write({ [KEYS.unregistered]: undefined });
      log.info('registered the cluster');
      return true;
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'still cannot register the cluster');
      this.retryAt = now + this.backoff.nextDelayMs();
      return false;
    }
  }
}
