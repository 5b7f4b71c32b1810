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

/** Resolves once the guard is in force, as far as that can be shown. */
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
  // Last, so that a policy that was renamed leaves no gap.
  await installer.prune(progress.changed);
}
