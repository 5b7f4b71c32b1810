import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { Backoff } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import type { HubAccess } from './hub-access.js';
import type { StatusTarget } from './identity.js';
import type { Machine, StepResult } from './machine.js';
import { timestamp, writeStatus, type Report } from './status.js';

const MAX_MESSAGE_LENGTH = 1_024;
// The object may have been created anew, or its status overwritten.
const RECHECK_MS = 3 * 60_000;

/** Tells the hub how the credentials stand. What it cannot tell now, it tells later; it never holds up a renewal. */
export class StatusReporter {
  private readonly backoff = new Backoff(1_000, 5 * 60_000);
  private wanted: Report | undefined;
  private dueAt = 0;

  constructor(private readonly log: Logger) {}

  async report(
    hub: HubAccess,
    target: StatusTarget,
    names: Machine['condition'],
    outcome: StepResult,
    now: number,
  ): Promise<void> {
    const latest = reportOf(names, outcome) ?? this.wanted;
    if (!isDeepStrictEqual(latest, this.wanted)) this.dueAt = 0;
    this.wanted = latest;
    // New credentials are reported by the next step, which is the first to hold them.
    if (!latest || outcome.kind === 'stored' || now < this.dueAt) return;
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

function reportOf({ type, success, failure }: Machine['condition'], outcome: StepResult): Report | undefined {
  if ('validity' in outcome) {
    const { notBefore, notAfter } = outcome.validity;
    const message = `valid from ${timestamp(notBefore)} to ${timestamp(notAfter)}`;
    return { condition: { type, status: 'True', reason: success, message }, notAfter };
  }
  if (outcome.kind !== 'refused' && outcome.kind !== 'failed') return undefined;
  return { condition: { type, status: 'False', reason: failure, message: outcome.cause.slice(0, MAX_MESSAGE_LENGTH) } };
}
