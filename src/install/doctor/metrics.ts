import { text } from 'node:stream/consumers';
import type { Transport } from '../../kube/transport.js';

export const WEBHOOK_CALLS = 'apiserver_authorization_webhook_evaluations_total';

/** How the API server's metrics changed during some work. A `label` is given as `name="value"`. */
export interface Observation {
  readonly rise: (metric: string, label?: string) => number;
  /** The label of each authorization webhook that has been called. */
  readonly webhooks: readonly string[];
}

export async function observe(transport: Transport, work: () => Promise<void>): Promise<Observation> {
  const scrape = async (): Promise<string[]> =>
    (await transport.exchange({ method: 'GET', path: '/metrics' }, text)).split('\n');
  const before = await scrape();
  await work();
  const after = await scrape();
  return {
    rise: (metric, label = '') => sum(after, metric, label) - sum(before, metric, label),
    webhooks: [...new Set(samplesOf(after, WEBHOOK_CALLS).flatMap((line) => /name="[^"]*"/.exec(line) ?? []))],
  };
}

function samplesOf(metrics: readonly string[], metric: string): string[] {
  return metrics.filter((line) => line.startsWith(`${metric}{`) || line.startsWith(`${metric} `));
}

function sum(metrics: readonly string[], metric: string, label: string): number {
  const samples = samplesOf(metrics, metric).filter((line) => line.includes(label));
  return samples.reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
}
