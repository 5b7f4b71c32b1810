import type { Logger } from 'pino';
import { Registry } from 'prom-client';
import { Daemon, type DaemonSettings } from '../../daemon/daemon.js';
import { processRegistry, sample } from '../../daemon/metrics.js';
import { KubeClient } from '../../kube/client/client.js';
import type { ObjectName } from '../../kube/objects.js';
import { FolderStore } from './folder-store.js';
import { HubAccess } from './hub-access.js';
import type { AgentIdentity } from './identity.js';
import { withEmbeddedCredentials } from './kubeconfig.js';
import { CredentialManager } from './manager.js';
import { SecretStore } from './secret-store.js';
import { open, rememberedIn, storedKeys, type CredentialStore, type StoredData } from './stored.js';

export interface AgentSettings extends DaemonSettings {
  readonly bootstrapKubeconfig?: string;
  readonly hubKubeconfig?: string;
  readonly folder?: string;
  readonly secret?: Required<ObjectName>;
  readonly expiration?: number;
  readonly once?: boolean;
  readonly timeout: number;
}

// Both the API's field and Node's timers are 32-bit.
const MAX_INT32 = 2 ** 31 - 1;

/** Gets the agent's credentials, and renews them until it is told to stop or, with `once`, until they are current. */
export async function runAgent(
  identify: (remembered: StoredData) => AgentIdentity,
  flags: AgentSettings,
): Promise<void> {
  const identity = identify({});
  const kubeconfigPath = hubKubeconfig(flags, identity);
  const expirationSeconds = lifetime(flags, identity);
  const daemon = new Daemon(flags);
  const { log } = daemon;
  const store = await openStore(flags, identity);
  await checkSetUp(store, identify, kubeconfigPath, log);

  const manager = new CredentialManager({ store, identify, kubeconfigPath, expirationSeconds, log });
  const problems = (): string[] => (manager.hasUsableCredentials ? [] : ['no valid credentials are stored']);
  await daemon.run(async () => {
    if (flags.healthPort !== undefined)
      log.info({ health: await daemon.serveHealth(metricsOf(manager), { '/readyz': problems }) }, 'listening');
    await (flags.once ? runOnce(manager, flags.timeout, daemon) : manager.run(daemon.terminated));
  });
}

async function runOnce(manager: CredentialManager, timeoutMs: number, { terminated, log }: Daemon): Promise<void> {
  const stop = new AbortController();
  setTimeout(() => stop.abort(), Math.min(timeoutMs, MAX_INT32)).unref();
  terminated.addEventListener('abort', () => stop.abort());
  if (await manager.run(stop.signal, 'current')) return;
  // In an init container, a failure would keep the pod from starting although its credentials still work.
  if (manager.hasUsableCredentials) {
    log.warn('the renewal is unfinished; the stored credentials are still valid');
    return;
  }
  log.error('no valid credentials were obtained; the next run resumes a pending request');
  process.exitCode = 1;
}

function hubKubeconfig(flags: AgentSettings, { isSponsored }: AgentIdentity): string | undefined {
  if (isSponsored && flags.hubKubeconfig === undefined) {
    throw new Error("an add-on's credentials are asked for by the cluster's agent: pass its --hub-kubeconfig");
  }
  if (!isSponsored && flags.hubKubeconfig !== undefined) {
    throw new Error("--hub-kubeconfig is for add-ons; a cluster's agent starts from --bootstrap-kubeconfig");
  }
  return flags.hubKubeconfig ?? flags.bootstrapKubeconfig;
}

function lifetime({ expiration }: AgentSettings, { shortestLifetimeSeconds }: AgentIdentity): number | undefined {
  if (expiration === undefined) return undefined;
  const seconds = Math.floor(expiration / 1_000);
  if (seconds >= shortestLifetimeSeconds && seconds <= MAX_INT32) return seconds;
  throw new Error(`--expiration must be at least ${shortestLifetimeSeconds / 60}m and less than 68 years`);
}

async function openStore(flags: AgentSettings, identity: AgentIdentity): Promise<CredentialStore> {
  if (flags.folder !== undefined) return new FolderStore(flags.folder, storedKeys(identity));
  const secret = flags.secret ?? identity.defaultSecret;
  if (!secret) throw new Error('pass --folder or --secret, to say where the credentials go');
  return new SecretStore(await KubeClient.connect(flags.kubeconfig, flags.context), secret);
}

/** A problem at the start is probably a wrong setting, so it ends the command. Later problems are retried. */
async function checkSetUp(
  store: CredentialStore,
  identify: (remembered: StoredData) => AgentIdentity,
  kubeconfigPath: string | undefined,
  log: Logger,
): Promise<void> {
  const found = await open(store);
  const identity = identify(rememberedIn(found.data));
  const { data } = withEmbeddedCredentials(found, identity);
  const { dropped } = (await HubAccess.of(identity, kubeconfigPath, data, Date.now())).namedCluster;
  if (dropped.length > 0) {
    log.warn(
      { dropped },
      "the stored kubeconfig leaves these settings out: the hub's certificate must fit its address",
    );
  }
}

function metricsOf(manager: CredentialManager): Registry {
  const registry = processRegistry();
  const expiry = (): number => (manager.validity?.notAfter ?? 0) / 1_000;
  const attempts = (): [Record<string, string>, number][] =>
    Object.entries(manager.attempts).map(([outcome, count]) => [{ outcome }, count]);
  sample(registry, 'seedgate_agent_credentials_expiry_timestamp_seconds', 'When the credentials expire.', expiry);
  sample(registry, 'seedgate_agent_attempts_total', 'Attempts to get credentials.', attempts, ['outcome']);
  return registry;
}
