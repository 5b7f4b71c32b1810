import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import type { InformerStatus } from '../kube/informer/informer.js';

type Samples = number | readonly (readonly [labels: Record<string, string>, value: number])[];

/** Registers a metric whose value is read at each scrape. A name ending in `_total` makes it a counter. */
export function sample(
  registry: Registry,
  name: string,
  help: string,
  read: () => Samples,
  labelNames: string[] = [],
): void {
  const metric: Counter | Gauge = new (name.endsWith('_total') ? Counter : Gauge)({
    name,
    help,
    labelNames,
    registers: [registry],
    collect() {
      const samples = read();
      metric.reset();
      for (const [labels, value] of typeof samples === 'number' ? [[{}, samples] as const] : samples)
        metric.inc(labels, value);
    },
  });
}

/** A registry that starts with the metrics of the process itself. */
export function processRegistry(): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  return registry;
}

export function sampleInformers(registry: Registry, informers: () => readonly InformerStatus[]): void {
  const perKind = (name: string, help: string, read: (status: InformerStatus) => number): void => {
    const samples = (): Samples => informers().map((status) => [{ kind: status.kind }, read(status)]);
    sample(registry, `seedgate_informer_${name}`, help, samples, ['kind']);
  };
  perKind(
    'age_seconds',
    'Time since the kind was last known to be current, or since start.',
    (status) => status.ageSeconds ?? process.uptime(),
  );
  perKind('fresh', 'Whether the kind is within the staleness limit.', (status) => Number(status.fresh));
  perKind('installed', 'Whether the API server serves the kind.', (status) => Number(status.installed));
  perKind('objects', 'Objects held.', (status) => status.objects);
  perKind('failures_total', 'Failed lists and watches.', (status) => status.failures);
}
