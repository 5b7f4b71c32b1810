export type Counted<Row> = Row & { count: number };

export interface TopCounts<Row> {
  /** The most frequent first. */
  readonly rows: readonly Counted<Row>[];
  /** All that was counted, whether or not it is in a row. */
  readonly total: number;
  /** Rows left out on request. */
  readonly moreRows: number;
  /** There were too many distinct rows to keep: rare ones are missing, and counts may be too low. */
  readonly cut: boolean;
}

const CAPACITY = 20_000;
// Longer than any name that Kubernetes takes.
const LONGEST_CELL = 320;

/** Counts equal rows in bounded memory. When it is full it forgets the rarer half, so that a flood hides nothing frequent. */
export class Tally<Row extends Record<keyof Row, string>> {
  private counts = new Map<string, number>();
  private columns: string[] = [];
  private total = 0;
  private cut = false;

  constructor(private readonly capacity = CAPACITY) {}

  add(row: Row): void {
    if (this.total++ === 0) this.columns = Object.keys(row);
    const key = JSON.stringify(Object.values<string>(row).map(shortened));
    const count = this.counts.get(key) ?? 0;
    if (count === 0 && this.counts.size >= this.capacity) {
      this.counts = new Map(this.ranked().slice(0, this.capacity / 2));
      this.cut = true;
    }
    this.counts.set(key, count + 1);
  }

  ranking(top = Infinity): TopCounts<Row> {
    const rows = this.ranked()
      .slice(0, top)
      .map(([key, count]) => {
        const cells = JSON.parse(key) as string[];
        return { ...(Object.fromEntries(this.columns.map((column, index) => [column, cells[index]])) as Row), count };
      });
    return { rows, total: this.total, moreRows: this.counts.size - rows.length, cut: this.cut };
  }

  private ranked(): [string, number][] {
    return [...this.counts].sort((a, b) => b[1] - a[1]);
  }
}

function shortened(cell: string): string {
  return cell.length > LONGEST_CELL ? `${cell.slice(0, LONGEST_CELL)}…` : cell;
}
