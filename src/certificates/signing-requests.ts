import type { KubeObject } from '../kube/objects.js';
import type { UserInfo } from '../kube/reviews.js';
import { isRecord, listAt, textAt, valueAt } from '../util/json.js';

// Reading CertificateSigningRequest objects.

export const CLIENT_SIGNER = 'kubernetes.io/kube-apiserver-client';
export const CLIENT_USAGES = ['digital signature', 'key encipherment', 'client auth'];
/** An elliptic-curve key enciphers nothing, so some clients leave that usage out. */
export const CLIENT_USAGE_SETS = [CLIENT_USAGES, ['digital signature', 'client auth']];

export type Progress =
  | { readonly phase: 'pending' | 'approved' }
  | { readonly phase: 'refused'; readonly cause: string }
  | { readonly phase: 'issued'; readonly certificate: string };

export function progressOf(request: KubeObject): Progress {
  const condition = (type: string): unknown =>
    listAt(request, 'status', 'conditions').find((entry) => textAt(entry, 'type') === type);
  const refusal = condition('Denied') ?? condition('Failed');
  if (refusal) {
    const parts = ['type', 'reason', 'message'].map((field) => textAt(refusal, field));
    return { phase: 'refused', cause: parts.filter(Boolean).join(': ') };
  }
  const certificate = textAt(request, 'status', 'certificate');
  if (certificate) return { phase: 'issued', certificate: Buffer.from(certificate, 'base64').toString() };
  return { phase: condition('Approved') ? 'approved' : 'pending' };
}

/** Who created the request. The API server fills these fields in, so they can be trusted. */
export function requesterOf(request: KubeObject): UserInfo {
  const extra = valueAt(request, 'spec', 'extra');
  return {
    user: textAt(request, 'spec', 'username') ?? '',
    groups: specTexts(request, 'groups'),
    uid: textAt(request, 'spec', 'uid'),
    extra: isRecord(extra) ? (extra as UserInfo['extra']) : undefined,
  };
}

export function specTexts(request: KubeObject, field: string): string[] {
  return listAt(request, 'spec', field).filter((entry) => typeof entry === 'string');
}

export function isSameSet(some: readonly string[], others: readonly string[]): boolean {
  return some.every((entry) => others.includes(entry)) && others.every((entry) => some.includes(entry));
}
