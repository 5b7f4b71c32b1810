import type { ListingApiReader } from '../../kube/client/api-reader.js';
import type { ApiResource } from '../../kube/objects.js';
import type { ResourceAttributes, UserInfo } from '../../kube/reviews.js';

/** Which certificates a fleet's agents may have, and who may ask for them. */
export interface ApprovalPolicy {
  /** The reason in the Approved condition. */
  readonly reason: string;
  readonly shapes: readonly CertificateShape[];
  /** All that the grounds look up, besides the requests themselves. */
  readonly reads: readonly { readonly resource: ApiResource; readonly verb: 'get' | 'list' }[];
}

export interface CertificateShape {
  readonly name: string;
  /** Undefined if the common name is not of this shape. */
  claimOf(commonName: string): Claim | undefined;
  /** The usages must be one of these sets. */
  readonly usages: readonly (readonly string[])[];
  /** The signer's own limit, a year by default, is all that holds otherwise. */
  readonly longestLifetime?: { readonly seconds: number; readonly advice: string };
  /** Tried in order. The first that holds approves. */
  readonly approvalRules: readonly ApprovalRule[];
  /** Told to a requester to whom no ground applies. */
  readonly whoMayAsk: string;
}

/** Whose certificate a common name asks for, and all else that the request must then say. */
export interface Claim {
  readonly agent: string;
  /** Why nobody may have this name. */
  readonly problem?: string | undefined;
  readonly organizations: readonly string[];
  readonly optionalOrganizations?: readonly string[];
  readonly dnsNames?: readonly string[];
  /** A label whose value is undefined must be absent. */
  readonly labels?: Readonly<Record<string, string | undefined>>;
}

/** A request of the right shape. */
export interface Application {
  readonly requester: UserInfo;
  readonly commonName: string;
  readonly agent: string;
  /** When the approver learned of the request, on the monotonic clock. The requester's credentials are older. */
  readonly seenAt: number;
}

/** One way to be approved. */
export interface ApprovalRule {
  readonly name: string;
  /** Why such a request is approved. */
  readonly text: string;
  /** The part that never changes: a request to which no ground applies is not looked at again. */
  appliesTo(application: Application): boolean;
  /** What a SubjectAccessReview must allow the requester. */
  readonly permission?: Partial<ResourceAttributes>;
  /** What in the hub's present state stands in the way. */
  refusalReason?(application: Application, hub: ListingApiReader): Promise<string | undefined>;
}

export function isRenewal({ requester, commonName }: Application): boolean {
  return requester.user === commonName;
}

/** The permission to create a made-up subresource, by which RBAC says who may have which certificates. */
export function requestSubresource(subresource: string): Partial<ResourceAttributes> {
  return { verb: 'create', group: 'certificates.k8s.io', resource: 'certificatesigningrequests', subresource };
}
