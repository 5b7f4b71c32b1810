import { KubeClient } from '../../kube/client/client.js';
import { inlineCredentials } from '../../kube/client/credentials.js';
import { hasStatus } from '../../kube/client/errors.js';
import type { KubeconfigParts } from '../../kube/client/kubeconfig.js';
import type { NamedCluster } from './kubeconfig.js';

const TIMEOUT_MS = 5_000;

/** Whether the hub authenticates this kubeconfig user. `unknown` if the hub cannot be reached. */
export async function acceptanceOf(
  user: KubeconfigParts['user'],
  { cluster }: NamedCluster,
): Promise<'accepted' | 'rejected' | 'unknown'> {
  const client = new KubeClient(await inlineCredentials({ cluster, user }));
  try {
    // RBAC opens discovery to every authenticated user, so no webhook is asked.
    await client.call({ method: 'GET', path: '/api', timeoutMs: TIMEOUT_MS });
    return 'accepted';
  } catch (error) {
    if (hasStatus(error, 401)) return 'rejected';
    return hasStatus(error, 403) ? 'accepted' : 'unknown';
  } finally {
    client.close();
  }
}
