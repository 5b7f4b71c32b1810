import { LRUCache } from 'lru-cache';
import type { AccessRequest } from '../../kube/reviews.js';
import type { Authorizer, Decision } from './authorizer.js';
import type { HardeningMode } from './policy.js';

// Each held request holds one of the webhook's 2,048 connections.
const MAX_HELD_PER_AGENT = 64;
const MAX_HELD = 1_024;
const REFUSALS_REMEMBERED = { max: 10_000, maxSize: 2_000_000, ttl: 60_000, updateAgeOnGet: true };
const TOO_MANY_HELD = 'too many requests of this agent are waiting for the graph';

/**
 * An agent that acts on its own watch can be ahead of the graph. So an answer that rests on something missing from the
 * graph waits a moment, and is made again whenever the graph changes.
 */
export class GraphWaiter {
  /** What became of the decisions that were to wait. */
  readonly outcomes = { changed: 0, unchanged: 0, 'no-room': 0 };

  private readonly waiting = new Set<() => void>();
  private readonly heldByAgent = new Map<string, number>();
  private readonly waitedInVain = new LRUCache<string, true>({
    ...REFUSALS_REMEMBERED,
    sizeCalculation: (_, key) => key.length,
  });
  private isRetryDue = false;

  constructor(
    private readonly authorizer: Authorizer,
    private readonly graceMs: number,
  ) {
    authorizer.populator.graph.listen({ edgeChanged: () => undefined, settled: () => this.retrySoon() });
  }

  /** The decision to send in place of `first`, which the authorizer has just made. A promise only if it has to wait. */
  settle(request: AccessRequest, first: Decision, mode?: HardeningMode): Decision | Promise<Decision> {
    const { agent } = first;
    if (!first.dependsOnAbsence || !agent || this.graceMs === 0) return first;
    // A refusal that has already waited in vain is given at once. An allow always waits: otherwise an agent could
    // repeat a delete until one fell between the creation of an object and the event that tells of it.
    const question = JSON.stringify([agent, request.attributes, mode]);
    if (first.verdict !== 'allow' && this.waitedInVain.get(question)) return first;

    let latest = first;
    const waited = this.until(agent.name, () => !(latest = this.authorizer.authorize(request, mode)).dependsOnAbsence);
    if (!waited) {
      this.outcomes['no-room']++;
      return first.verdict === 'allow' ? withheld(first) : first;
    }
    return waited.then(() => {
      this.outcomes[latest.verdict === first.verdict ? 'unchanged' : 'changed']++;
      if (latest.dependsOnAbsence && latest.verdict !== 'allow') this.waitedInVain.set(question, true);
      return latest;
    });
  }

  /** Resolves once `isSettled` holds after a change of the graph, or the grace is over. Undefined if it cannot wait. */
  until(agentName: string, isSettled: () => boolean): Promise<void> | undefined {
    const hasRoom = (this.heldByAgent.get(agentName) ?? 0) < MAX_HELD_PER_AGENT && this.waiting.size < MAX_HELD;
    if (!hasRoom || this.graceMs === 0) return undefined;
    this.countHeld(agentName, 1);
    return new Promise((resolve, reject) => {
      const attempt = (isLast: boolean): void => {
        if (!this.waiting.has(retry)) return;
        try {
          if (!isSettled() && !isLast) return;
          resolve();
        } catch (error) {
          reject(new Error('a held request failed', { cause: error }));
        }
        clearTimeout(timer);
        this.waiting.delete(retry);
        this.countHeld(agentName, -1);
      };
      const retry = (): void => attempt(false);
      // After a stall, timers run before sockets are read, and the event may be waiting in one.
      const timer = setTimeout(() => setImmediate(attempt, true), this.graceMs);
      this.waiting.add(retry);
    });
  }

  private retrySoon(): void {
    if (this.isRetryDue || this.waiting.size === 0) return;
    this.isRetryDue = true;
    setImmediate(() => {
      this.isRetryDue = false;
      for (const retry of this.waiting) retry();
    });
  }

  private countHeld(agentName: string, change: number): void {
    const held = (this.heldByAgent.get(agentName) ?? 0) + change;
    if (held > 0) this.heldByAgent.set(agentName, held);
    else this.heldByAgent.delete(agentName);
  }
}

function withheld({ agent, rule }: Decision): Decision {
  return { verdict: 'unavailable', agent, rule, reason: TOO_MANY_HELD };
}
