import type { Logger } from 'pino';
import type { KubeClient } from '../kube/client/client.js';
import { Discovery } from '../kube/client/discovery.js';
import { Informer } from '../kube/informer/informer.js';
import type { ApiResource, KubeObject } from '../kube/objects.js';
import { messageOf } from '../util/errors.js';
import { checkAgainstCluster } from './cluster-checks.js';
import type { GuardSpec } from './guard.js';
import { Installer, isIntact, type Applied } from './installer.js';
import { Prober } from './probe.js';
import { Reconciler } from './reconciler.js';
import { BINDINGS, POLICIES } from './render.js';

// Short, because it also bounds how long a broken watch can hide an edit.
const MAX_STALENESS_MS = 30_000;
const RESTORE_RETRY_MS = 2_000;
const PROOF_RETRY_MS = 15_000;
const PROOF_TIMEOUT_MS = 30_000;

/** Installs a guard and puts back whatever is edited or deleted, until the signal aborts. */
export class GuardWatcher {
  /** Policies and bindings written since the guard was first installed whole. */
  restorations = 0;

  private readonly installer: Installer;
  private readonly informers: ReadonlyMap<ApiResource, Informer>;
  private readonly restoring: Reconciler;
  private readonly proving: Reconciler;
  private isInstalled = false;
  private isPruned = false;

  constructor(
    private readonly client: KubeClient,
    private readonly guard: GuardSpec,
    private readonly log: Logger,
    private readonly signal: AbortSignal,
  ) {
    this.installer = new Installer(client, guard, signal);
    // Two reconcilers, so that restoring never waits for a probe.
    this.restoring = new Reconciler('cannot install the guard', RESTORE_RETRY_MS, () => this.restore(), log);
    this.proving = new Reconciler('cannot show that the guard is in force', PROOF_RETRY_MS, () => this.prove(), log);
    this.informers = new Map([POLICIES, BINDINGS].map((resource) => [resource, this.informerFor(resource)]));
  }

  async run(): Promise<void> {
    this.restoring.request();
    await Promise.all([this.restoring, this.proving, ...this.informers.values()].map((part) => part.run(this.signal)));
  }

  /** Why the guard is not yet fully installed, in force and watched. Empty once it is. */
  problems(): string[] {
    return [
      ...[...this.informers.values()].flatMap((informer) => informer.status().notReady ?? []),
      ...[this.restoring, this.proving].flatMap((reconciler) => reconciler.failure ?? []),
      ...(this.isInstalled && this.proving.isDone ? [] : ['the guard has not been seen in force yet']),
    ];
  }

  // Objects are matched by name, because anybody who can edit one can remove its label.
  private informerFor(resource: ApiResource): Informer {
    const wanted = new Map(this.installer.wanted(resource).map((object) => [object.metadata.name, object]));
    const check = (live: KubeObject): void => {
      const object = wanted.get(live.metadata.name);
      if (object && !isIntact(live, object)) this.restoring.request();
    };
    const informer: Informer = new Informer({
      client: this.client,
      resource,
      maxStalenessMs: MAX_STALENESS_MS,
      log: this.log,
      transform: ({ metadata: { name, labels }, spec }) =>
        wanted.has(name) ? { metadata: { name, labels }, spec } : undefined,
      handlers: [{ onUpsert: check, onDelete: () => this.restoring.request() }],
      // An object that is restored and harmed again between two lists raises no event.
      confirmed: () => {
        const live = [...informer.objects()];
        if (live.length < wanted.size) this.restoring.request();
        live.forEach(check);
      },
    });
    return informer;
  }

  private async restore(): Promise<void> {
    const failures: unknown[] = [];
    for (const policy of this.installer.policies) {
      await this.installer
        .install(policy, (change) => this.record(change))
        .catch((error: unknown) => failures.push(error));
    }
    if (failures.length > 0) throw new Error([...new Set(failures.map(messageOf))].join('; '));
    if (!this.isInstalled) this.proving.request();
    this.isInstalled = true;
  }

  private record({ object, action }: Applied): void {
    if (action === 'unchanged') return;
    if (!this.isInstalled) {
      this.log.info({ object, action }, 'installed');
      return;
    }
    this.restorations++;
    this.log.warn({ object, action }, 'restored');
    this.proving.request();
  }

  private async prove(): Promise<void> {
    const { client, guard, installer, log, signal } = this;
    const discovery = new Discovery(client, signal);
    for (const warning of await checkAgainstCluster(guard, discovery)) log.warn(warning);
    const proofs = await new Prober(client, discovery, signal).prove(installer.policies, PROOF_TIMEOUT_MS);
    // Prune only once, or this would remove the policies that `guard apply` adds later from a newer file.
    if (!this.isPruned) await installer.prune(({ object }) => log.info({ object }, 'pruned'));
    this.isPruned = true;
    log.info({ notProbed: proofs.filter(({ obstacle }) => obstacle !== undefined) }, 'the guard is in force');
  }
}
