import { truncateSync } from 'node:fs';
import type { Program } from '../test/support/processes.js';
import type { Server } from '../test/support/server.js';
import type { Churn } from './churn.js';
import { checkAnswers, cpuMicrosEach, load, peakRssMib, report, spread } from './measure.js';

export interface Rounds {
  rounds: number;
  seconds: number;
  workloads: Record<string, object[]>;
  bareUrl: string;
  bare: Program;
}

/** A webhook under test. Somebody else's has no `server`. */
export interface Target {
  name: string;
  url: string;
  server?: Server;
}

const figure = (runs, workload: string, field: string, digits: number) =>
  spread(
    runs.map((run) => run[workload][field]),
    digits,
  );
const share = (runs, part: string, whole: string) =>
  spread(runs.map((run) => run[part].perSecond / run[whole].perSecond));

/** All run in every round, so that a drift of the machine cancels out of their ratios. */
export async function compareThroughput(targets: Target[], plan: Rounds) {
  const { rounds, seconds, workloads, bareUrl } = plan;
  const checkAll = async () => {
    for (const { url } of targets) await checkAnswers(url, Object.values(workloads).flat());
  };
  await checkAll();
  for (const url of [bareUrl, ...targets.map(({ url }) => url)]) await load(url, workloads.mixed, 2);

  const results = new Map(targets.map((target) => [target, []]));
  for (let round = 0; round < rounds; round++) {
    // Each round starts with the next one, so that none always runs while the same neighbour cleans up.
    const order = targets.map((_, place) => targets[(place + round) % targets.length]);
    const run = (url: string, workload: string) => load(url, workloads[workload], seconds);
    const bare = await cpuMicrosEach(plan.bare, () => run(bareUrl, 'mixed'));
    for (const target of order) {
      const mixed = await cpuMicrosEach(target.server?.program, () => run(target.url, 'mixed'));
      results.get(target).push({ bare, mixed });
    }
    for (const target of order) {
      Object.assign(results.get(target)[round], {
        own: await run(target.url, 'own'),
        miss: await run(target.url, 'shared-miss'),
        first: results.get(targets[0])[round].mixed,
      });
      if (target.server) truncateSync(target.server.logFile);
    }
  }
  await checkAll();

  console.log(`\nMedian (least to most) of ${rounds} rounds of ${seconds} s`);
  report('bare handler, requests a second', figure(results.get(targets[0]), 'bare', 'perSecond', 0));
  report('  p99, ms', figure(results.get(targets[0]), 'bare', 'p99Ms', 1));
  report('  CPU for each, µs', figure(results.get(targets[0]), 'bare', 'cpuMicros', 0));
  for (const [target, runs] of results) {
    report(`${target.name}: mixed, requests a second`, figure(runs, 'mixed', 'perSecond', 0));
    report('  as a share of the bare handler', share(runs, 'mixed', 'bare'));
    if (target !== targets[0]) report(`  ${targets[0].name}'s, as a share of that`, share(runs, 'first', 'mixed'));
    report('  p99, ms', figure(runs, 'mixed', 'p99Ms', 1));
    if (target.server) report('  CPU for each, µs', figure(runs, 'mixed', 'cpuMicros', 0));
    report('  shared-miss, as a share of own', share(runs, 'miss', 'own'));
  }
}

/** One at a time, since every running webhook would spend the core on the changes. */
export async function measureDuringChanges(
  { name, url, server }: Target,
  { rounds, seconds, workloads, bareUrl }: Rounds,
  churn: Churn,
  histogramPrefix: string,
) {
  const run = (against: string) => load(against, workloads.mixed, seconds);
  // Counts what reached the graph, since a hub that fell behind would flatter the figure.
  const applied = () => server.metric(`${histogramPrefix}_graph_update_duration_seconds_count`);
  const runDuringChanges = async () => {
    const [before, startedAt] = [await applied(), performance.now()];
    const result = await churn.during(() => run(url));
    const ms = performance.now() - startedAt;
    return { ...result, migrationsPerSecond: (((await applied()) - before) / ms) * 1000 };
  };

  await checkAnswers(url, Object.values(workloads).flat());
  await run(url);
  const runs = [];
  for (let round = 0; round < rounds; round++) {
    runs.push({
      bare: await run(bareUrl),
      mixed: await run(url),
      churn: await runDuringChanges(),
      bareChurn: await churn.during(() => run(bareUrl)),
    });
    truncateSync(server.logFile);
  }
  await checkAnswers(url, Object.values(workloads).flat());

  console.log();
  report(`${name}: mixed during changes, as a share of quiet`, share(runs, 'churn', 'mixed'));
  report('  the same share for the bare handler, which sees no changes', share(runs, 'bareChurn', 'bare'));
  report('  changes a second achieved', figure(runs, 'churn', 'changesPerSecond', 0));
  report('  migrations a second applied', figure(runs, 'churn', 'migrationsPerSecond', 0));
  report('  peak RSS, load included, MiB', peakRssMib(server.program).toFixed(0));
  report('  decision records lost', String(await server.metric('seedgate_decision_log_lost_records_total')));
}
