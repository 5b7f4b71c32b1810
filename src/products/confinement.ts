import { parseCertificateRequest, type CertificateRequest } from '../certificates/request.js';
import { CLIENT_SIGNER } from '../certificates/signing-requests.js';
import { forbiddenIf, type AdmissionRule, type ReviewContext } from '../core/admission/rules.js';
import type { Agent } from '../core/authorizer/policy.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../kube/resources.js';
import { messageOf } from '../util/errors.js';

export function confineCertificateRequests(
  text: string,
  refusalReason: (
    request: CertificateRequest,
    review: ReviewContext,
    agent: Agent,
  ) => string | undefined | Promise<string | undefined>,
): AdmissionRule {
  return {
    id: 'own-identity',
    text,
    resource: CERTIFICATE_SIGNING_REQUESTS,
    operations: ['CREATE'],
    async judge(review) {
      const pem = review.object.text('spec.request') ?? '';
      let request: CertificateRequest;
      try {
        request = parseCertificateRequest(pem);
      } catch (error) {
        return forbiddenIf(`spec.request cannot be read: ${messageOf(error)}`);
      }
      if (request.commonNames.length !== 1) return forbiddenIf('the subject must have exactly one common name');
      return forbiddenIf(await refusalReason(request, review, review.agent));
    },
  };
}

/** An agent's own certificate is for logging in to the hub, and for nothing else. */
export function clientCertificateRefusal(
  { alternativeNames }: CertificateRequest,
  { object }: ReviewContext,
): string | undefined {
  if (object.text('spec.signerName') !== CLIENT_SIGNER) return `spec.signerName must be ${CLIENT_SIGNER}`;
  return alternativeNames.length > 0 ? 'the request must have no subject alternative name' : undefined;
}
