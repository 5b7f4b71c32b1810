import type { Registry } from 'prom-client';
import { Daemon, type DaemonSettings } from '../daemon/daemon.js';
import { processRegistry, sample } from '../daemon/metrics.js';
import type { GuardSpec } from './guard.js';
import { GuardWatcher } from './watcher.js';

/** Runs a GuardWatcher until it is told to stop. */
export async function watchGuard(guard: GuardSpec, settings: DaemonSettings): Promise<void> {
  const daemon = new Daemon(settings);
  const watcher = new GuardWatcher(await daemon.connect(), guard, daemon.log, daemon.terminated);
  await daemon.run(async () => {
    const health = await daemon.serveHealth(metricsOf(watcher), { '/readyz': () => watcher.problems() });
    daemon.log.info({ guard: guard.name, health }, 'watching');
    await watcher.run();
  });
}

function metricsOf(watcher: GuardWatcher): Registry {
  const registry = processRegistry();
  const isReady = (): number => Number(watcher.problems().length === 0);
  sample(registry, 'seedgate_guard_ready', 'Whether the guard is whole, in force and watched.', isReady);
  sample(registry, 'seedgate_guard_restorations_total', 'Policies and bindings put back.', () => watcher.restorations);
  return registry;
}
