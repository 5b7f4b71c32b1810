import { ListCache } from '../../certificates/approver/list-cache.js';
import {
  isRenewal,
  requestSubresource,
  type ApprovalPolicy,
  type ApprovalRequest,
  type ApprovalRule,
} from '../../certificates/approver/policy.js';
import type { StockApprover } from '../../core/authorizer/product-facts.js';
import { Fields } from '../../core/populator/fields.js';
import type { ListingApiReader } from '../../kube/client/api-reader.js';
import { isDnsLabel } from '../../kube/dns-label.js';
import type { ApiResource, ObjectName } from '../../kube/objects.js';
import { serviceAccountOf } from '../../kube/reviews.js';
import type { ProfileOption } from '../../profile/options.js';
import { nameProblem, REJOIN_ADVICE } from '../certificate-parts.js';
import { CERTIFICATE_EXPIRY, needsRenewal } from './bootstrap.js';
import {
  after,
  BOOTSTRAP_ACCOUNT_PREFIX,
  GARDEN_NAMESPACE,
  SEED_USER_PREFIX,
  seedNamespace,
  SEEDS_GROUP,
  TOKEN_SECRET_PREFIX,
  type TokenSecretName,
} from './names.js';
import { MANAGED_SEEDS, SEEDS } from './resources.js';
import { SEED_USAGES } from './seed-request.js';

/** How a version of Gardener makes bootstrap tokens. */
export interface Bootstrapping {
  readonly tokenSecretName: TokenSecretName;
  /** The kinds that deploy the gardenlet of the seed of their own name. */
  readonly deployers: readonly ApiResource[];
}

type RefusalReason = Promise<string | undefined>;

const PERMISSION = requestSubresource('seedclient');

export function seedNameProblem(seed: string): string | undefined {
  return nameProblem('seed', seed, isDnsLabel(seed) ? undefined : 'is not a DNS label');
}

const CONTROLLER_MANAGER = 'gardener.cloud:system:controller-manager';

export const GARDENERS_APPROVER: StockApprover = {
  message: /^Auto approving gardenlet client certificate/,
  binding: CONTROLLER_MANAGER,
  cure:
    `leave the ClusterRole ${CONTROLLER_MANAGER} only reads of certificates.k8s.io, as docs/gardener.md shows; ` +
    'gardener-operator undoes that, so under it remove seedgate approve instead',
};

export const RENEWAL_OPTION: ProfileOption = {
  text:
    "what shows that a deployed seed was told to renew: its owner's annotation, which Gardener soon removes, or the " +
    'bootstrap credentials made for it, which only seedgate serve --hardening enforce keeps from being forged',
  default: 'annotation',
  choices: ['annotation', 'credentials'],
};

export function gardenletApproval(
  { tokenSecretName, deployers }: Bootstrapping,
  option: (name: string) => string,
): ApprovalPolicy {
  const joiningRefusal = async (seed: string, owners: readonly ApiResource[], hub: ListingApiReader): RefusalReason =>
    option('rejoin') === 'allow'
      ? undefined
      : rejoiningRefusal(seed, owners, hub, option('renew-kubeconfig') === 'credentials');
  const listCache = new ListCache();
  const renewal: ApprovalRule = {
    name: 'renewal',
    text: 'the gardenlet renews its own certificate, and a SubjectAccessReview allows it',
    appliesTo: isRenewal,
    permission: PERMISSION,
  };
  const bootstrap: ApprovalRule = {
    name: 'bootstrap',
    text: 'a SubjectAccessReview allows the requester to bootstrap a gardenlet, and nothing ties it to another seed',
    appliesTo: (application) => !isFromASeed(application),
    permission: PERMISSION,
    // The names of bootstrap credentials are derived from what they were made for, so no Secret has to be read.
    async refusalReason({ requester: { user }, agent, seenAt }, hub) {
      const { namespace, name: account = '' } = serviceAccountOf(user) ?? {};
      const accountOwner = after(BOOTSTRAP_ACCOUNT_PREFIX, account);
      if (accountOwner !== undefined && accountOwner !== agent) return madeFor(accountOwner);
      const tokenId = after('system:bootstrap:', user);
      if (tokenId === undefined) {
        const isOwnAccount = accountOwner === agent && namespace === GARDEN_NAMESPACE;
        return joiningRefusal(agent, isOwnAccount ? [MANAGED_SEEDS] : [], hub);
      }

      const ownsToken = (owner: ObjectName): boolean =>
        tokenSecretName(owner.namespace ?? '', owner.name) === TOKEN_SECRET_PREFIX + tokenId;
      const isOwnToken = ownsToken({ namespace: GARDEN_NAMESPACE, name: agent });
      const refusalReason = await joiningRefusal(agent, isOwnToken ? deployers : [], hub);
      // A token's id is a short hash of its owner's name, so two names can share one. The only way to find the other
      // owner is to hash every name.
      const other = await listCache.find(hub, {
        resources: deployers,
        metadataOnly: true,
        matches: ({ metadata }) => metadata.name !== agent && ownsToken(metadata),
        since: refusalReason === undefined ? seenAt : -Infinity,
      });
      return other ? madeFor(other.metadata.name) : refusalReason;
    },
  };
  return {
    reason: 'AutoApproved',
    shapes: [
      {
        name: 'gardenlet',
        claimOf(commonName) {
          const agent = after(SEED_USER_PREFIX, commonName);
          if (agent === undefined) return undefined;
          return { agent, problem: seedNameProblem(agent), organizations: [SEEDS_GROUP] };
        },
        usages: [SEED_USAGES],
        approvalRules: [renewal, bootstrap],
        whoMayAsk: "a gardenlet may ask only for its own name, and a seed's extensions for none",
      },
    ],
    reads: [{ resource: SEEDS, verb: 'get' }, ...deployers.map((resource) => ({ resource, verb: 'list' as const }))],
  };
}

/** A gardenlet, or one of the ServiceAccounts that it can make for its extensions. */
function isFromASeed({ requester: { user, groups } }: ApprovalRequest): boolean {
  const isExtension = groups.some((group) => group.startsWith(`system:serviceaccounts:${seedNamespace('')}`));
  return user.startsWith(SEED_USER_PREFIX) || groups.includes(SEEDS_GROUP) || isExtension;
}

function madeFor(seed: string): string {
  return `these bootstrap credentials were made for the seed ${seed}`;
}

/**
 * Refuses to bootstrap a seed that has a working gardenlet, unless its owner (the object of one of `ownerKinds` that
 * deploys it) asks for a renewal. The name of the credentials is no proof by itself: without hardening, any gardenlet
 * can create credentials of that name. With `trustsCredentials`, it is enough that the owner exists.
 */
async function rejoiningRefusal(
  name: string,
  ownerKinds: readonly ApiResource[],
  hub: ListingApiReader,
  trustsCredentials: boolean,
): RefusalReason {
  const seed = new Fields(await hub.get(SEEDS, { name }));
  if (!hasJoined(seed)) return undefined;
  const joined = `the Seed ${name} has a gardenlet already`;
  // Gardener deploys seeds from one namespace only.
  const found = await Promise.all(ownerKinds.map((kind) => hub.listOne(kind, { namespace: GARDEN_NAMESPACE, name })));
  const owners = found.filter((owner) => owner !== undefined);
  if (owners.length === 0) return `${joined}: ${REJOIN_ADVICE}`;
  if (trustsCredentials || owners.some((owner) => needsRenewal(new Fields(owner), seed, (time) => time < Date.now())))
    return undefined;
  return (
    `${joined}, and ${GARDEN_NAMESPACE}/${name}, which deploys it, is not annotated renew-kubeconfig: ` +
    'if you asked for a renewal and Gardener has removed the annotation since, approve this request by hand, ' +
    'or set the option renew-kubeconfig=credentials'
  );
}

/** A gardenlet that was given a fixed kubeconfig reports no expiry, but it does report conditions. */
function hasJoined(seed: Fields): boolean {
  if (!seed.has(CERTIFICATE_EXPIRY)) return seed.has('status.gardener') || seed.has('status.conditions[]');
  return (seed.time(CERTIFICATE_EXPIRY) ?? Infinity) >= Date.now();
}
