import { once, setMaxListeners } from 'node:events';
import { pino, type Logger } from 'pino';
import type { Registry } from 'prom-client';
import { KubeClient } from '../kube/client/client.js';
import { printableJson } from '../util/printable.js';
import { healthServer, type Problems } from './health.js';
import { listen } from './listen.js';

export interface DaemonSettings {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly logLevel: string;
  readonly bindAddress?: string;
  readonly healthPort?: number;
}

// If nobody reads standard error, lines beyond this are dropped so that they do not fill the memory.
const MAX_UNREAD_LOG_BYTES = 1024 * 1024;
const EXIT_TIMEOUT_MS = 2_000;

/** Runs a command that goes on until it is told to stop. It owns the log, the signals, the health port and the shutdown. */
export class Daemon {
  readonly log: Logger;

  private readonly termination = new AbortController();
  private readonly cleanups: (() => unknown)[] = [];

  constructor(private readonly settings: DaemonSettings) {
    this.log = operationalLog(settings.logLevel);
    setMaxListeners(0, this.terminated);
  }

  /** Aborts on SIGTERM or SIGINT during `run`. Before that, those signals end the process at once. */
  get terminated(): AbortSignal {
    return this.termination.signal;
  }

  /** Adds a step to the shutdown. The steps run one after another, beginning with the one that was added last. */
  onShutdown(cleanup: () => unknown): void {
    this.cleanups.unshift(cleanup);
  }

  /** Connects to the cluster of the settings, until the shutdown. */
  async connect(): Promise<KubeClient> {
    const client = await KubeClient.connect(this.settings.kubeconfig, this.settings.context);
    this.onShutdown(() => client.close());
    return client;
  }

  /** Does the work and then shuts down, also if the work fails. */
  async run(work: () => Promise<unknown>): Promise<void> {
    // A repeated signal is ignored, since npm and terminals both pass one on.
    for (const name of ['SIGTERM', 'SIGINT'])
      process.on(name, () => this.termination.abort(new Error(`received ${name}`)));
    try {
      await work();
    } finally {
      for (const cleanup of this.cleanups) await cleanup();
      // A blocked standard error must not keep the process alive.
      setTimeout(() => process.exit(), EXIT_TIMEOUT_MS).unref();
    }
  }

  /** Resolves on termination, and rejects if the task fails before that. */
  async untilTerminated(task: Promise<void>): Promise<void> {
    const signalled = this.terminated.aborted ? undefined : once(this.terminated, 'abort');
    await Promise.race([signalled, task.then(() => signalled)]);
  }

  /** Serves the metrics and the probes, each at its path. Resolves to the URL, or to undefined without a health port. */
  async serveHealth(registry: Registry, probes: Readonly<Record<string, Problems>>): Promise<string | undefined> {
    const { bindAddress: host, healthPort: port } = this.settings;
    if (host === undefined || port === undefined) return undefined;
    const server = healthServer(registry, probes, this.terminated);
    // It closes last, so that probes are answered throughout the shutdown.
    this.cleanups.push(() => server.close().closeAllConnections());
    return `http://${await listen(server, host, port, '--health-port')}`;
  }
}

/** JSON lines on standard error. */
function operationalLog(level: string): Logger {
  process.stderr.on('error', () => undefined);
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    {
      write(line) {
        if (process.stderr.writableLength < MAX_UNREAD_LOG_BYTES) process.stderr.write(printableJson(line));
      },
    },
  );
}
