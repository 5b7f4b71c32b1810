const DISTANCE = 20_000;
const LONGEST_KEY = 128;

/** Remembers the latest ids, each with its time. */
export class RecentIds {
  private newer = new Map<string, string>();
  private older = new Map<string, string>();

  has(id: string, time: string): boolean {
    return this.newer.get(id) === time || this.older.get(id) === time;
  }

  add(id: string, time: string): void {
    if (this.newer.size === DISTANCE) [this.older, this.newer] = [this.newer, new Map<string, string>()];
    if (id.length + time.length <= LONGEST_KEY) this.newer.set(id, time);
  }
}
