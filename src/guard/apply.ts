import type { KubeClient } from '../kube/client/client.js';
import { Discovery } from '../kube/client/discovery.js';
import { checkAgainstCluster } from './cluster-checks.js';
import type { GuardSpec } from './guard.js';
import { Installer, type Applied } from './installer.js';
import { Prober, type Proof } from './probe.js';

export interface ApplyListener {
  readonly warned: (warning: string) => void;
  readonly changed: (change: Applied) => void;
  readonly probed: (proof: Proof) => void;
}

/** Installs the guard, and resolves once dry runs have shown that each policy that can be probed is in force. */
export async function applyGuard(
  client: KubeClient,
  guard: GuardSpec,
  timeoutMs: number,
  progress: ApplyListener,
): Promise<void> {
  const discovery = new Discovery(client);
  const installer = new Installer(client, guard);
  (await checkAgainstCluster(guard, discovery)).forEach((warning) => progress.warned(warning));
  await installer.claimNames();
  for (const policy of installer.policies) await installer.install(policy, progress.changed);
  (await new Prober(client, discovery).prove(installer.policies, timeoutMs)).forEach((proof) => progress.probed(proof));
  // Old policies are removed last, so that renaming one never leaves its objects unguarded.
  await installer.prune(progress.changed);
}
