import { createHash, createPrivateKey, X509Certificate } from 'node:crypto';
import { messageOf } from '../../util/errors.js';
import { distinguishedName, generateKeys, P256, privateKeyPem, type CertificateSubject } from '../authority.js';
import { Der } from '../der.js';
import { pemBlocks } from '../pem.js';
import { OID, parseCertificateRequest, readSubject, valuesOf, type SubjectAttribute } from '../request.js';
import { isSameSet } from '../signing-requests.js';
import { x509 } from '../x509.js';
import type { CertificateIdentity } from './identity.js';

/** Milliseconds since the epoch. */
export interface Validity {
  readonly notBefore: number;
  readonly notAfter: number;
}

/** A chain whose leaf belongs to its key. It is valid while all of its certificates are. */
export interface CertificateInfo extends Validity {
  readonly subject: readonly SubjectAttribute[];
  readonly renewAt: number;
}

const LEAST_SHARE_LEFT = 0.2;
const SHARE_JITTER = 0.05;

/** A fresh key, and the `spec.request` for it. */
export async function createRequest({
  subject,
  dnsNames,
}: CertificateIdentity): Promise<{ key: string; request: string }> {
  const keys = await generateKeys();
  const names = dnsNames.map((value) => ({ type: 'dns', value }) as const);
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: distinguishedName(subject),
    keys,
    signingAlgorithm: P256,
    extensions: names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : [],
  });
  return { key: privateKeyPem(keys), request: Buffer.from(`${request.toString('pem')}\n`).toString('base64') };
}

export function inspect(
  chainPem: string | undefined,
  keyPem: string | undefined,
): CertificateInfo | { problem: string } {
  if (!chainPem) return { problem: 'there is no certificate' };
  if (!keyPem) return { problem: 'the certificate has no key' };
  try {
    const blocks = pemBlocks(chainPem, 'CERTIFICATE');
    const [leaf] = blocks;
    if (!new X509Certificate(leaf).checkPrivateKey(createPrivateKey(keyPem))) {
      return { problem: 'the certificate is for another key' };
    }
    const chain = blocks.map((block) => new x509.X509Certificate(block));
    const notBefore = Math.max(...chain.map((certificate) => certificate.notBefore.getTime()));
    const notAfter = Math.min(...chain.map((certificate) => certificate.notAfter.getTime()));
    // The jitter comes from the certificate's hash, so the time of renewal stays the same across restarts.
    const draw = createHash('sha256').update(leaf).digest().readUInt32BE() / 2 ** 32;
    return {
      subject: readSubject(Der.parse(Buffer.from(new x509.X509Certificate(leaf).subjectName.toArrayBuffer()))),
      notBefore,
      notAfter,
      renewAt: notAfter - (notAfter - notBefore) * (LEAST_SHARE_LEFT + SHARE_JITTER * draw),
    };
  } catch (error) {
    return { problem: `the certificate or its key cannot be read: ${messageOf(error)}` };
  }
}

export function hasCommonName(actual: readonly SubjectAttribute[], { commonName }: CertificateSubject): boolean {
  return isSameSet(valuesOf(actual, OID.commonName), [commonName]);
}

export function hasSubject(actual: readonly SubjectAttribute[], wanted: CertificateSubject): boolean {
  return (
    hasCommonName(actual, wanted) &&
    isSameSet(valuesOf(actual, OID.organization), wanted.organizations ?? []) &&
    isSameSet(valuesOf(actual, OID.organizationalUnit), wanted.organizationalUnits ?? [])
  );
}

export function asksFor(request: string, wanted: CertificateSubject): boolean {
  try {
    return hasSubject(parseCertificateRequest(request).subject, wanted);
  } catch {
    return false;
  }
}
