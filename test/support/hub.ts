import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KubeClient } from '../../src/kube/client/client.js';
import { hasStatus } from '../../src/kube/client/errors.js';
import { renderKubeconfig } from '../../src/kube/client/kubeconfig.js';
import { apiVersionOf, type ApiResource } from '../../src/kube/objects.js';
import { NAMESPACES } from '../../src/kube/resources.js';
import { binary } from './binaries.js';
import { Pki, type PairFiles } from './pki.js';
import { eventually, freePort, Program, scratchFolder } from './processes.js';

export interface HubOptions {
  /** Added to kube-apiserver's own. Without an authorization flag among them, the mode is RBAC. */
  flags?: string[];
  /** A file for the client CA, for a test that changes it. It starts with the hub's own. */
  clientCaFile?: string;
  /** The path of another kube-apiserver. */
  apiServer?: string;
  /** Where kube-apiserver reaches etcd, to put something in between. */
  etcdVia?: (etcdPort: number) => Promise<number>;
}

const RBAC = 'rbac.authorization.k8s.io';

/** A real etcd and kube-apiserver on loopback. */
export class Hub {
  readonly folder = scratchFolder();
  readonly etcdFolder = join(this.folder, 'etcd');
  /** Signs the API server's certificate, and is trusted by it for clients. */
  pki: Pki;
  port: number;
  url: string;
  admin: KubeClient;
  adminKubeconfig: string;
  etcd: Program;
  apiServer: Program;

  private etcdArgs: string[];
  private apiServerBinary: string;
  private apiServerArgs: string[];
  private readonly clients: KubeClient[] = [];
  private readonly resources = new Map<string, ApiResource>();
  private readonly namespaces = new Set<string>();
  private kubeconfigs = 0;

  static async start(options: HubOptions = {}): Promise<Hub> {
    const hub = new Hub();
    await hub.configure(options);
    try {
      hub.startEtcd();
      await hub.startApiServer();
    } catch (error) {
      await hub.stop();
      throw error;
    }
    return hub;
  }

  startEtcd(): void {
    this.etcd = new Program(binary('etcd'), this.etcdArgs);
  }

  async startApiServer(): Promise<void> {
    this.apiServer = new Program(this.apiServerBinary, this.apiServerArgs);
    await this.apiServer.until(async () => {
      // The answer is plain text, so getting as far as the parser means success.
      await this.admin.call({ method: 'GET', path: '/readyz', timeoutMs: 3000 }).catch((error) => {
        if (!/is not JSON/.test(error.message)) throw error;
      });
    });
  }

  async stop(): Promise<void> {
    for (const client of this.clients) client.close();
    await Promise.all([this.apiServer?.stop(), this.etcd?.stop()]);
  }

  /** `user` is a kubeconfig's user entry, such as `{ token }`. */
  writeKubeconfig(user: Record<string, unknown>, server = this.url): string {
    const path = join(this.folder, `${this.kubeconfigs++}.kubeconfig`);
    const cluster = { server, 'certificate-authority': this.pki.ca.certificateFile };
    writeFileSync(path, renderKubeconfig({ cluster, user }), { mode: 0o600 });
    return path;
  }

  async kubeconfigFor(user: string, groups: readonly string[] = [], server = this.url): Promise<string> {
    return this.writeKubeconfig(certificateUser(await this.pki.client(user, groups)), server);
  }

  async clientFor(user: string, groups: readonly string[] = []): Promise<KubeClient> {
    return this.connect(await this.kubeconfigFor(user, groups));
  }

  async connect(kubeconfig: string): Promise<KubeClient> {
    this.clients.push(await KubeClient.connect(kubeconfig));
    return this.clients.at(-1);
  }

  /** Serves those of the kinds that are not Kubernetes' own, by CRDs without a schema. */
  async install(resources: readonly ApiResource[], { withStatus = false } = {}): Promise<void> {
    const custom = resources.filter(({ group }) => group.includes('.') && !group.endsWith('.k8s.io'));
    const distinct = [...new Map(custom.map((resource) => [`${resource.plural}.${resource.group}`, resource]))];
    for (const [name, { group, version, kind, plural, namespaced }] of distinct) {
      const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
      const versions = [
        { name: version, served: true, storage: true, schema, subresources: withStatus ? { status: {} } : {} },
      ];
      await this.apply({
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name },
        spec: { group, names: { kind, plural }, scope: namespaced ? 'Namespaced' : 'Cluster', versions },
      });
    }
    for (const [, resource] of distinct) {
      await eventually(() => this.admin.page(resource));
      this.resources.set(`${apiVersionOf(resource)} ${resource.kind}`, resource);
    }
  }

  /** Stops serving an installed kind during the work. Its objects stay in etcd, as they do when an APIService goes. */
  async withoutKind(resource: ApiResource, work: () => Promise<unknown>): Promise<void> {
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${resource.plural}.${resource.group}`;
    const serve = async (value: boolean) => {
      const body = [{ op: 'replace', path: '/spec/versions/0/served', value }];
      await this.admin.call({ method: 'PATCH', path, body, contentType: 'application/json-patch+json' });
      await eventually(async () => {
        if ((await statusOf(this.admin.page(resource))) !== (value ? 200 : 404)) throw new Error('not yet in force');
      });
    };
    await serve(false);
    await work().finally(() => serve(true));
  }

  /** Creates or replaces each object as the admin, and its namespace if need be. */
  async apply(...objects): Promise<void> {
    for (const object of objects) {
      const resource = await this.resourceOf(object);
      const { namespace } = object.metadata;
      if (namespace) await this.ensureNamespace(namespace);
      try {
        await this.admin.create(resource, { namespace }, object);
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
        const { resourceVersion } = (await this.admin.get(resource, object.metadata)).metadata;
        await this.admin.replace(resource, object.metadata, {
          ...object,
          metadata: { ...object.metadata, resourceVersion },
        });
      }
    }
  }

  async delete(...objects): Promise<void> {
    for (const object of objects) await this.admin.delete(await this.resourceOf(object), object.metadata);
  }

  /** Replaces what RBAC gives to a subject across the cluster. */
  async grant(name: string, rules: readonly object[], kind: 'User' | 'Group' = 'User'): Promise<void> {
    const role = `granted-to-${name}`;
    await this.apply(
      { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: role }, rules },
      {
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRoleBinding',
        metadata: { name: role },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
        subjects: [{ apiGroup: RBAC, kind, name }],
      },
    );
  }

  kubectl(kubeconfig: string, args: string[], input?: string) {
    const flags = ['--kubeconfig', kubeconfig, '--cache-dir', join(this.folder, 'kubectl-cache')];
    return new Program(binary('kubectl'), [...flags, ...args], { input }).result();
  }

  async resourceOf({ apiVersion, kind }): Promise<ApiResource> {
    const key = `${apiVersion} ${kind}`;
    if (!this.resources.has(key)) {
      const [version, group = ''] = apiVersion.split('/').reverse();
      const path = group === '' ? `/api/${version}` : `/apis/${apiVersion}`;
      const { resources } = await this.admin.call({ method: 'GET', path });
      const { name, namespaced } = resources.find((entry) => entry.kind === kind && !entry.name.includes('/'));
      this.resources.set(key, { group, version, kind, plural: name, namespaced });
    }
    return this.resources.get(key);
  }

  async ensureNamespace(name: string): Promise<void> {
    if (this.namespaces.has(name)) return;
    await this.admin.create(NAMESPACES, {}, { metadata: { name } }).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
    this.namespaces.add(name);
  }

  private async configure({
    flags = [],
    etcdVia,
    clientCaFile,
    apiServer = 'kube-apiserver',
  }: HubOptions): Promise<void> {
    this.apiServerBinary = binary(apiServer);
    const [etcdPort, peerPort] = [await freePort(), await freePort()];
    this.port = await freePort();
    this.url = `https://127.0.0.1:${this.port}`;
    this.pki = await Pki.create('hub-ca');
    this.adminKubeconfig = await this.kubeconfigFor('admin', ['system:masters']);
    this.admin = await this.connect(this.adminKubeconfig);

    if (clientCaFile) writeFileSync(clientCaFile, this.pki.ca.certificate);
    const serving = await this.pki.server();
    const accountKey = join(this.folder, 'service-accounts.key');
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(accountKey, privateKey.export({ type: 'sec1', format: 'pem' }), { mode: 0o600 });

    const [client, peer] = [etcdPort, peerPort].map((port) => `http://127.0.0.1:${port}`);
    this.etcdArgs = [
      `--data-dir=${this.etcdFolder}`,
      `--listen-client-urls=${client}`,
      `--advertise-client-urls=${client}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ];
    this.apiServerArgs = [
      `--etcd-servers=http://127.0.0.1:${(await etcdVia?.(etcdPort)) ?? etcdPort}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${this.port}`,
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=127.0.1.0/24',
      `--tls-cert-file=${serving.certificateFile}`,
      `--tls-private-key-file=${serving.keyFile}`,
      `--client-ca-file=${clientCaFile ?? this.pki.ca.certificateFile}`,
      `--service-account-issuer=${this.url}`,
      `--service-account-key-file=${accountKey}`,
      `--service-account-signing-key-file=${accountKey}`,
      '--enable-bootstrap-token-auth',
      ...(flags.some((flag) => /^--authorization-(mode|config)/.test(flag)) ? [] : ['--authorization-mode=RBAC']),
      ...flags,
    ];
  }
}

export function certificateUser({ certificateFile, keyFile }: PairFiles) {
  return { 'client-certificate': certificateFile, 'client-key': keyFile };
}

/** The HTTP status with which an API call ends: 200 for any success. */
export function statusOf(call: Promise<unknown>): Promise<number> {
  return call.then(
    () => 200,
    (error) => error.status ?? Promise.reject(error),
  );
}
