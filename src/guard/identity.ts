import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { createAuthority, DAY_MS, issueCertificate, type KeyPair } from '../certificates/authority.js';
import { CredentialFolder, endOf, PRIVATE, PUBLIC } from '../certificates/credential-folder.js';
import { x509 } from '../certificates/x509.js';
import { embeddedUser, renderKubeconfig } from '../kube/client/kubeconfig.js';
import { messageOf } from '../util/errors.js';
import { toYaml } from '../util/to-yaml.js';
import type { GuardSpec } from './guard.js';
import { userBinding } from './supporting-policies.js';

export interface IdentityOptions {
  readonly dir: string;
  readonly server: string;
  /** The file by which clients trust the API server. */
  readonly certificateAuthority: string;
  /** The file by which the API server trusts its clients today. */
  readonly clientCaFile: string;
}

export interface IdentityReport {
  readonly files: IdentityFolder['changes'];
  readonly expiresAt: Date;
  readonly warnings: readonly string[];
}

const FILE_MODES = {
  'identity.json': PUBLIC,
  'signer.key': PRIVATE,
  'signer.crt': PUBLIC,
  'client.key': PRIVATE,
  'client.crt': PUBLIC,
  kubeconfig: PRIVATE,
  'client-ca.crt': PUBLIC,
  'clusterrolebinding.yaml': PUBLIC,
};
type IdentityFolder = CredentialFolder<keyof typeof FILE_MODES>;

const SIGNER_ADVICE = 'Restore the signer, or start a new folder and give the API server its client-ca.crt';
const SIGNER_LIFETIME_MS = 3_650 * DAY_MS;
const CLIENT_LIFETIME_MS = 365 * DAY_MS;
const RENEW_WITHIN_MS = 30 * DAY_MS;

/** Brings the folder up to date. A signer is made once: the API server trusts that one and no other. */
export async function ensureIdentity(guard: GuardSpec, options: IdentityOptions): Promise<IdentityReport> {
  const serverCas = readCertificates(options.certificateAuthority);
  const clientCas = readCertificates(options.clientCaFile);
  const folder: IdentityFolder = new CredentialFolder(options.dir, {
    marker: 'identity.json',
    version: 1,
    modes: FILE_MODES,
  });

  const signer = folder.isStarted()
    ? folder.readAuthority('signer.crt', 'signer.key', SIGNER_ADVICE)
    : await newSigner(folder, guard);
  folder.write('signer.key', signer.key);
  folder.write('signer.crt', signer.certificate);

  const subject = { commonName: guard.user, organizations: guard.identity.groups };
  const client =
    usableClient(folder, signer, guard) ??
    (await issueCertificate(signer, { ...subject, validForMs: CLIENT_LIFETIME_MS }));
  folder.write('client.key', client.key);
  folder.write('client.crt', client.certificate);

  const cluster = { server: options.server, 'certificate-authority-data': btoa(serverCas.join('')) };
  const user = embeddedUser(client);
  folder.write('kubeconfig', renderKubeconfig({ cluster, user, clusterName: 'cluster', namespace: 'default' }));
  folder.write(
    'client-ca.crt',
    [...new Set([...clientCas, new X509Certificate(signer.certificate).toString()])].join(''),
  );
  folder.write('clusterrolebinding.yaml', toYaml(userBinding(guard)));

  const [signerEnd, clientEnd] = [endOf(signer), endOf(client)];
  return signerEnd < clientEnd
    ? { files: folder.changes, expiresAt: signerEnd, warnings: ['the signer is near its end; start a new folder'] }
    : { files: folder.changes, expiresAt: clientEnd, warnings: [] };
}

async function newSigner(folder: IdentityFolder, guard: GuardSpec): Promise<KeyPair> {
  const signer = await createAuthority(`${guard.name}-signer`, SIGNER_LIFETIME_MS);
  folder.start();
  return signer;
}

function usableClient(folder: IdentityFolder, signer: KeyPair, { user, identity }: GuardSpec): KeyPair | undefined {
  try {
    const client = folder.readPair('client.crt', 'client.key');
    const { subjectName, notBefore, notAfter } = new x509.X509Certificate(client.certificate);
    const isUsable =
      new X509Certificate(client.certificate).verify(new X509Certificate(signer.certificate).publicKey) &&
      isDeepStrictEqual([subjectName.getField('CN'), subjectName.getField('O')], [[user], identity.groups]) &&
      notBefore.getTime() <= Date.now() &&
      notAfter.getTime() - Date.now() >= RENEW_WITHIN_MS;
    return isUsable ? client : undefined;
  } catch {
    // Unlike the signer, this pair costs nothing to make again.
    return undefined;
  }
}

/** Certificates only: a key that shares their file must not be copied along. */
function readCertificates(file: string): string[] {
  try {
    const blocks = readFileSync(file, 'utf8')
      .split(/(?=-----BEGIN )/)
      .filter((block) => block.startsWith('-----BEGIN CERTIFICATE-----'));
    if (blocks.length === 0) throw new Error('it holds no PEM certificate');
    return blocks.map((block) => new X509Certificate(block).toString());
  } catch (error) {
    throw new Error(`cannot read certificates from ${file}: ${messageOf(error)}`, { cause: error });
  }
}
