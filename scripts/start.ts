// Serves the example landscape on loopback, with a certificate made on the spot.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { createAuthority, DAY_MS, issueCertificate } from '../src/certificates/authority.js';

const inProject = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'seedgate-example-'));
process.on('exit', () => rmSync(folder, { recursive: true }));

function saved(name: string, pem: string): string {
  writeFileSync(join(folder, name), pem);
  return join(folder, name);
}

const validForMs = 30 * DAY_MS;
const authority = await createAuthority('seedgate-example', validForMs);
const serving = await issueCertificate(authority, { commonName: 'seedgate', hosts: ['127.0.0.1'], validForMs });
const caFile = saved('ca.crt', authority.certificate);
const server = spawn(
  process.execPath,
  [
    ...process.execArgv,
    inProject('src/cli/main.ts'),
    'serve',
    '--profile=gardener-1.71',
    `--from-files=${inProject('examples/gardener.yaml')}`,
    '--bind-address=127.0.0.1',
    `--tls-cert-file=${saved('tls.crt', serving.certificate)}`,
    `--tls-private-key-file=${saved('tls.key', serving.key)}`,
    '--allow-anonymous-callers',
    '--inspect-port=0',
    ...process.argv.slice(2),
  ],
  { stdio: ['ignore', 'inherit', 'pipe'] },
);
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => server.kill(signal));

function welcome({ webhook, health, page }: Record<string, string>): string {
  const request = (seed: string) => {
    const spec = {
      user: `gardener.cloud:system:seed:${seed}`,
      groups: ['gardener.cloud:system:seeds'],
      resourceAttributes: { verb: 'get', resource: 'secrets', namespace: 'garden-dev', name: 'cloud' },
    };
    const review = JSON.stringify({ apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec });
    return `curl -sS --cacert ${caFile} ${webhook} -H 'Content-Type: application/json' -d '${review}'`;
  };
  return `seedgate is serving examples/gardener.yaml

  Page     ${page}
  Webhook  ${webhook}
  Metrics  ${health}/metrics

Allowed: the seed aws reads the cloud Secret of a Shoot that it hosts.

${request('aws')}

Not allowed: the seed gcp asks for the same Secret.

${request('gcp')}

Decisions appear below and on the page. Ctrl-C stops the server.
`;
}

let isListening = false;
createInterface(server.stderr).on('line', (line) => {
  const entry = line.startsWith('{') ? JSON.parse(line) : {};
  if (entry.msg === 'listening') console.log(welcome(entry));
  else if (isListening || entry.level !== 'info') console.error(line);
  isListening ||= entry.msg === 'listening';
});
const [code] = await once(server, 'close');
if (code) console.error('Flags of seedgate serve go after two dashes: npm start -- --secure-port 0 --health-port 0');
process.exitCode = code ?? 0;
