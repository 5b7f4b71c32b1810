import { Command, InvalidArgumentError, Option } from 'commander';
import type { Logger } from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { FolderStore } from '../../certificates/agent/folder-store.js';
import { HubAccess } from '../../certificates/agent/hub-access.js';
import { withEmbeddedCredentials } from '../../certificates/agent/hub-entry.js';
import type { AgentIdentity } from '../../certificates/agent/identity.js';
import { CredentialManager } from '../../certificates/agent/manager.js';
import { SecretStore } from '../../certificates/agent/secret-store.js';
import {
  open,
  rememberedIn,
  storedKeys,
  type CredentialStore,
  type StoredData,
} from '../../certificates/agent/stored.js';
import { KubeClient } from '../../kube/client/client.js';
import type { ObjectName } from '../../kube/objects.js';
import { configure } from '../../profile/options.js';
import { serveHealth, type HealthServer } from '../../server/health.js';
import { sample } from '../../server/sampled-metrics.js';
import { exitSoon, operationalLog, terminationSignal } from '../daemon.js';
import { bindAddressFlag, contextFlag, kubeconfigFlag, logLevelFlag, type ClusterFlags } from '../flags.js';
import {
  certificateOptionsHelp,
  certificatesOf,
  chosenDefinition,
  profileFlag,
  profileOptionFlag,
  type ProfileFlags,
} from '../profile-flags.js';
import { parseDuration, parsePort } from '../values.js';

interface AgentFlags extends ProfileFlags, ClusterFlags {
  readonly clusterName: string;
  readonly bootstrapKubeconfig?: string;
  readonly hubKubeconfig?: string;
  readonly folder?: string;
  readonly secret?: Required<ObjectName>;
  readonly expiration?: number;
  readonly once?: boolean;
  readonly timeout: number;
  readonly bindAddress: string;
  readonly healthPort?: number;
  readonly logLevel: string;
}

// Both the API's field and Node's timers are 32-bit.
const MAX_INT32 = 2 ** 31 - 1;

export const command = new Command('agent')
  .addOption(profileFlag())
  .addOption(profileOptionFlag('they are listed below'))
  .requiredOption('--cluster-name <name>', 'required; the name of this cluster, or seed, on the hub')
  .option('--bootstrap-kubeconfig <file>', 'the hub, and credentials for the first certificate')
  .addOption(
    new Option('--hub-kubeconfig <file>', "for an add-on: the cluster agent's kubeconfig").conflicts(
      'bootstrapKubeconfig',
    ),
  )
  .addOption(new Option('--folder <path>', 'store the credentials in this folder').conflicts('secret'))
  .option('--secret <namespace/name>', 'store them in this Secret; ocm has a default', parseSecretName)
  .addOption(kubeconfigFlag('the cluster that holds the Secret'))
  .addOption(contextFlag())
  .option('--expiration <duration>', 'the lifetime to ask for; without it, the hub decides', parseDuration)
  .option('--once', 'exit as soon as the stored credentials are current')
  .addOption(
    new Option('--timeout <duration>', 'with --once, when to give up: exit code 1 unless the old ones are still valid')
      .argParser(parseDuration)
      .default(parseDuration('5m'), '5m'),
  )
  .addOption(bindAddressFlag())
  .option('--health-port <port>', 'plain HTTP for /healthz, /readyz and /metrics; without it, none', parsePort)
  .addOption(logLevelFlag())
  .addHelpText('after', () => certificateOptionsHelp('agent'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate agent --profile karmada --cluster-name member1 \\
    --bootstrap-kubeconfig bootstrap.kubeconfig --folder hub --once
  seedgate agent --profile ocm --cluster-name member1 --profile-option addon=search \\
    --hub-kubeconfig hub/kubeconfig --secret search/hub-kubeconfig`,
  )
  .action(agent);

export async function agent(flags: AgentFlags): Promise<void> {
  const identityFor = configure(certificatesOf(chosenDefinition(flags)).agent, flags.profileOption);
  const identify = (remembered: StoredData): AgentIdentity => identityFor({ cluster: flags.clusterName, remembered });
  const identity = identify({});
  const kubeconfigPath = hubKubeconfig(flags, identity);
  const expirationSeconds = lifetime(flags, identity);
  const log = operationalLog(flags.logLevel);
  const store = await openStore(flags, identity);
  await checkSetUp(store, identify, kubeconfigPath, log);

  const manager = new CredentialManager({ store, identify, kubeconfigPath, expirationSeconds, log });
  const terminated = terminationSignal();
  const health = await serveAgentHealth(manager, flags, log);
  if (flags.once) await runOnce(manager, flags.timeout, terminated, log);
  else await manager.run(terminated);
  health?.close();
  exitSoon();
}

async function runOnce(
  manager: CredentialManager,
  timeoutMs: number,
  terminated: AbortSignal,
  log: Logger,
): Promise<void> {
  const stop = new AbortController();
  setTimeout(() => stop.abort(), Math.min(timeoutMs, MAX_INT32)).unref();
  terminated.addEventListener('abort', () => stop.abort());
  if (await manager.run(stop.signal, 'current')) return;
  // Holding a pod back would turn a late renewal into an outage.
  if (manager.hasUsableCredentials) {
    log.warn('the renewal is unfinished; the stored credentials are still valid');
    return;
  }
  log.error('no valid credentials were obtained; the next run resumes a pending request');
  process.exitCode = 1;
}

function hubKubeconfig(flags: AgentFlags, { isSponsored }: AgentIdentity): string | undefined {
  if (isSponsored && flags.hubKubeconfig === undefined) {
    throw new Error("an add-on's credentials are asked for by the cluster's agent: pass its --hub-kubeconfig");
  }
  if (!isSponsored && flags.hubKubeconfig !== undefined) {
    throw new Error("--hub-kubeconfig is for add-ons; a cluster's agent starts from --bootstrap-kubeconfig");
  }
  return flags.hubKubeconfig ?? flags.bootstrapKubeconfig;
}

function lifetime({ expiration }: AgentFlags, { shortestLifetimeSeconds }: AgentIdentity): number | undefined {
  if (expiration === undefined) return undefined;
  const seconds = Math.floor(expiration / 1_000);
  if (seconds >= shortestLifetimeSeconds && seconds <= MAX_INT32) return seconds;
  throw new Error(`--expiration must be at least ${shortestLifetimeSeconds / 60}m and less than 68 years`);
}

async function openStore(flags: AgentFlags, identity: AgentIdentity): Promise<CredentialStore> {
  if (flags.folder !== undefined) return new FolderStore(flags.folder, storedKeys(identity));
  const secret = flags.secret ?? identity.defaultSecret;
  if (!secret) throw new Error('pass --folder or --secret, to say where the credentials go');
  return new SecretStore(await KubeClient.connect(flags.kubeconfig, flags.context), secret);
}

/** Later the agent waits out any fault. At the start, one is likelier to be a mistake, and ends the command. */
async function checkSetUp(
  store: CredentialStore,
  identify: (remembered: StoredData) => AgentIdentity,
  kubeconfigPath: string | undefined,
  log: Logger,
): Promise<void> {
  const found = await open(store);
  const identity = identify(rememberedIn(found.data));
  const { data } = withEmbeddedCredentials(found, identity);
  const { dropped } = (await HubAccess.of(identity, kubeconfigPath, data, Date.now())).entry;
  if (dropped.length > 0) {
    log.warn(
      { dropped },
      "the stored kubeconfig leaves these settings out: the hub's certificate must fit its address",
    );
  }
}

async function serveAgentHealth(
  manager: CredentialManager,
  flags: AgentFlags,
  log: Logger,
): Promise<HealthServer | undefined> {
  if (flags.healthPort === undefined) return undefined;
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const expiry = (): number => (manager.validity?.notAfter ?? 0) / 1_000;
  const attempts = (): [Record<string, string>, number][] =>
    Object.entries(manager.outcomes).map(([outcome, count]) => [{ outcome }, count]);
  sample(registry, 'seedgate_agent_credentials_expiry_timestamp_seconds', 'When the credentials expire.', expiry);
  sample(registry, 'seedgate_agent_attempts_total', 'Attempts to get credentials.', attempts, ['outcome']);
  const problems = (): string[] => (manager.hasUsableCredentials ? [] : ['no valid credentials are stored']);
  const health = await serveHealth({ host: flags.bindAddress, port: flags.healthPort }, registry, problems);
  log.info({ health: `http://${health.address}` }, 'listening');
  return health;
}

function parseSecretName(text: string): ObjectName {
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9.-]+)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Expected namespace/name.');
  return { namespace, name };
}
