import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { Backoff, pause } from '../../util/backoff.js';
import { messageOf } from '../../util/errors.js';
import { acceptanceOf } from './acceptance.js';
import type { Validity } from './certificate.js';
import { CertificateMachine } from './certificate-machine.js';
import { ForeignWriterWatch } from './foreign-writer.js';
import { HubAccess } from './hub-access.js';
import type { AgentIdentity } from './identity.js';
import { storedHubCluster, withEmbeddedCredentials } from './kubeconfig.js';
import type { Machine, StepResult } from './machine.js';
import { Registrar } from './registrar.js';
import { StatusReporter } from './status-reporter.js';
import {
  KEYS,
  open,
  rememberedIn,
  StoreConflict,
  type CredentialStore,
  type StoredCredentials,
  type StoredData,
} from './stored.js';
import { TokenMachine } from './token-machine.js';

export interface Clock {
  now(): number;
  /** Resolves early when the signal aborts. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

export interface ManagerOptions {
  readonly store: CredentialStore;
  /** The bootstrap kubeconfig or, for a sponsored identity, the sponsor's. */
  readonly kubeconfigPath: string | undefined;
  readonly expirationSeconds?: number | undefined;
  readonly log: Logger;
  readonly clock?: Clock;
  identify(remembered: StoredData): AgentIdentity;
}

// How soon it notices that the store or a kubeconfig has changed, or that the hub has stopped accepting its credentials.
const IDLE_MS = 10_000;

/** Drives an identity's state machine: reads the store, takes a step, reports it, and waits for the next. */
export class CredentialManager {
  /** The validity of the stored credentials, as of the last step. */
  validity: Validity | undefined;
  readonly attempts = { stored: 0, refused: 0, failed: 0 };

  private readonly clock: Clock;
  private readonly reporter: StatusReporter;
  private readonly registrar = new Registrar();
  private readonly foreignWriter = new ForeignWriterWatch();
  private readonly backoffs = {
    waiting: new Backoff(250, 5_000),
    failed: new Backoff(500, 60_000),
    refused: new Backoff(2_000, 10 * 60_000),
  };
  /** The stored credentials, if the hub's last answer to them was 401. */
  private rejected: object | undefined;
  private earliestRenewal = 0;
  private lastCause: string | undefined;
  private lastKubeconfigProblem: string | undefined;

  constructor(private readonly options: ManagerOptions) {
    this.clock = options.clock ?? { now: Date.now, sleep: pause };
    this.reporter = new StatusReporter(options.log);
  }

  get hasUsableCredentials(): boolean {
    return this.validity !== undefined && !this.rejected && this.clock.now() < this.validity.notAfter;
  }

  /** Resolves to false when the signal aborts or, if asked, to true once the credentials are current. */
  async run(signal: AbortSignal, until: 'current' | 'stopped' = 'stopped'): Promise<boolean> {
    while (!signal.aborted) {
      // A step may be cut off anywhere, so a hub that hangs need not hold up the end.
      const result = await unlessAborted(this.step(), signal);
      if (!result) break;
      if (result.kind === until) return true;
      await this.clock.sleep(this.delayAfter(result), signal);
    }
    return false;
  }

  async step(): Promise<StepResult> {
    const result = await this.attempt().catch(failure);
    const { log } = this.options;
    if (result.kind === 'stored' || result.kind === 'refused' || result.kind === 'failed') {
      this.attempts[result.kind]++;
    }
    if (result.kind === 'stored') {
      log.info(
        { notAfter: new Date(result.validity.notAfter) },
        `stored credentials in ${this.options.store.description}`,
      );
    }
    const cause = 'cause' in result ? result.cause : undefined;
    if (cause !== undefined && cause !== this.lastCause) log[result.kind === 'waiting' ? 'info' : 'warn'](cause);
    this.lastCause = cause;
    return result;
  }

  private async attempt(): Promise<StepResult> {
    const { store, kubeconfigPath, expirationSeconds, log } = this.options;
    const found = await open(store);
    const identity = this.options.identify(rememberedIn(found.data));
    const stored = this.foreignWriter.follow(withEmbeddedCredentials(found, identity));
    const machine: Machine =
      identity.kind === 'certificate' ? new CertificateMachine(identity) : new TokenMachine(identity);
    this.validity = machine.held(stored);
    if (!isDeepStrictEqual(this.rejected, machine.user(stored))) this.rejected = undefined;

    const now = this.clock.now();
    if (this.foreignWriter.hasTakenOver(stored.data, now)) {
      throw new Error(
        `another program has replaced the credentials in ${store.description}, so they are left to it: ` +
          'stop one of the two, and restart this one if it is to stay',
      );
    }
    const hub = await HubAccess.of(identity, kubeconfigPath, stored.data, now);
    if (hub.kubeconfigProblem !== undefined && hub.kubeconfigProblem !== this.lastKubeconfigProblem) {
      log.warn(
        { error: hub.kubeconfigProblem },
        'doing without the bootstrap kubeconfig while the certificate is valid',
      );
    }
    this.lastKubeconfigProblem = hub.kubeconfigProblem;

    if (this.validity && identity.hasKubeconfig) await this.checkAcceptance(machine.user(stored), stored, hub);
    const context = {
      stored,
      hub,
      isRejected: this.rejected !== undefined,
      now,
      expirationSeconds,
      earliestRenewal: this.earliestRenewal,
      log,
    };
    if (await this.registrar.catchUp(identity, context)) return { kind: 'advanced' };
    const result = await machine.step(context).catch(failure);
    if (result.kind === 'stored') {
      this.validity = result.validity;
      this.rejected = undefined;
      // Signers backdate, so a short-lived certificate can be due on arrival. That must not become a loop.
      this.earliestRenewal = now + (result.validity.notAfter - now) / 2;
    }
    if (identity.status && !hub.isBootstrapping) {
      await this.reporter.report(hub, identity.status, machine.condition, result, now);
    }
    return result;
  }

  private async checkAcceptance(
    user: Record<string, string>,
    stored: StoredCredentials,
    { namedCluster }: HubAccess,
  ): Promise<void> {
    // During a move to another hub, the stored credentials are still for the old one.
    const before = storedHubCluster(stored.data[KEYS.kubeconfig]) ?? namedCluster;
    const acceptance = await acceptanceOf(
      user,
      before.cluster.server === namedCluster.cluster.server ? namedCluster : before,
    );
    if (acceptance === 'rejected' && !this.rejected)
      this.options.log.warn('the hub does not accept the stored credentials');
    if (acceptance !== 'unknown') this.rejected = acceptance === 'rejected' ? user : undefined;
  }

  private delayAfter(result: StepResult): number {
    const { waiting, failed, refused } = this.backoffs;
    if (result.kind !== 'failed') failed.reset();
    switch (result.kind) {
      case 'current':
        waiting.reset();
        refused.reset();
        return Math.min(Math.max(result.renewAt - this.clock.now(), 0), IDLE_MS);
      case 'stored':
      case 'advanced':
        return 0;
      default:
        return this.backoffs[result.kind].nextDelayMs();
    }
  }
}

// A write conflict is no failure: the next step starts from what the store holds then.
function failure(error: unknown): StepResult {
  return { kind: error instanceof StoreConflict ? 'waiting' : 'failed', cause: messageOf(error) };
}

function unlessAborted(step: Promise<StepResult>, signal: AbortSignal): Promise<StepResult | undefined> {
  return new Promise((resolve) => {
    const giveUp = (): void => resolve(undefined);
    signal.addEventListener('abort', giveUp);
    void step.then(resolve).finally(() => signal.removeEventListener('abort', giveUp));
  });
}
