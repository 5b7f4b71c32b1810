import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse, stringify, type SchemaOptions, type ToStringOptions } from 'yaml';
import { isRecord, listAt, textAt, valueAt } from '../../util/json.js';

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

/** The files that kubectl reads when none is named. */
export function defaultKubeconfigs(): string[] {
  const paths = process.env.KUBECONFIG ? process.env.KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  return paths.filter((path) => existsSync(path));
}

/** The file's content, with each path resolved from its folder. */
export function readKubeconfig(file: string): unknown {
  // Pretty errors quote the file, keys and tokens included.
  const document: unknown = parse(readFileSync(file, 'utf8'), { prettyErrors: false, logLevel: 'error', merge: true });
  const anchor = (entry: unknown, ...keys: string[]): void => {
    for (const key of keys) {
      const path = textAt(entry, key);
      if (path && isRecord(entry)) entry[key] = resolve(dirname(file), path);
    }
  };
  for (const entry of listAt(document, 'clusters')) anchor(valueAt(entry, 'cluster'), 'certificate-authority');
  for (const user of listAt(document, 'users').map((entry) => valueAt(entry, 'user'))) {
    anchor(user, 'client-certificate', 'client-key', 'tokenFile');
    // A bare name is looked up in PATH.
    if (textAt(user, 'exec', 'command')?.includes('/')) anchor(valueAt(user, 'exec'), 'command');
  }
  return document;
}

/** What a context names. As for kubectl, the first document to say a thing wins, and unused entries are not judged. */
export function entriesOf(
  documents: readonly unknown[],
  contextName = documents.map((document) => textAt(document, 'current-context')).find(Boolean),
): Partial<KubeconfigParts> {
  const named = (kind: string, name: string | undefined): Record<string, unknown> | undefined => {
    const entries = documents.flatMap((document) => listAt(document, `${kind}s`));
    const entry = entries.find((one) => name !== undefined && textAt(one, 'name') === name);
    const content = entry === undefined ? undefined : (valueAt(entry, kind) ?? {});
    return isRecord(content) ? content : undefined;
  };
  const context = named('context', contextName);
  const clusterName = textAt(context, 'cluster');
  return { clusterName, cluster: named('cluster', clusterName), user: named('user', textAt(context, 'user')) };
}
