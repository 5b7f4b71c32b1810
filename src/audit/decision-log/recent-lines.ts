import { setImmediate } from 'node:timers/promises';
import type { LineBatch } from '../../util/log-lines.js';

const BATCH_LINES = 200;

/** The last lines of a decision log, within a number and a total length. They are parsed only when somebody looks. */
export class RecentLines {
  /** How many lines have made room for newer ones. */
  dropped = 0;

  private readonly ring: (string | undefined)[];
  private oldest = 0;
  private size = 0;
  private length = 0;

  constructor(
    readonly maxLines = 10_000,
    private readonly maxLength = 8 * 1024 * 1024,
  ) {
    this.ring = new Array<string | undefined>(maxLines).fill(undefined);
  }

  add(line: string): void {
    while (this.size === this.maxLines || (this.size > 0 && this.length + line.length > this.maxLength)) {
      this.length -= this.ring[this.oldest]?.length ?? 0;
      this.ring[this.oldest] = undefined;
      this.oldest = (this.oldest + 1) % this.maxLines;
      this.size--;
      this.dropped++;
    }
    this.ring[(this.oldest + this.size++) % this.maxLines] = line;
    this.length += line.length;
  }

  /** The lines held now, oldest first, with a turn of the event loop between batches. */
  async *batches(): AsyncGenerator<LineBatch> {
    const lines = [...this.ring.slice(this.oldest), ...this.ring.slice(0, this.oldest)].slice(0, this.size);
    for (let start = 0; start < lines.length; start += BATCH_LINES) {
      yield { source: 'memory', firstLine: start + 1, lines: lines.slice(start, start + BATCH_LINES) };
      await setImmediate();
    }
  }
}
