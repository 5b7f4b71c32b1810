import { truncateSync } from 'node:fs';
import { CONFINE_WRITES } from '../src/core/admission/confine-writes.js';
import { SHOOTS } from '../src/products/gardener/resources.js';
import type { GatedHub } from '../test/support/gated-hub.js';
import { SECRET_PATH } from './footprint.js';
import { addressOf, seedOf, shootAt, writesOf } from './landscape.js';
import { checkAnswers, cpuMicrosEach, elapsedMs, load, median, report, spread } from './measure.js';
import type { Rounds } from './throughput.js';

/** Each write of an agent comes to one or both of these routes, at the same time. */
export async function measureAdmission({ server, profile }: GatedHub, shoots: number, plan: Rounds) {
  const { status, reference } = writesOf(shoots);
  const cases = [
    ["confine-writes, on a Shoot's status", CONFINE_WRITES.path, status],
    ["the rules, on a Shoot's status", profile.admission[0].path, status],
    ['the rules, on a new reference', profile.admission[0].path, reference],
  ] as const;
  console.log();
  for (const [name, path, writes] of cases) {
    const url = server.url + SECRET_PATH + path;
    await checkAnswers(url, writes);
    const runs = [];
    for (let round = 0; round < plan.rounds; round++) {
      const bare = await load(plan.bareUrl, writes, plan.seconds);
      runs.push({ bare, ...(await cpuMicrosEach(server.program, () => load(url, writes, plan.seconds))) });
      truncateSync(server.logFile);
    }
    report(
      `${name}: reviews a second`,
      spread(
        runs.map(({ perSecond }) => perSecond),
        0,
      ),
    );
    report('  as a share of the bare handler', spread(runs.map(({ perSecond, bare }) => perSecond / bare.perSecond)));
    report(
      '  CPU for each, µs',
      spread(
        runs.map(({ cpuMicros }) => cpuMicros),
        0,
      ),
    );
  }
}

/** An agent's write is authorized and admitted by seedgate. That of a user with a role is neither. */
export async function measureAddedToWrite(gated: GatedHub) {
  const { hub } = gated;
  await hub.grant('writes-by-rbac', [{ apiGroups: [SHOOTS.group], resources: [SHOOTS.plural], verbs: ['patch'] }]);
  const clients = [await hub.clientFor('writes-by-rbac'), await gated.agentClient(seedOf(0))];
  const times = [[], []];
  for (let round = 0; round < 1000; round++) {
    const { status } = shootAt(0, seedOf(0), round);
    times[round % 2].push(await elapsedMs(() => clients[round % 2].mergePatch(SHOOTS, addressOf(0), { status })));
  }
  const [byRbac, bySeedgate] = times.map(median);
  report(
    'Added to a patch through kube-apiserver, ms',
    `${(bySeedgate - byRbac).toFixed(2)} (${byRbac.toFixed(2)} by RBAC)`,
  );
}
