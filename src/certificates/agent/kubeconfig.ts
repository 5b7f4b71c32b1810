import { readFileSync } from 'node:fs';
import { normalize } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parseDocument } from 'yaml';
import { entriesOf, readKubeconfig, renderKubeconfig } from '../../kube/client/kubeconfig.js';
import { listAt, textAt, valueAt } from '../../util/json.js';
import { inspect } from './certificate.js';
import type { AgentIdentity } from './identity.js';
import { KEYS, type StoredCredentials, type StoredData } from './stored.js';

/** How to reach and recognise the hub: the part of a kubeconfig's cluster that is copied for the agent. */
export interface NamedCluster {
  readonly name: string;
  readonly cluster: Readonly<Record<string, string>> & { readonly server: string };
  /** Settings that the given kubeconfig has, and that are not copied. */
  readonly dropped: readonly string[];
}

const COPIED_SETTINGS = ['certificate-authority', 'certificate-authority-data', 'proxy-url'];
const DROPPED_SETTINGS = ['insecure-skip-tls-verify', 'tls-server-name'];
const CLIENT_GO_LAYOUT = { sortMapEntries: true, indentSeq: false };

export function readHubCluster(kubeconfigPath: string): NamedCluster {
  const named = currentCluster(readKubeconfig(kubeconfigPath));
  if (!named) throw new Error(`cannot use kubeconfig ${kubeconfigPath}: its current-context names no cluster`);
  return named;
}

export function storedHubCluster(kubeconfig: string | undefined): NamedCluster | undefined {
  return currentCluster(parseStored(kubeconfig));
}

/** Others may store a key called `token` too. It is the agent's only if the stored kubeconfig refers to it. */
export function ownsToken(stored: StoredData): boolean {
  return listAt(parseStored(stored[KEYS.kubeconfig]), 'users').some(
    (entry) => normalize(textAt(entry, 'user', 'tokenFile') ?? '') === KEYS.token,
  );
}

/** OCM's agent renews when this text changes, so the layout is client-go's and an equivalent text is kept. */
export function agentKubeconfig(
  { name, cluster }: NamedCluster,
  user: Readonly<Record<string, string>>,
  stored: string | undefined,
): string {
  const names = { clusterName: name, userName: 'default-auth', contextName: 'default-context' };
  const wanted = renderKubeconfig({ cluster, user, ...names, namespace: 'configuration' }, CLIENT_GO_LAYOUT);
  const meaning = (text: string): unknown[] => {
    const kubeconfig = parseStored(text);
    return ['clusters', 'users', 'contexts', 'current-context'].map((key) => valueAt(kubeconfig, key));
  };
  return stored !== undefined && isDeepStrictEqual(meaning(stored), meaning(wanted)) ? stored : wanted;
}

export function withEmbeddedAuthority(named: NamedCluster): NamedCluster {
  const { 'certificate-authority': path, ...cluster } = named.cluster;
  if (path === undefined) return named;
  return { ...named, cluster: { ...cluster, 'certificate-authority-data': readFileSync(path, 'base64') } };
}

/** If the product's agent has embedded a newer certificate in its kubeconfig, treats that as the stored one. */
export function withEmbeddedCredentials(snapshot: StoredCredentials, identity: AgentIdentity): StoredCredentials {
  const { data } = snapshot;
  const [name] = (identity.kind === 'certificate' && identity.embeddedIn) || [];
  if (name === undefined) return snapshot;
  const { user } = entriesOf([parseStored(data[name])]);
  const decoded = (field: string): string => Buffer.from(textAt(user, field) ?? '', 'base64').toString();
  const embedded = { [KEYS.certificate]: decoded('client-certificate-data'), [KEYS.key]: decoded('client-key-data') };
  const endOf = (pair: StoredData): number => {
    const found = inspect(pair[KEYS.certificate], pair[KEYS.key]);
    return 'problem' in found ? 0 : found.notAfter;
  };
  if (endOf(embedded) <= endOf(data)) return snapshot;
  return { ...snapshot, data: { ...data, ...embedded, [KEYS.kubeconfig]: data[name] } };
}

function parseStored(kubeconfig = ''): unknown {
  const document = parseDocument(kubeconfig);
  return document.errors.length === 0 ? document.toJS() : undefined;
}

function currentCluster(kubeconfig: unknown): NamedCluster | undefined {
  const { clusterName: name, cluster } = entriesOf([kubeconfig]);
  const server = textAt(cluster, 'server');
  if (name === undefined || !server) return undefined;
  const settings = COPIED_SETTINGS.map((key) => [key, textAt(cluster, key) ?? ''] as const).filter(
    ([, value]) => value,
  );
  const dropped = DROPPED_SETTINGS.filter((key) => valueAt(cluster, key));
  return { name, cluster: { server, ...Object.fromEntries(settings) }, dropped };
}
