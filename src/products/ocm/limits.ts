import type { ProductLimit } from '../../core/authorizer/product-facts.js';
import { Fields } from '../../core/populator/fields.js';
import { isAllowed } from '../../kube/client/access-review.js';
import type { KubeClient } from '../../kube/client/client.js';
import { hasStatus } from '../../kube/client/errors.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../kube/resources.js';
import { MANAGED_CLUSTERS, PLACEMENTS } from './resources.js';

/** The subjects to which OCM's Helm chart binds the bootstrap role. */
const BOOTSTRAP_CALLERS = [
  { user: '', groups: ['system:bootstrappers:managedcluster'] },
  { user: 'system:serviceaccount:open-cluster-management:agent-registration-bootstrap', groups: [] },
];

export async function limitsOn(hub: KubeClient): Promise<ProductLimit[]> {
  return [
    ...(await bootstrapLimits(hub)).map((message) => ({ code: 'bootstrap-lists-fleet', message })),
    ...(await placementLimits(hub)).map((message) => ({ code: 'placement-trusts-claims', message })),
  ];
}

async function bootstrapLimits(hub: KubeClient): Promise<string[]> {
  const limits = [];
  for (const caller of BOOTSTRAP_CALLERS) {
    const listed = [];
    for (const { group, plural } of [CERTIFICATE_SIGNING_REQUESTS, MANAGED_CLUSTERS]) {
      if (await isAllowed(hub, caller, { verb: 'list', group, resource: plural })) listed.push(plural);
    }
    if (listed.length === 0) continue;
    limits.push(
      `${caller.user || caller.groups.join()} may list all ${listed.join(' and ')}, which a klusterlet needs to join: ` +
        'keep bootstrap tokens short-lived',
    );
  }
  return limits;
}

async function placementLimits(hub: KubeClient): Promise<string[]> {
  const placements = await hub.list(PLACEMENTS).catch((error: unknown) => {
    if (hasStatus(error, 404)) return [];
    throw error;
  });
  const selectsByClaim = (selector: Fields): boolean =>
    selector.records('claimSelector.matchExpressions[]').length > 0 ||
    selector.texts('celSelector.celExpressions[]').some((expression) => expression.includes('clusterClaims'));
  return placements
    .filter((placement) =>
      new Fields(placement).records('spec.predicates[].requiredClusterSelector').some(selectsByClaim),
    )
    .map(
      ({ metadata: { namespace = '', name } }) =>
        `the Placement ${namespace}/${name} selects by cluster claims, which an agent can set to anything: ` +
        'select by labels or cluster sets',
    );
}
