import type { ListingApiReader } from '../../kube/client/api-reader.js';
import type { ApiResource } from '../../kube/objects.js';
import type { ResourceAttributes, UserInfo } from '../../kube/reviews.js';

/** Which certificates a fleet's agents may have, and who may ask for them. */
export interface ApprovalPolicy {
  /** The reason in the Approved condition. */
  readonly reason: string;
  readonly shapes: readonly CertificateShape[];
  /** What the approval rules read from the hub, besides the requests themselves. */
  readonly reads: readonly { readonly resource: ApiResource; readonly verb: 'get' | 'list' }[];
}

export interface CertificateShape {
  readonly name: string;
  /** Undefined if the common name is not of this shape. */
  claimOf(commonName: string): Claim | undefined;
  /** The usages must be one of these sets. */
  readonly usages: readonly (readonly string[])[];
  /** Without this, only the signer's own limit applies, which is a year by default. */
  readonly longestLifetime?: { readonly seconds: number; readonly advice: string };
  /** Tried in order. The first that holds approves. */
  readonly approvalRules: readonly ApprovalRule[];
  /** The reason that is given when no approval rule applies to the requester. */
  readonly whoMayAsk: string;
}

/** The agent that a common name stands for, and what the rest of the request must then contain. */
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

/** A request that has passed the checks of its shape. */
export interface ApprovalRequest {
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
  /** Depends only on the request. One to which no rule applies is not looked at again. */
  appliesTo(asked: ApprovalRequest): boolean;
  /** What a SubjectAccessReview must allow the requester. */
  readonly permission?: Partial<ResourceAttributes>;
  /** Why the hub's present state forbids the approval, or undefined if it does not. */
  refusalReason?(asked: ApprovalRequest, hub: ListingApiReader): Promise<string | undefined>;
}

export function isRenewal({ requester, commonName }: ApprovalRequest): boolean {
  return requester.user === commonName;
}

/** The permission to create a made-up subresource, by which RBAC says who may have which certificates. */
export function requestSubresource(subresource: string): Partial<ResourceAttributes> {
  return { verb: 'create', group: 'certificates.k8s.io', resource: 'certificatesigningrequests', subresource };
}
