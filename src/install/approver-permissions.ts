import type { ApprovalPolicy } from '../certificates/approver/policy.js';
import { CLIENT_SIGNER } from '../certificates/signing-requests.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../kube/resources.js';
import { SUBJECT_ACCESS_REVIEWS } from '../kube/reviews.js';
import { LIST_VERBS } from '../kube/verbs.js';
import { QUARANTINES } from '../quarantine/record.js';
import type { PolicyRule } from './permissions.js';

/** The least RBAC under which `seedgate approve` works. */
export function approverPermissions(policy: ApprovalPolicy): PolicyRule[] {
  const { group, plural } = CERTIFICATE_SIGNING_REQUESTS;
  return [
    { apiGroups: [group], resources: [plural], verbs: LIST_VERBS },
    { apiGroups: [group], resources: [`${plural}/approval`], verbs: ['update'] },
    { apiGroups: [group], resources: ['signers'], resourceNames: [CLIENT_SIGNER], verbs: ['approve'] },
    { apiGroups: [SUBJECT_ACCESS_REVIEWS.group], resources: [SUBJECT_ACCESS_REVIEWS.plural], verbs: ['create'] },
    ...[...policy.reads, { resource: QUARANTINES.resource, verb: 'get' }].map(({ resource, verb }) => ({
      apiGroups: [resource.group],
      resources: [resource.plural],
      verbs: [verb],
    })),
  ];
}
