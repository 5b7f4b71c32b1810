import { splitApiVersion } from '../kube/objects.js';
import type { Problem } from '../util/versioned-file.js';
import type { PolicyInFile } from './file-schema.js';
import { isSubresource, splitResource } from './guard.js';
import { SUPPORTING_POLICY_NAMES } from './supporting-policies.js';

// The API server runs no admission policy on these.
const EXEMPT_RESOURCE =
  /^(admissionregistration\.k8s\.io\/.*admissionpolic(ies|ybindings)|auth(entic|oriz)ation\.k8s\.io\/.*reviews)$/;

// Other subresources are sent as objects of their own, such as a Scale, which have no labels to select by.
const SUBRESOURCES_WITH_LABELS = ['status', 'approval', 'ephemeralcontainers', 'finalize', 'resize'];

/** Finds what is well-formed, yet would guard less than it seems to. */
export function* problemsAmong(policies: readonly PolicyInFile[]): Generator<Problem> {
  const names = new Set<string>();
  const guardedBy = new Map<string, string>();
  for (const [index, policy] of policies.entries()) {
    const at = (...keys: readonly (string | number)[]): Problem['path'] => ['policies', index, ...keys];
    if (SUPPORTING_POLICY_NAMES.includes(policy.name)) {
      yield { path: at('name'), message: 'is kept for a policy that seedgate adds' };
    }
    if (names.has(policy.name)) yield { path: at('name'), message: 'is the name of an earlier policy' };
    names.add(policy.name);

    for (const { path, message } of problemsOf(policy)) yield { path: at(...path), message };

    for (const [position, resource] of policy.resources.entries()) {
      const { apiVersion, namespaces, names, labels, fields } = policy;
      const guarded = JSON.stringify([apiVersion, resource, namespaces, names, labels, fields]);
      const earlier = guardedBy.get(guarded);
      if (earlier) yield { path: at('resources', position), message: `is already guarded by policy ${earlier}` };
      guardedBy.set(guarded, policy.name);
    }
  }
}

function* problemsOf({ apiVersion, resources, operations, fields, labels }: PolicyInFile): Generator<Problem> {
  for (const [index, resource] of resources.entries()) {
    const path = ['resources', index];
    const { plural, subresource } = splitResource(resource);
    if (EXEMPT_RESOURCE.test(`${splitApiVersion(apiVersion).group}/${plural}`)) {
      yield { path, message: 'cannot be guarded: Kubernetes exempts it from admission policies' };
    }
    if (labels && subresource !== undefined && !SUBRESOURCES_WITH_LABELS.includes(subresource)) {
      yield { path, message: 'cannot be selected by labels, as requests for it carry none; select by names' };
    }
  }
  if (resources.every(isSubresource)) {
    const message = 'has no effect: every write to a listed subresource is guarded';
    if (operations) yield { path: ['operations'], message };
    if (fields) yield { path: ['fields'], message };
  }
  if (fields && operations && !operations.includes('UPDATE')) {
    yield { path: ['fields'], message: 'has no effect unless operations include UPDATE' };
  }
  if (apiVersion === 'v1' && resources.includes('secrets') && fields?.some(([top]) => top === 'stringData')) {
    yield { path: ['fields'], message: 'stringData is never stored; guard data' };
  }
}
