import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { listAt, parseJson, textAt, valueAt } from '../../util/json.js';
import type { KubeconfigParts } from './kubeconfig.js';

interface PluginCredential {
  readonly token: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
  readonly expiresAt: number;
}

const TIMEOUT_MS = 30_000;

/** A kubeconfig's `exec`. client-node would run it for each request under way, and tell it nothing of the cluster. */
export class ExecPlugin {
  private credential: PluginCredential | undefined;
  private running: Promise<PluginCredential> | undefined;

  constructor(
    private readonly exec: unknown,
    private readonly cluster: KubeconfigParts['cluster'],
  ) {}

  async current(): Promise<PluginCredential> {
    if (this.credential && Date.now() < this.credential.expiresAt) return this.credential;
    this.running ??= this.run().finally(() => (this.running = undefined));
    return (this.credential = await this.running);
  }

  forget(): void {
    this.credential = undefined;
  }

  private async run(): Promise<PluginCredential> {
    const { exec } = this;
    const command = textAt(exec, 'command') ?? '';
    const spec = {
      interactive: false,
      cluster: valueAt(exec, 'provideClusterInfo') ? await this.clusterInfo() : undefined,
    };
    const info = JSON.stringify({ apiVersion: textAt(exec, 'apiVersion'), kind: 'ExecCredential', spec });
    const given = listAt(exec, 'env').map(
      (entry) => [String(valueAt(entry, 'name')), String(valueAt(entry, 'value'))] as const,
    );
    const env = { ...process.env, ...Object.fromEntries(given), KUBERNETES_EXEC_INFO: info };
    const output = await new Promise<string>((resolve, reject) => {
      const options = { env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' } as const;
      const child = execFile(command, listAt(exec, 'args').map(String), options, (error, stdout, stderr) => {
        // Node's own message would quote the arguments, which may be secret.
        const cause = error?.killed ? 'it did not finish' : stderr.trim() || `it ended with ${String(error?.code)}`;
        if (error) reject(new Error(`the credential plugin ${command} failed: ${cause}`));
        else resolve(stdout);
      });
      child.stdin?.end();
      // A person may be told where to log in.
      if (process.stderr.isTTY) child.stderr?.pipe(process.stderr);
    });
    const status = valueAt(parseJson(output), 'status');
    const [token, cert, key, expiry] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp'].map(
      (field) => textAt(status, field) || undefined,
    );
    if (!token && !(cert && key))
      throw new Error(`the credential plugin ${command} printed no token and no certificate`);
    return { token, cert, key, expiresAt: expiry ? Date.parse(expiry) : Infinity };
  }

  private async clusterInfo(): Promise<object> {
    const { 'certificate-authority': file, extensions, ...settings } = this.cluster;
    const own = listAt({ extensions }, 'extensions').find(
      (one) => textAt(one, 'name') === 'client.authentication.k8s.io/exec',
    );
    const authority =
      typeof file === 'string' && file ? { 'certificate-authority-data': await readFile(file, 'base64') } : {};
    return { ...settings, ...authority, config: valueAt(own, 'extension') };
  }
}
