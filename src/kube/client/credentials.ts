import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../../util/errors.js';
import { isRecord, listAt, textAt } from '../../util/json.js';
import { emptyKubeConfig } from './client-node.js';
import { ExecPlugin } from './exec-plugin.js';
import { defaultKubeconfigs, entriesOf, readKubeconfig, renderKubeconfig, type KubeconfigParts } from './kubeconfig.js';
import { proxyFromEnvironment } from './proxy.js';

export interface Credentials {
  readonly server: string;
  /** TLS settings and headers for one request. Files are read anew each time, so rotation needs no restart. */
  requestOptions(): Promise<RequestOptions>;
  /** Hears that the server did not take them. */
  refused?(): void;
}

/** As for kubectl, a user with one of these has no plugin run. */
const OWN_CREDENTIALS = ['token', 'tokenFile', 'username', 'client-certificate', 'client-certificate-data'];

/** From the file if one is named; else from the pod's ServiceAccount; else from the files that kubectl would read. */
export async function loadCredentials(kubeconfigPath: string | undefined, context?: string): Promise<Credentials> {
  if ((kubeconfigPath ?? context) === undefined && process.env.KUBERNETES_SERVICE_HOST) return inClusterCredentials();
  const files = kubeconfigPath === undefined ? defaultKubeconfigs() : [kubeconfigPath];
  if (files.length === 0) {
    throw new Error('no cluster to talk to: pass --kubeconfig, set KUBECONFIG to a file, or run in a pod');
  }
  try {
    const documents = files.map(readKubeconfig);
    if (documents.every((document) => listAt(document, 'clusters').length === 0))
      throw new Error('it lists no clusters');
    const { cluster, user } = entriesOf(documents, context);
    const chosen = context === undefined ? 'its current-context' : `the context ${context} is not there, or`;
    if (!cluster || !user) throw new Error(`${chosen} names no ${cluster ? 'user' : 'cluster'}`);
    return await inlineCredentials({ cluster, user });
  } catch (error) {
    const [firstLine = ''] = messageOf(error).split('\n');
    throw new Error(`cannot use kubeconfig ${files.join(', ')}: ${firstLine}`, { cause: error });
  }
}

/** `root` is the folder under which `/var/run/secrets` is found. */
export async function inClusterCredentials(root = ''): Promise<Credentials> {
  const config = await emptyKubeConfig();
  config.loadFromCluster(root);
  const tokenFile = textAt(config.getCurrentUser(), 'authProvider', 'config', 'tokenFile');
  config.users = config.users.map(({ name }) => ({ name }));
  return credentialsOf(config, { tokenFile });
}

/** From a kubeconfig's entries that are held in memory. */
export async function inlineCredentials({ cluster, user: { exec, ...user } }: KubeconfigParts): Promise<Credentials> {
  const config = await emptyKubeConfig();
  config.loadFromString(renderKubeconfig({ cluster, user }, { compat: 'yaml-1.1' }));
  const plugin = exec && !OWN_CREDENTIALS.some((key) => user[key]) ? new ExecPlugin(exec, cluster) : undefined;
  return credentialsOf(config, user, plugin);
}

// The library ignores a kubeconfig's tokenFile and keeps a pod's token for a minute, so we read the file ourselves.
function credentialsOf(config: KubeConfig, user: KubeconfigParts['user'], plugin?: ExecPlugin): Credentials {
  const { server = '', proxyUrl: ownProxy } = config.getCurrentCluster() ?? {};
  // Go has a SOCKS proxy resolve names, which the library does only for socks5h.
  const proxyUrl = (ownProxy || proxyFromEnvironment(server))?.replace(/^socks5:/, 'socks5h:');
  config.clusters = config.clusters.map((cluster) => ({ ...cluster, proxyUrl }));
  const tokenFile = textAt(user, 'tokenFile');
  return {
    server,
    refused: () => plugin?.forget(),
    async requestOptions() {
      const { token, cert, key } = (await plugin?.current()) ?? {};
      const options: RequestOptions & { headers: OutgoingHttpHeaders } = { cert, key, headers: impersonationOf(user) };
      await config.applyToHTTPSOptions(options);
      // Go trusts every certificate of a bundle. OpenSSL by itself wants a chain that ends in a root.
      options.allowPartialTrustChain = true;
      const bearer = tokenFile ? (await readFile(tokenFile, 'utf8')).trim() : token;
      if (bearer) options.headers.Authorization = `Bearer ${bearer}`;
      // A proxy needs the library's agent. Otherwise the caller's pool does better than a connection per request.
      if (!proxyUrl && server.startsWith('https:')) delete options.agent;
      return options;
    },
  };
}

/** The library sends `as` alone. */
function impersonationOf({
  'as-uid': uid,
  'as-groups': groups,
  'as-user-extra': extra,
}: KubeconfigParts['user']): OutgoingHttpHeaders {
  const extras = Object.entries(isRecord(extra) ? extra : {}).map(
    ([key, values]) => [`Extra-${encodeURIComponent(key)}`, values] as const,
  );
  const given = [['Uid', uid], ['Group', groups], ...extras].filter(([, values]) => values);
  return Object.fromEntries(
    given.map(([name, values]) => [`Impersonate-${String(name)}`, [values].flat().map(String)]),
  );
}
