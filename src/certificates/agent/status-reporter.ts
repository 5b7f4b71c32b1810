import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { Backoff } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import type { HubAccess } from './hub-access.js';
import type { StatusTarget } from './identity.js';
import type { Machine, StepResult } from './machine.js';
import { timestamp, writeStatus, type Report } from './status.js';

const MAX_MESSAGE_LENGTH = 1_024;
// The status is checked this often, because the object may have been created anew or overwritten.
const RECHECK_MS = 3 * 60_000;

/** Writes the state of the credentials to a status on the hub. A failed write is retried, and delays no renewal. */
export class StatusReporter {
  private readonly backoff = new Backoff(1_000, 5 * 60_000);
  private wanted: Report | undefined;
  private dueAt = 0;

  constructor(private readonly log: Logger) {}

  async report(
    hub: HubAccess,
    target: StatusTarget,
    names: Machine['condition'],
    result: StepResult,
    now: number,
  ): Promise<void> {
    const latest = reportOf(names, result) ?? this.wanted;
    if (!isDeepStrictEqual(latest, this.wanted)) this.dueAt = 0;
    this.wanted = latest;
    // New credentials are reported by the next step, which is the first to hold them.
    if (!latest || result.kind === 'stored' || now < this.dueAt) return;
    try {
      if (await hub.call((client) => writeStatus(client, target, latest, now))) {
        this.dueAt = now + RECHECK_MS;
        this.backoff.reset();
        return;
      }
    } catch (error) {
      this.log.warn({ error: messageOf(error) }, `cannot update the status of the ${target.resource.kind}`);
    }
    this.dueAt = now + this.backoff.nextDelayMs();
  }
}

function reportOf({ type, success, failure }: Machine['condition'], result: StepResult): Report | undefined {
  if ('validity' in result) {
    const { notBefore, notAfter } = result.validity;
    const message = `valid from ${timestamp(notBefore)} to ${timestamp(notAfter)}`;
    return { condition: { type, status: 'True', reason: success, message }, notAfter };
  }
  if (result.kind !== 'refused' && result.kind !== 'failed') return undefined;
  return { condition: { type, status: 'False', reason: failure, message: result.cause.slice(0, MAX_MESSAGE_LENGTH) } };
}
