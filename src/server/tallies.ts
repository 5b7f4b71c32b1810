import type { Metric, Registry } from 'prom-client';

// These replace prom-client's Counter and Histogram for the metrics that every request updates. prom-client builds
// and looks up a string of the labels at each update, which is slow enough to show in the benchmark.

/** Counts decisions by rule, type and verdict. */
export class DecisionTally {
  private readonly byRule = new Map<string, { type: string; decision: string; count: number }[]>();

  count(type: string, decision: string, rule: string): void {
    const counts = this.byRule.get(rule);
    const known = counts?.find((entry) => entry.decision === decision && entry.type === type);
    if (known) known.count++;
    else this.byRule.set(rule, [...(counts ?? []), { type, decision, count: 1 }]);
  }

  samples(): [Record<string, string>, number][] {
    return [...this.byRule].flatMap(([rule, counts]) =>
      counts.map(({ type, decision, count }): [Record<string, string>, number] => [{ type, decision, rule }, count]),
    );
  }
}

/** A histogram whose series differ in one label. */
export class KeyedHistogram {
  private readonly series = new Map<string, { sum: number; readonly counts: number[] }>();
  private readonly bounds: readonly number[];

  constructor(
    registry: Registry,
    { name, help, buckets }: { name: string; help: string; buckets: readonly number[] },
    labelsOf: (key: string) => Record<string, string>,
  ) {
    this.bounds = [...buckets, Infinity];
    const values = (): object[] =>
      [...this.series].flatMap(([key, { sum, counts }]) => {
        const labels = labelsOf(key);
        let total = 0;
        const cumulative = this.bounds.map((bound, index) => ({
          metricName: `${name}_bucket`,
          labels: { le: bound === Infinity ? '+Inf' : bound, ...labels },
          value: (total += counts[index] ?? 0),
        }));
        return [
          ...cumulative,
          { metricName: `${name}_sum`, labels, value: sum },
          { metricName: `${name}_count`, labels, value: total },
        ];
      });
    const metric = { name, get: () => ({ name, help, type: 'histogram', values: values() }) };
    registry.registerMetric(metric as unknown as Metric);
  }

  observe(key: string, value: number): void {
    let series = this.series.get(key);
    if (!series) this.series.set(key, (series = { sum: 0, counts: this.bounds.map(() => 0) }));
    const bucket = this.bounds.findIndex((bound) => value <= bound);
    series.counts[bucket] = (series.counts[bucket] ?? 0) + 1;
    series.sum += value;
  }
}
