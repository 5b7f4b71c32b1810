import { createPrivateKey, webcrypto } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  createAuthority,
  DAY_MS,
  generateKeys,
  issueCertificate,
  P256,
  privateKeyPem,
  type KeyPair,
} from '../../src/certificates/authority.js';
import { x509 } from '../../src/certificates/x509.js';
import { scratchFolder } from './processes.js';

export interface PairFiles extends KeyPair {
  certificateFile: string;
  keyFile: string;
}

/** A CA that another one has signed. */
export async function intermediateOf(root: KeyPair, commonName: string): Promise<KeyPair> {
  const keys = await generateKeys();
  const rootKey = createPrivateKey(root.key).export({ type: 'pkcs8', format: 'der' });
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=${commonName}`,
    issuer: new x509.X509Certificate(root.certificate).subjectName,
    notBefore: new Date(Date.now() - DAY_MS),
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', rootKey, P256, false, ['sign']),
    signingAlgorithm: P256,
    extensions: [new x509.BasicConstraintsExtension(true, 0, true)],
  });
  return { certificate: `${certificate.toString('pem')}\n`, key: privateKeyPem(keys) };
}

/** A throwaway CA whose certificates are also written to files. */
export class Pki {
  readonly folder = scratchFolder();
  readonly ca: PairFiles;
  private saved = 0;

  private constructor(ca: KeyPair) {
    this.ca = this.save(ca);
  }

  static async create(name = 'test-ca'): Promise<Pki> {
    return new Pki(await createAuthority(name, 365 * DAY_MS));
  }

  async server(commonName = 'loopback'): Promise<PairFiles> {
    const hosts = ['127.0.0.1', 'localhost'];
    return this.save(await issueCertificate(this.ca, { commonName, hosts, validForMs: 30 * DAY_MS }));
  }

  async client(commonName: string, organizations: readonly string[] = []): Promise<PairFiles> {
    return this.save(await issueCertificate(this.ca, { commonName, organizations, validForMs: 30 * DAY_MS }));
  }

  private save(pair: KeyPair): PairFiles {
    const stem = join(this.folder, String(this.saved++));
    writeFileSync(`${stem}.crt`, pair.certificate);
    writeFileSync(`${stem}.key`, pair.key, { mode: 0o600 });
    return { ...pair, certificateFile: `${stem}.crt`, keyFile: `${stem}.key` };
  }
}
