import { createPublicKey } from 'node:crypto';
import type { KubeObject } from '../../kube/objects.js';
import { textAt, valueAt } from '../../util/json.js';
import { OID, type CertificateRequest, type Extension } from '../request.js';
import { CLIENT_SIGNER, isSameSet, specTexts } from '../signing-requests.js';
import { x509 } from '../x509.js';
import type { CertificateShape, Claim } from './policy.js';

interface Candidate {
  readonly object: KubeObject;
  readonly request: CertificateRequest;
  readonly shape: CertificateShape;
  readonly claim: Claim;
}

type Check = (candidate: Candidate) => string | undefined | Promise<string | undefined>;

const SMALLEST_RSA_BITS = 2048;
const SUBJECT_ATTRIBUTES: readonly string[] = [OID.commonName, OID.organization];
// The signer ignores these and takes usages from the object. Alternative names have a check of their own.
const HARMLESS_EXTENSIONS: readonly string[] = [
  OID.subjectAlternativeName,
  OID.subjectKeyIdentifier,
  OID.keyUsage,
  OID.extendedKeyUsage,
];
const NOT_AN_AUTHORITY = Buffer.from('3000', 'hex');

const CHECKS: Readonly<Record<string, Check>> = {
  signer({ object }) {
    const signer = textAt(object, 'spec', 'signerName');
    return signer === CLIENT_SIGNER ? undefined : `the signer is ${quoted(signer)}, not ${CLIENT_SIGNER}`;
  },
  name: ({ claim }) => claim.problem,
  organizations({ request: { organizations: asked }, claim: { organizations, optionalOrganizations = [] } }) {
    const expected = [...organizations, ...optionalOrganizations.filter((name) => asked.includes(name))];
    if (asked.length === expected.length && isSameSet(asked, expected)) return undefined;
    return `the organizations are ${quoted(asked)}, not ${quoted(expected)}`;
  },
  subject({ request }) {
    const others = request.subject.map(({ type }) => type).filter((type) => !SUBJECT_ATTRIBUTES.includes(type));
    return others.length === 0 ? undefined : `the subject has attributes other than CN and O: ${quoted(others)}`;
  },
  'alternative-names'({ request, claim: { dnsNames = [] } }) {
    const asked = request.alternativeNames.map(({ type, value }) => `${type}:${value}`);
    const expected = dnsNames.map((name) => `dns:${name}`);
    if (asked.length === expected.length && isSameSet(asked, expected)) return undefined;
    return `the alternative names are ${quoted(asked)}, not ${quoted(expected)}`;
  },
  extensions({ request: { extensions, otherAttributes } }) {
    const others = [...extensions.filter((entry) => !isHarmless(entry)).map(({ id }) => id), ...otherAttributes];
    return others.length === 0 ? undefined : `no agent needs the extensions or attributes ${quoted(others)}`;
  },
  usages({ object, shape }) {
    const asked = specTexts(object, 'usages');
    if (shape.usages.some((usages) => isSameSet(asked, usages))) return undefined;
    return `the usages are ${quoted(asked)}, not ${shape.usages.map(quoted).join(' or ')}`;
  },
  // A request's spec is immutable, so one that asks for too long cannot be shortened.
  lifetime({ object, shape: { longestLifetime: longest } }) {
    const asked = valueAt(object, 'spec', 'expirationSeconds');
    if (longest === undefined || (typeof asked === 'number' && asked <= longest.seconds)) return undefined;
    return `spec.expirationSeconds must be set, and at most ${longest.seconds}: ${longest.advice}`;
  },
  labels({ object, claim: { labels = {} } }) {
    const wrong = Object.entries(labels)
      .filter(([key, value]) => textAt(object, 'metadata', 'labels', key) !== value)
      .map(([key, value]) => `the label ${key} must be ${value === undefined ? 'absent' : quoted(value)}`);
    return wrong.join(' and ') || undefined;
  },
  async key({ request }) {
    try {
      const key = createPublicKey({ key: request.publicKey, format: 'der', type: 'spki' });
      const bits = key.asymmetricKeyDetails?.modulusLength ?? Infinity;
      if (bits < SMALLEST_RSA_BITS) return `the key has ${bits} bits, fewer than ${SMALLEST_RSA_BITS}`;
      const isSigned = await new x509.Pkcs10CertificateRequest(new Uint8Array(request.der)).verify();
      return isSigned ? undefined : 'the request is not signed by its own key';
    } catch {
      return 'the key or signature is unreadable or of an unsupported kind';
    }
  },
};

/** Every way in which a request differs from what its common name calls for. */
export async function shapeProblems(candidate: Candidate): Promise<{ check: string; message: string }[]> {
  const problems = [];
  for (const [check, run] of Object.entries(CHECKS)) {
    const message = await run(candidate);
    if (message !== undefined) problems.push({ check, message });
  }
  return problems;
}

function isHarmless({ id, value }: Extension): boolean {
  return HARMLESS_EXTENSIONS.includes(id) || (id === OID.basicConstraints && value.equals(NOT_AN_AUTHORITY));
}

function quoted(value: string | readonly string[] | undefined): string {
  return JSON.stringify(value ?? '');
}
