import { EventEmitter, once } from 'node:events';
import { Backoff } from '../../util/backoff.js';

export interface QueueTiming {
  readonly firstRetryMs: number;
  readonly longestRetryMs: number;
}

interface Item {
  readonly name: string;
  readonly requester: string;
  readonly backoff: Backoff;
  timer?: NodeJS.Timeout;
}

/** The waiting items of each requester. The order of the keys is the order of their turns. */
type Queues = Map<string, Set<Item>>;

const WORKERS = 4;

/**
 * Names to work on. Requesters take turns and none has two workers, so a flood delays only its sender.
 * New names go before retries, so a backlog does not delay a join.
 */
export class WorkQueue {
  private readonly items = new Map<string, Item>();
  private readonly fresh: Queues = new Map();
  private readonly due: Queues = new Map();
  private readonly busyRequesters = new Set<string>();
  private readonly events = new EventEmitter();

  constructor(private readonly timing: QueueTiming) {}

  add(name: string, requester: string): void {
    this.remove(name);
    const item = { name, requester, backoff: new Backoff(this.timing.firstRetryMs, this.timing.longestRetryMs) };
    this.items.set(name, item);
    this.enter(this.fresh, item);
  }

  remove(name: string): void {
    const item = this.items.get(name);
    if (!item) return;
    clearTimeout(item.timer);
    this.items.delete(name);
    for (const queues of [this.fresh, this.due]) queues.get(item.requester)?.delete(item);
  }

  /** Resolves once the signal has aborted and the work in hand is done. */
  async run(work: (name: string) => Promise<'done' | 'retry'>, signal: AbortSignal): Promise<void> {
    const worker = async (): Promise<void> => {
      while (!signal.aborted) {
        const item = this.take();
        if (item === undefined) await once(this.events, 'work', { signal }).catch(() => undefined);
        else this.finish(item, await work(item.name));
      }
    };
    await Promise.all(Array.from({ length: WORKERS }, worker));
    for (const name of this.items.keys()) this.remove(name);
  }

  private enter(queues: Queues, item: Item): void {
    queues.set(item.requester, (queues.get(item.requester) ?? new Set<Item>()).add(item));
    this.events.emit('work');
  }

  private take(): Item | undefined {
    for (const queues of [this.fresh, this.due]) {
      for (const [requester, queue] of queues) {
        if (this.busyRequesters.has(requester)) continue;
        const [item] = queue;
        queues.delete(requester);
        if (!item) continue;
        queue.delete(item);
        if (queue.size > 0) queues.set(requester, queue);
        this.busyRequesters.add(requester);
        return item;
      }
    }
    return undefined;
  }

  private finish(item: Item, result: 'done' | 'retry'): void {
    this.busyRequesters.delete(item.requester);
    // The requester's next item can now be taken, so wake an idle worker.
    this.events.emit('work');
    // It may have been removed, or added again, in the meantime.
    if (result === 'done' || this.items.get(item.name) !== item) return;
    item.timer = setTimeout(() => this.enter(this.due, item), item.backoff.nextDelayMs());
  }
}
