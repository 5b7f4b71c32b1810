import { Der, malformed, TAG } from './der.js';
import { pemBlocks } from './pem.js';

/** What a PKCS#10 request asks for. A subject may hold any number of each attribute. */
export interface CertificateRequest {
  readonly commonNames: readonly string[];
  readonly organizations: readonly string[];
  readonly alternativeNames: readonly { readonly type: string; readonly value: string }[];
  readonly subject: readonly SubjectAttribute[];
  readonly extensions: readonly Extension[];
  /** The types of the request's attributes, other than the one that holds its extensions. */
  readonly otherAttributes: readonly string[];
  /** SubjectPublicKeyInfo. */
  readonly publicKey: Buffer;
  readonly der: Buffer;
}

export interface SubjectAttribute {
  readonly type: string;
  readonly value: string;
}

export interface Extension {
  readonly id: string;
  readonly value: Buffer;
}

export const OID = {
  commonName: '2.5.4.3',
  organization: '2.5.4.10',
  organizationalUnit: '2.5.4.11',
  extensionRequest: '1.2.840.113549.1.9.14',
  subjectKeyIdentifier: '2.5.29.14',
  keyUsage: '2.5.29.15',
  subjectAlternativeName: '2.5.29.17',
  basicConstraints: '2.5.29.19',
  extendedKeyUsage: '2.5.29.37',
} as const;

const MAX_REQUEST_BYTES = 64 * 1024;
// By the number of their tag in GeneralName.
const NAME_TYPES = ['other', 'email', 'dns', 'x400', 'dn', 'edi', 'url', 'ip', 'id'];
const TEXT_NAME_TYPES = ['email', 'dns', 'url'];

/** Reads the `spec.request` of a CertificateSigningRequest. Throws an error that says what is wrong with it. */
export function parseCertificateRequest(base64Pem: string): CertificateRequest {
  if (Buffer.byteLength(base64Pem, 'base64') > MAX_REQUEST_BYTES) throw new Error('the request is larger than 64 KiB');
  const [der, ...others] = pemBlocks(Buffer.from(base64Pem, 'base64').toString(), 'CERTIFICATE REQUEST');
  if (others.length > 0) throw new Error('the request holds more than one PEM block');
  const [information] = Der.parse(der).fields(3);
  const [, name, publicKey, attributeList] = information.fields(4);

  const subject = readSubject(name);
  const attributes = attributeList.children(TAG.context0).map((attribute) => {
    const [type, values] = attribute.fields(2);
    return { type: type.objectIdentifier(), values };
  });
  const extensions = attributes
    .filter(({ type }) => type === OID.extensionRequest)
    .flatMap(({ values }) => values.children(TAG.set))
    .flatMap((list) => list.children(TAG.sequence).map(readExtension));
  return {
    commonNames: valuesOf(subject, OID.commonName),
    organizations: valuesOf(subject, OID.organization),
    alternativeNames: extensions
      .filter(({ id }) => id === OID.subjectAlternativeName)
      .flatMap(({ value }) => Der.parse(value).children(TAG.sequence).map(readAlternativeName)),
    subject,
    extensions,
    otherAttributes: attributes.map(({ type }) => type).filter((type) => type !== OID.extensionRequest),
    publicKey: publicKey.bytes,
    der,
  };
}

/** Flattened, as Kubernetes reads it. Go programs put all their organizations into one multi-valued part. */
export function readSubject(name: Der): SubjectAttribute[] {
  return name
    .children(TAG.sequence)
    .flatMap((part) => part.children(TAG.set))
    .map((attribute) => {
      const [type, value] = attribute.fields(2);
      return { type: type.objectIdentifier(), value: value.text() };
    });
}

export function valuesOf(subject: readonly SubjectAttribute[], oid: string): string[] {
  return subject.filter(({ type }) => type === oid).map(({ value }) => value);
}

function readExtension(extension: Der): Extension {
  const [id, ...rest] = extension.children(TAG.sequence);
  // Between the two there may be a flag that marks it critical.
  const value = rest.at(-1);
  if (!id || !value || rest.length > 2 || (rest.length === 2 && rest[0]?.tag !== TAG.boolean)) {
    throw malformed('an extension is not an identifier and a value');
  }
  return { id: id.objectIdentifier(), value: value.contentOf(TAG.octetString) };
}

function readAlternativeName({ tag, content }: Der): { type: string; value: string } {
  const type = NAME_TYPES[tag & 0x1f] ?? 'unknown';
  if (type === 'ip' && content.length === 4) return { type, value: content.join('.') };
  return { type, value: content.toString(TEXT_NAME_TYPES.includes(type) ? 'latin1' : 'hex') };
}
