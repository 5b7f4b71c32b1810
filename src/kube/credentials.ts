import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { emptyKubeConfig } from './client-node.js';
import { messageOf } from './errors.js';
import { embeddedUser, renderKubeconfig, type KubeconfigParts } from './kubeconfig.js';
import { listAt, textAt } from './objects.js';

export interface Credentials {
  readonly server: string;
  /** TLS settings and headers for one request. Files are read anew each time, so rotation needs no restart. */
  requestOptions(): Promise<RequestOptions>;
}

/** From the kubeconfig's current context or, without one, from the pod's ServiceAccount. */
export async function loadCredentials(kubeconfigPath: string | undefined): Promise<Credentials> {
  if (kubeconfigPath === undefined) return inClusterCredentials();
  const config = await emptyKubeConfig();
  try {
    // Parsed here first, because the library's syntax errors quote the file, keys and tokens included.
    const document: unknown = parse(readFileSync(kubeconfigPath, 'utf8'), { prettyErrors: false, logLevel: 'error' });
    if (listAt(document, 'clusters').length === 0) throw new Error('it lists no clusters');
    config.loadFromFile(kubeconfigPath);
    const user = listAt(document, 'users').find((entry) => textAt(entry, 'name') === config.getCurrentUser()?.name);
    const tokenFile = textAt(user, 'user', 'tokenFile');
    return credentialsOf(config, tokenFile && resolve(dirname(kubeconfigPath), tokenFile));
  } catch (error) {
    const [firstLine = ''] = messageOf(error).split('\n');
    throw new Error(`cannot use kubeconfig ${kubeconfigPath}: ${firstLine}`, { cause: error });
  }
}

/** `root` is the folder under which `/var/run/secrets` is found. */
export async function inClusterCredentials(root = ''): Promise<Credentials> {
  if (!process.env.KUBERNETES_SERVICE_HOST) {
    throw new Error('no cluster to talk to: pass --kubeconfig, or run in a pod (KUBERNETES_SERVICE_HOST is not set)');
  }
  const config = await emptyKubeConfig();
  config.loadFromCluster(root);
  const tokenFile = textAt(config.getCurrentUser(), 'authProvider', 'config', 'tokenFile');
  config.users = config.users.map(({ name }) => ({ name }));
  return credentialsOf(config, tokenFile);
}

/** For a client certificate that is held in memory. `cluster` is a kubeconfig's cluster entry. */
export async function inlineCredentials(
  cluster: KubeconfigParts['cluster'],
  pair: { readonly certificate: string; readonly key: string },
): Promise<Credentials> {
  const config = await emptyKubeConfig();
  config.loadFromString(renderKubeconfig({ cluster, user: embeddedUser(pair) }));
  return credentialsOf(config, undefined);
}

// The library ignores a kubeconfig's tokenFile and keeps a pod's token for a minute, so we read the file ourselves.
function credentialsOf(config: KubeConfig, tokenFile: string | undefined): Credentials {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error('its current-context names no cluster');
  if (!config.getCurrentUser()) throw new Error('its current-context names no user');
  return {
    server: cluster.server,
    async requestOptions() {
      const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
      await config.applyToHTTPSOptions(options);
      if (tokenFile) options.headers.Authorization = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
      // A proxy needs the library's agent. Otherwise the caller's pool does better than a connection per request.
      if (!cluster.proxyUrl && cluster.server.startsWith('https:')) delete options.agent;
      return options;
    },
  };
}
