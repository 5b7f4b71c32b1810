import { APPROVAL_PREFIX } from '../certificates/approver/approver.js';
import { CLIENT_SIGNER } from '../certificates/signing-requests.js';
import { isAllowed } from '../kube/client/access-review.js';
import type { KubeClient } from '../kube/client/client.js';
import { subjectsOf } from '../kube/rbac/rbac.js';
import { CERTIFICATE_SIGNING_REQUESTS, CLUSTER_ROLE_BINDINGS } from '../kube/resources.js';
import { authenticated, type UserInfo } from '../kube/reviews.js';
import { listAt, textAt } from '../util/json.js';
import { abridged } from '../util/words.js';
import { fault, limit, ok, unchecked, type Check } from './check.js';

export const APPROVER_ACCOUNT = authenticated('system:serviceaccount:seedgate:seedgate-approver');
const { group, plural } = CERTIFICATE_SIGNING_REQUESTS;

/** One approval is enough, so `seedgate approve` holds nothing back while the product's own approver is at work. */
export const checkApprover: Check = async ({ client, profile }) => {
  const stock = profile.facts?.approver;
  if (!stock) return [];
  const approvals = (await client.list(CERTIFICATE_SIGNING_REQUESTS)).flatMap((request) =>
    listAt(request, 'status', 'conditions')
      .filter((condition) => textAt(condition, 'type') === 'Approved')
      .map((condition) => ({ name: request.metadata.name, message: textAt(condition, 'message') ?? '' })),
  );
  const hasOwnApprovals = approvals.some(({ message }) => message.startsWith(APPROVAL_PREFIX));
  const isInUse = hasOwnApprovals || (await mayApprove(client, APPROVER_ACCOUNT));

  // The product's approver is judged by its rights where it has a binding, since its approvals outlast it by an hour.
  const binding = stock.binding && (await client.get(CLUSTER_ROLE_BINDINGS, { name: stock.binding }));
  const evidence = binding
    ? []
    : approvals.filter(({ message }) => stock.message.test(message)).map(({ name }) => name);
  for (const { kind, name } of binding ? subjectsOf(binding) : []) {
    if (await mayApprove(client, kind === 'Group' ? { user: '', groups: [name] } : authenticated(name)))
      evidence.push(name);
  }

  if (evidence.length > 0) {
    const atWork = binding
      ? `the product's own approver is at work, as ${abridged(evidence)} may approve`
      : `the product's own approver was at work within the last hour or so, on ${abridged(evidence)}`;
    return isInUse
      ? [
          fault(
            'stock-approver-at-work',
            `${atWork}; it approves what seedgate approve holds back`,
            `once that runs without --dry-run, ${stock.cure}`,
          ),
        ]
      : [limit('stock-approver-at-work', `${atWork}; it checks less than seedgate approve would`)];
  }
  const noRight = "the product's own approver has no right to approve";
  if (binding && isInUse) return [ok('stock-approver-off', noRight)];
  if (binding)
    return [
      unchecked(
        'no-approver-seen',
        `whether any certificate gets renewed: ${noRight}, and seedgate approve is not seen`,
      ),
    ];
  if (!isInUse) return [];
  return hasOwnApprovals
    ? [ok('stock-approver-off', "the recent approvals are seedgate's, and none is by the product's own approver")]
    : [
        unchecked(
          'stock-approver-unknown',
          "whether the product's own approver is off: no recent certificate request shows who approves",
        ),
      ];
};

async function mayApprove(client: KubeClient, user: UserInfo): Promise<boolean> {
  const maySignFor = (name: string): Promise<boolean> =>
    isAllowed(client, user, { verb: 'approve', group, resource: 'signers', name });
  return (
    (await isAllowed(client, user, { verb: 'update', group, resource: plural, subresource: 'approval' })) &&
    ((await maySignFor(CLIENT_SIGNER)) || maySignFor('kubernetes.io/*'))
  );
}
