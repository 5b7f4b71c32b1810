import { stringify, type SchemaOptions, type ToStringOptions } from 'yaml';

export interface KubeconfigParts {
  /** Keys as a kubeconfig writes them, such as `server` and `certificate-authority`. */
  readonly cluster: Readonly<Record<string, unknown>>;
  readonly user: Readonly<Record<string, unknown>>;
  readonly clusterName?: string;
  readonly userName?: string;
  readonly contextName?: string;
  readonly namespace?: string;
}

/** A kubeconfig with one cluster, one user and the context that joins them. */
export function renderKubeconfig(parts: KubeconfigParts, layout: SchemaOptions & ToStringOptions = {}): string {
  const { cluster, user, clusterName = 'hub', userName = 'default', contextName = 'default', namespace } = parts;
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: clusterName, cluster }],
    users: [{ name: userName, user }],
    contexts: [{ name: contextName, context: { cluster: clusterName, user: userName, namespace } }],
    'current-context': contextName,
  };
  return stringify(kubeconfig, layout);
}

/** A kubeconfig's user that refers to no file. */
export function embeddedUser(pair: { readonly certificate: string; readonly key: string }): Record<string, string> {
  const encode = (pem: string): string => Buffer.from(pem).toString('base64');
  return { 'client-certificate-data': encode(pair.certificate), 'client-key-data': encode(pair.key) };
}
