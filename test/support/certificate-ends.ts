// The approver and the agent, run in this process.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { FolderStore } from '../../src/certificates/agent/folder-store.js';
import { CredentialManager } from '../../src/certificates/agent/manager.js';
import { pendingIn, storedKeys, type CredentialStore } from '../../src/certificates/agent/stored.js';
import { Approver } from '../../src/certificates/approver/approver.js';
import { approverPermissions } from '../../src/install/approver-permissions.js';
import { profileNamed } from '../../src/products/index.js';
import { configure } from '../../src/profile/options.js';
import type { Hub } from './hub.js';
import { eventually, scratchFolder } from './processes.js';

const log = pino({ level: 'silent' });

export function approvalPolicy(profile: string, options = {}) {
  return configure(profileNamed(profile).certificates.approver, new Map(Object.entries(options)));
}

/** The kubeconfig of a user who has the approver's least RBAC and nothing else. */
export async function approverKubeconfig(hub: Hub, profile: string, options = {}): Promise<string> {
  await hub.grant(`approver-${profile}`, approverPermissions(approvalPolicy(profile, options)));
  return hub.kubeconfigFor(`approver-${profile}`);
}

export async function startApprover(hub: Hub, profile: string, options = {}, dryRun = false) {
  const reports = [];
  const controller = new AbortController();
  const running = new Approver({
    client: await hub.connect(await approverKubeconfig(hub, profile, options)),
    policy: approvalPolicy(profile, options),
    dryRun,
    log,
    timing: { firstRetryMs: 20, longestRetryMs: 100 },
    report: ({ metadata: { name } }, { verdict, rule, reason }) => reports.push({ name, verdict, rule, reason }),
  }).run(controller.signal);
  return {
    reportsOn: (name: string) => reports.filter((report) => report.name === name),
    stop: () => (controller.abort(), running),
  };
}

export interface SpokeOptions {
  profile: string;
  cluster: string;
  kubeconfig?: string;
  options?: Record<string, string>;
  expirationSeconds?: number;
  store?: CredentialStore;
}

/** An agent that is stepped by hand, with a clock that can be put forward. */
export class Spoke {
  readonly folder = join(scratchFolder(), 'hub');
  readonly kubeconfig = join(this.folder, 'kubeconfig');
  readonly clock = { now: () => Date.now() + this.aheadMs, sleep: () => sleep(50) };
  aheadMs = 0;
  agent: CredentialManager;
  store: CredentialStore;

  constructor(private settings: SpokeOptions) {
    this.restart();
  }

  restart(changes: Partial<SpokeOptions> = {}): this {
    this.settings = { ...this.settings, ...changes };
    const { profile, cluster, kubeconfig, options = {}, expirationSeconds, store } = this.settings;
    const identityFor = configure(profileNamed(profile).certificates.agent, new Map(Object.entries(options)));
    const identify = (remembered) => identityFor({ cluster, remembered });
    this.store = store ?? new FolderStore(this.folder, storedKeys(identify({})));
    const { clock } = this;
    this.agent = new CredentialManager({
      store: this.store,
      identify,
      kubeconfigPath: kubeconfig,
      expirationSeconds,
      log,
      clock,
    });
    return this;
  }

  /** Steps until a result is of this kind, and its cause matches. */
  reach(kind: string, cause = /(?:)/) {
    return eventually(async () => {
      let result = await this.agent.step();
      if (result.kind === 'advanced') result = await this.agent.step();
      if (result.kind !== kind || !cause.test(result.cause ?? '')) throw new Error(JSON.stringify(result));
      return result;
    });
  }

  /** Steps until a request is on the hub, and gives its name. */
  async ask(): Promise<string> {
    await this.reach('waiting', /has not been approved/);
    return (await this.pending()).name;
  }

  /** Moves the clock to where so much of the credentials' lifetime is left. */
  leave(share: number): void {
    const { notBefore, notAfter } = this.agent.validity;
    this.aheadMs = notAfter - (notAfter - notBefore) * share - Date.now();
  }

  async data() {
    return (await this.store.read()).data;
  }

  async pending() {
    return pendingIn(await this.data());
  }

  certificate(): X509Certificate {
    return new X509Certificate(readFileSync(join(this.folder, 'tls.crt')));
  }
}

/** The user whom the hub takes the kubeconfig's holder for. */
export async function whoIs(hub: Hub, kubeconfig: string) {
  const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
  return (await (await hub.connect(kubeconfig)).call({ method: 'POST', path, body: {} })).status.userInfo;
}
