import { setTimeout } from 'node:timers/promises';

/** Delays that double up to a limit, jittered so that replicas do not retry in step. */
export class Backoff {
  private failures = 0;

  constructor(
    private readonly firstMs: number,
    private readonly longestMs: number,
  ) {}

  nextDelayMs(): number {
    const ceiling = Math.min(this.firstMs * 2 ** this.failures++, this.longestMs);
    return ceiling * (0.75 + Math.random() / 4);
  }

  reset(): void {
    this.failures = 0;
  }
}

/** Resolves after the delay, or at once when the signal aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => undefined);
}
