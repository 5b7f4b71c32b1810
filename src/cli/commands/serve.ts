import { setMaxListeners } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import { RecentLines } from '../../audit/decision-log/recent-lines.js';
import { settingsOf } from '../../audit/graph-log/settings.js';
import { GraphLog } from '../../audit/graph-log/writer.js';
import { ConfineWritesValidator } from '../../core/admission/confine-writes.js';
import { AdmissionCoverage } from '../../core/admission/coverage.js';
import { LONGEST_GRACE_MS } from '../../core/admission/registration.js';
import { RuleValidator } from '../../core/admission/rule-validator.js';
import { newSecretPath, parseSecretPath, SECRET_PATH_FILE } from '../../core/admission/secret-path.js';
import { GraphWaiter } from '../../core/authorizer/graph-waiter.js';
import type { HardeningMode } from '../../core/authorizer/policy.js';
import { ProbeSigner } from '../../core/authorizer/probe.js';
import type { WatchedKind } from '../../core/populator/edge-rules.js';
import type { EventHandler } from '../../kube/informer/store.js';
import { quarantineValidator } from '../../quarantine/admission.js';
import { reportedAlarms } from '../../server/alarm-reports.js';
import { serveHealth } from '../../server/health.js';
import { Metrics } from '../../server/metrics.js';
import { baseRegistry, sample } from '../../server/sampled-metrics.js';
import { SecureServer } from '../../server/secure-server.js';
import { TlsFiles, type TlsPaths } from '../../server/tls-files.js';
import { webhookRouter } from '../../server/webhooks.js';
import type { ObjectSource } from '../../sources/object-source.js';
import { Runtime, type RuntimeSettings } from '../../sources/runtime.js';
import type { PageParts, PageServer } from '../../ui/server.js';
import { openLogTarget } from '../../util/log-target.js';
import { exitSoon, openDecisionLog, operationalLog, terminationSignal, untilTerminated } from '../daemon.js';
import {
  bindAddressFlag,
  confineWritesFlag,
  contextFlag,
  decisionLogFlag,
  fromFilesFlag,
  hardeningFlag,
  healthPortFlag,
  kubeconfigFlag,
  logLevelFlag,
  maxStalenessFlag,
} from '../flags.js';
import { chosenProfile, profileFlag, profileOptionFlag, type ProfileFlags } from '../profile-flags.js';
import { parseDuration, parsePort } from '../values.js';

interface ServeFlags extends ProfileFlags, RuntimeSettings, Partial<TlsPaths> {
  readonly maxStaleness: number;
  readonly refusalGrace: number;
  readonly confineWrites: HardeningMode;
  readonly admissionOnly?: boolean;
  readonly bindAddress: string;
  readonly securePort: number;
  readonly healthPort: number;
  readonly inspectPort?: number;
  readonly allowAnonymousCallers?: boolean;
  readonly decisionLog: string;
  readonly requireDecisionLog?: boolean;
  readonly graphLog?: string;
  readonly logLevel: string;
}

export const command = new Command('serve')
  .addOption(profileFlag())
  .addOption(profileOptionFlag())
  .addOption(hardeningFlag())
  .addOption(confineWritesFlag())
  .option('--admission-only', 'serve no authorization webhook, whose answers would reveal who may read what')
  .addOption(kubeconfigFlag())
  .addOption(contextFlag())
  .addOption(fromFilesFlag('many'))
  .addOption(maxStalenessFlag())
  .addOption(
    new Option('--refusal-grace <duration>', 'how long an answer waits for what the graph lacks; 0s turns that off')
      .default(250, '250ms')
      .argParser(parseGrace),
  )
  .addOption(bindAddressFlag())
  .addOption(new Option('--secure-port <port>', 'HTTPS for the webhooks').argParser(parsePort).default(2721))
  .addOption(healthPortFlag())
  .option('--inspect-port <port>', "serve the auditor's page, on 127.0.0.1 only", parsePort)
  .option('--tls-cert-file <file>', 'required; the serving certificate, reloaded when it changes')
  .option('--tls-private-key-file <file>', 'required; its key')
  .option('--client-ca-file <file>', 'answer only callers with a certificate from this CA')
  .option(
    '--allow-anonymous-callers',
    `answer anybody who can connect; admission only at the secret path in ${SECRET_PATH_FILE}, beside the certificate`,
  )
  .addOption(decisionLogFlag())
  .option('--require-decision-log', 'allow nothing until its record is written')
  .option('--graph-log <file>', "where the graph's history is appended, for questions about the past")
  .addOption(logLevelFlag())
  .addHelpText(
    'after',
    `
Example:
  seedgate serve --profile gardener-1.71 --kubeconfig hub.kubeconfig \\
    --tls-cert-file tls.crt --tls-private-key-file tls.key --client-ca-file ca.crt`,
  )
  .action(serve);

async function serve(flags: ServeFlags): Promise<void> {
  const {
    hardening,
    confineWrites,
    admissionOnly = false,
    bindAddress,
    inspectPort,
    requireDecisionLog = false,
  } = flags;
  const log = operationalLog(flags.logLevel);
  const profile = chosenProfile(flags, (warning) =>
    log.warn({ warning }, 'the profile may allow too much or too little'),
  );
  const tls = await TlsFiles.open(tlsPaths(flags));
  const secretPath = secretPathOf(flags, log);
  const runtime = await Runtime.openLogging(profile, flags, log);
  const inspection = inspectPort === undefined ? undefined : { port: inspectPort, recent: new RecentLines() };
  const tap = inspection && ((line: string): void => inspection.recent.add(line));
  const decisionLog = openDecisionLog(flags.decisionLog, { profile: profile.name, log, tap });

  const { authorizer } = runtime;
  const registry = baseRegistry(decisionLog, () => source.informers());
  // Files do not change, so there is nothing to wait for.
  const waiter = new GraphWaiter(authorizer, flags.fromFiles ? 0 : flags.refusalGrace);
  const metrics = new Metrics(registry, runtime, waiter);
  const alarms = reportedAlarms(profile, registry, log);
  const graphLog = openGraphLog(flags, runtime, registry, log);
  const journaled = (kind: WatchedKind, handlers: EventHandler): EventHandler =>
    graphLog?.watching(kind, handlers) ?? handlers;
  const following = { maxStalenessMs: flags.maxStaleness, log };
  const coverage = new AdmissionCoverage(profile, secretPath);
  const source: ObjectSource = runtime.followRegistration(
    runtime.source(
      following,
      (intake) => (kind) => metrics.timed(kind, alarms.watching(kind, journaled(kind, intake(kind)))),
    ),
    coverage,
    following,
  );
  sample(
    registry,
    'seedgate_admission_registered',
    'Whether the registration covers all that the profile judges.',
    () => Number(flags.fromFiles !== undefined || coverage.isComplete()),
  );
  graphLog?.follow(() => source.hasSynced());
  const expiry = (): number => tls.expiresAt.getTime() / 1_000;
  sample(registry, 'seedgate_serving_certificate_expiry_timestamp_seconds', 'When the certificate expires.', expiry);

  const validators = [
    quarantineValidator(profile.identity, runtime.quarantines),
    ...profile.admission.map((webhook) => new RuleValidator(webhook, authorizer, runtime.apiReader, waiter)),
    new ConfineWritesValidator(confineWrites, authorizer, waiter),
  ];
  const router = webhookRouter({
    authorizer,
    waiter,
    validators,
    admissionOnly,
    signer: new ProbeSigner({ profile: profile.name, hardening, confineWrites, admissionOnly }),
    secretPath,
    decisionLog,
    requireDecisionLog,
    metrics,
    log,
  });
  const server = new SecureServer(router, tls.current, log);

  const terminated = terminationSignal();
  const ownProblems = (): string[] => [
    ...(terminated.aborted ? ['shutting down'] : []),
    ...(requireDecisionLog && decisionLog.problem ? [`cannot write the decision log: ${decisionLog.problem}`] : []),
  ];
  const problems = (): string[] => [...ownProblems(), ...source.informers().flatMap(({ notReady }) => notReady ?? [])];
  // Replicas go stale together, and then still answer all that needs no graph.
  const probes = { '/startedz': () => (source.hasSynced() ? ownProblems() : problems()) };

  // The graph is followed until the last request has been answered.
  const drained = new AbortController();
  setMaxListeners(0, drained.signal);
  try {
    const parts = { context: runtime, informers: () => source.informers(), log };
    const page = inspection && (await openPage(inspection.port, inspection.recent, parts));
    drained.signal.addEventListener('abort', () => page?.close());
    const secure = await server.listen(bindAddress, flags.securePort);
    const health = await serveHealth({ host: bindAddress, port: flags.healthPort }, registry, problems, probes);
    drained.signal.addEventListener('abort', () => health.close());
    const followed = source.follow(drained.signal);
    void tls.follow((material) => server.useTls(material), log, drained.signal);
    const path = admissionOnly ? '' : profile.authorizationPath;
    const urls = { webhook: `https://${secure}${path}`, health: `http://${health.address}` };
    log.info({ profile: profile.name, hardening, confineWrites, ...urls, page: page?.url }, 'listening');
    await untilTerminated(terminated, followed);
    log.info('draining');
  } finally {
    await server.drain();
    drained.abort();
    runtime.close();
    await graphLog?.close();
    if (!(await decisionLog.close())) process.exitCode = 2;
    exitSoon();
  }
}

/** SIGHUP reopens the file, for rotation. */
function openGraphLog(
  flags: ServeFlags,
  { authorizer, quarantines }: Runtime,
  registry: Registry,
  log: Logger,
): GraphLog | undefined {
  const { graphLog: path, decisionLog, hardening, profileOption } = flags;
  if (path === undefined) return undefined;
  if (path === '-' || resolve(path) === resolve(decisionLog)) throw new Error('--graph-log needs a file of its own');
  const settings = settingsOf(authorizer.profile, hardening, profileOption);
  const graphLog = new GraphLog({
    open: () => openLogTarget(path, 'graph log'),
    authorizer,
    quarantines,
    settings,
    log,
  });
  process.on('SIGHUP', () => void graphLog.reopen());
  sample(registry, 'seedgate_graph_log_writable', 'Whether its lines are getting out.', () =>
    Number(!graphLog.isFailing),
  );
  return graphLog;
}

/** The page's code is loaded only here, so that a server without it pays nothing. */
async function openPage(port: number, recent: RecentLines, parts: Omit<PageParts, 'decisions'>): Promise<PageServer> {
  const { servePage } = await import('../../ui/server.js');
  const text = `This server keeps up to ${recent.maxLines.toLocaleString('en')} of its latest decisions in memory.`;
  return servePage(
    { ...parts, decisions: { text, logs: () => [recent.batches()], dropped: () => recent.dropped } },
    port,
    '--inspect-port',
  );
}

function tlsPaths({
  tlsCertFile,
  tlsPrivateKeyFile,
  clientCaFile,
  allowAnonymousCallers = false,
}: ServeFlags): TlsPaths {
  if (clientCaFile === undefined && !allowAnonymousCallers) {
    throw new Error('answers reveal the graph: pass --client-ca-file, or --allow-anonymous-callers to answer anybody');
  }
  if (clientCaFile !== undefined && allowAnonymousCallers) {
    throw new Error('--client-ca-file and --allow-anonymous-callers contradict each other: pass one of them');
  }
  if (tlsCertFile === undefined || tlsPrivateKeyFile === undefined) {
    throw new Error('--tls-cert-file and --tls-private-key-file are required');
  }
  return { tlsCertFile, tlsPrivateKeyFile, clientCaFile };
}

/** Undefined where callers have certificates. Without the file, it is a path that nobody knows. */
function secretPathOf(
  { allowAnonymousCallers, admissionOnly, tlsCertFile = '' }: ServeFlags,
  log: Logger,
): string | undefined {
  if (!allowAnonymousCallers) return undefined;
  const file = join(dirname(tlsCertFile), SECRET_PATH_FILE);
  if (existsSync(file)) return parseSecretPath(readFileSync(file, 'utf8'), file);
  const problem = `without --client-ca-file, admission needs the secret path in ${file}; seedgate init --admission-only writes it`;
  if (admissionOnly) throw new Error(problem);
  log.warn(problem);
  return newSecretPath();
}

function parseGrace(text: string): number {
  if (parseDuration(text) > LONGEST_GRACE_MS)
    throw new InvalidArgumentError(
      `It must be at most ${LONGEST_GRACE_MS / 1_000}s, or kube-apiserver would give up on the answer.`,
    );
  return parseDuration(text);
}
