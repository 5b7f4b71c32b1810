// An agent that is ahead of the graph, and one that fills its namespace. See docs/performance.md.
import { SERVICE_ACCOUNTS } from '../src/kube/resources.js';
import { installClusterBinaries } from '../test/support/binaries.js';
import { FaultRig } from '../test/support/fault-rig.js';
import { firstTries } from '../test/support/first-tries.js';
import { eventually } from '../test/support/processes.js';
import { Saboteur } from '../test/support/proxies.js';
import { Server } from '../test/support/server.js';
import { BUILT_SEEDGATE, elapsedMs, peakRssMib, report } from './measure.js';

const TRIES = 2000;
const ACCOUNTS = 380;

installClusterBinaries();
const rig = await FaultRig.start();
const saboteur = await Saboteur.before(rig.hub);

async function serve(kubeconfig: string, ...flags: string[]) {
  await rig.server?.stop();
  rig.server = await Server.prepare();
  await rig.server.start(['--profile=gardener-1.71', `--kubeconfig=${kubeconfig}`, ...flags], {}, BUILT_SEEDGATE);
  await rig.server.ready();
}

async function measureFirstTries(name: string, ...flags: string[]) {
  // Only Gardener's own rules let an agent delete a Secret because nothing refers to it.
  const own = ['--max-staleness=10s', '--hardening=off', ...flags];
  await serve(rig.hub.writeKubeconfig({ token: 'unused' }, saboteur.url), ...own);
  const { refusedOwners, allowedStrangers, fullLists } = await firstTries(rig, saboteur, TRIES, name);
  report(`${TRIES} first tries, ${name} grace: owners refused`, String(refusedOwners));
  report('  deletes allowed to another seed', String(allowedStrangers));
  report('  full lists of Shoots meanwhile', String(fullLists));
}

async function measureFilledNamespace() {
  const kubeconfig = await rig.hub.kubeconfigFor('seedgate');
  await serve(kubeconfig);
  await rig.hub.ensureNamespace('seed-gcp');
  for (let index = 0; index < ACCOUNTS; index++) {
    const metadata = { name: `gardenlet-bootstrap-${index}`, annotations: { filler: '<'.repeat(250_000) } };
    await rig.hub.admin.create(SERVICE_ACCOUNTS, { namespace: 'seed-gcp' }, { metadata });
  }
  await rig.grant('while-running', 'aws');
  report(
    `${ACCOUNTS} large ServiceAccounts: peak RSS of a running server, MiB`,
    peakRssMib(rig.server.program).toFixed(0),
  );

  report('  start to ready, s', ((await elapsedMs(() => serve(kubeconfig))) / 1000).toFixed(1));
  const age = () => rig.server.metric('seedgate_informer_age_seconds{kind="ServiceAccount"}');
  const ageAtStart = await age();
  await eventually(async () => (await age()) < ageAtStart || Promise.reject(new Error('no second list')), 300_000);
  await rig.grant('after-start', 'aws');
  report('  peak RSS after the start and the next list, MiB', peakRssMib(rig.server.program).toFixed(0));
  report('  failed lists and watches', String(await rig.server.metric('seedgate_informer_failures_total')));
}

async function measureLongLists() {
  await serve(await rig.hub.kubeconfigFor('seedgate'));
  await rig.hub.ensureNamespace('seed-azure');
  for (let index = 0; index < 57; index++) {
    const secrets = Array.from({ length: 50_000 }, (_, entry) => ({ name: `${index}-${entry}` }));
    const metadata = { name: `gardenlet-bootstrap-${index}` };
    await rig.hub.admin.create(SERVICE_ACCOUNTS, { namespace: 'seed-azure' }, { metadata, secrets });
  }
  await rig.grant('after-long-lists', 'aws');
  report(
    '57 stored ServiceAccounts that each name 50,000 Secrets: peak RSS, MiB',
    peakRssMib(rig.server.program).toFixed(0),
  );
  report('  edges in the graph', String(await rig.server.metric('seedgate_graph_edges')));
}

try {
  saboteur.eventDelayMs = 25;
  await measureFirstTries('default');
  await measureFirstTries('no', '--refusal-grace=0s');
  await measureFilledNamespace();
  await measureLongLists();
} finally {
  saboteur.close();
  await rig.stop();
}
