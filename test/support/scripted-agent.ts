import { expect } from 'chai';
import { distinguishedName, generateKeys, P256 } from '../../src/certificates/authority.js';
import { CLIENT_SIGNER } from '../../src/certificates/signing-requests.js';
import { x509 } from '../../src/certificates/x509.js';
import { RuleValidator } from '../../src/core/admission/rule-validator.js';
import type { KubeClient } from '../../src/kube/client/client.js';
import { statusOf } from './hub.js';
import type { Offline } from './offline.js';
import { eventually } from './processes.js';

// What the tests of the karmada and ocm profiles share.

/** A CertificateSigningRequest as agents make them. */
export async function signingRequest({
  commonName,
  organizations,
  dnsNames = [],
  signerName = CLIENT_SIGNER,
  metadata = {},
  subject = distinguishedName({ commonName, organizations }),
}) {
  const names = dnsNames.map((value) => ({ type: 'dns', value }));
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: subject,
    keys: await generateKeys(),
    signingAlgorithm: P256,
    extensions: names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : [],
  });
  return {
    apiVersion: 'certificates.k8s.io/v1',
    kind: 'CertificateSigningRequest',
    metadata: { generateName: 'request-', ...metadata },
    spec: {
      request: btoa(request.toString('pem')),
      signerName,
      usages: ['digital signature', 'key encipherment', 'client auth'],
    },
  };
}

/** Only the requester matters to the graph. */
export const requestBy = (name: string, username: string, labels = {}) => ({
  apiVersion: 'certificates.k8s.io/v1',
  kind: 'CertificateSigningRequest',
  metadata: { name, labels },
  spec: { username },
});

/** Resolves once the API server has authorized the watch, and then hangs up. */
export function openWatch(client: KubeClient, resource, options = {}): Promise<void> {
  const hangUp = new AbortController();
  const handlers = { opened: () => hangUp.abort(), event: () => undefined };
  return client.watch(resource, { ...options, signal: hangUp.signal }, handlers).catch((error) => {
    if (!hangUp.signal.aborted) throw error;
  });
}

export function settlesOn(status: number, call: () => Promise<unknown>): Promise<unknown> {
  return eventually(async () => expect(await statusOf(call())).to.equal(status));
}

/** The call is refused with 403, by the authorizer or by admission, and the caller is told the cause. */
export async function expectForbidden(call: Promise<unknown>, cause = ''): Promise<void> {
  const error = await call.then(
    () => expect.fail('the request was allowed'),
    (refusal) => refusal,
  );
  expect(error.status, error.message).to.equal(403);
  expect(error.message).to.include(cause);
}

/** A request for the authorizer. `target` is `namespace/name`, `namespace/` or `name`. */
export function asking(verb: string, { group, version, plural }, target = '', rest = {}) {
  const [name, namespace = ''] = target.split('/').reverse();
  return { verb, group, version, resource: plural, namespace, name, ...rest };
}

/** Puts a write before one of the profile's admission webhooks, in this process. */
export function admit(
  offline: Offline,
  caller,
  resource,
  request,
  { apiReader = {}, webhook = offline.profile.admission[0] } = {},
) {
  const { namespace = '', name = '' } = request.object?.metadata ?? {};
  return new RuleValidator(webhook, offline.authorizer, () => apiReader).validate({
    caller: typeof caller === 'string' ? offline.profile.identity.userOf(caller) : caller,
    operation: request.oldObject ? 'UPDATE' : 'CREATE',
    group: resource.group,
    resource: resource.plural,
    subresource: '',
    namespace,
    name,
    ...request,
  });
}
