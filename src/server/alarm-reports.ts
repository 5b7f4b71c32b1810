import type { Logger } from 'pino';
import { Counter, type Registry } from 'prom-client';
import type { Policy } from '../core/authorizer/policy.js';
import { Alarms } from '../core/populator/alarms.js';
import { sample } from '../daemon/metrics.js';

/** Alarms that show in the log and the metrics. The counter keeps one that ends between two scrapes. */
export function reportedAlarms({ watched }: Policy, registry: Registry, log: Logger): Alarms {
  const ids = [...new Set(watched.flatMap(({ alarms = [] }) => alarms.flatMap(({ id, quiet }) => (quiet ? [] : id))))];
  const raisings = new Counter({
    name: 'seedgate_alarms_raised_total',
    help: 'Times that an object raised the alarm.',
    labelNames: ['alarm'],
    registers: [registry],
  });
  for (const alarm of ids) raisings.inc({ alarm }, 0);
  const alarms = new Alarms(({ alarm: { id: alarm, cure, quiet }, object, message }, change) => {
    if (quiet) return;
    if (change === 'ended') return log.info({ alarm, object }, 'an alarm has ended');
    raisings.inc({ alarm });
    log.error({ alarm, object, problem: message, cure }, 'an alarm is raised');
  });
  const counts = (): [{ alarm: string }, number][] =>
    ids.map((id) => [{ alarm: id }, alarms.raised().filter(({ alarm }) => alarm.id === id).length]);
  sample(registry, 'seedgate_alarms', 'Objects for which the alarm stands.', counts, ['alarm']);
  return alarms;
}
