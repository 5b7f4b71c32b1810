import type { ListingApiReader } from '../../kube/client/api-reader.js';
import { qualifiedResource, type KubeObject } from '../../kube/objects.js';
import type { ResourceAttributes } from '../../kube/reviews.js';
import { messageOf } from '../../util/errors.js';
import { textAt } from '../../util/json.js';
import { parseCertificateRequest, type CertificateRequest } from '../request.js';
import { requesterOf } from '../signing-requests.js';
import type { ApprovalPolicy, ApprovalRequest, ApprovalRule, CertificateShape } from './policy.js';
import { shapeProblems } from './shape.js';

export interface ApprovalDecision {
  /** `never` is final, as it depends only on the request. `not-yet` and `unavailable` are tried again. */
  readonly verdict: 'approve' | 'never' | 'not-yet' | 'unavailable';
  readonly rule: string;
  readonly reason: string;
  /** Absent if the request cannot be read. */
  readonly request?: CertificateRequest;
  /** The agent whom the certificate would be for. */
  readonly agent?: string;
}

/** Decides on one CertificateSigningRequest. It changes nothing and never rejects. */
export async function judge(
  object: KubeObject,
  policy: ApprovalPolicy,
  hub: ListingApiReader,
  seenAt = performance.now(),
): Promise<ApprovalDecision> {
  let request: CertificateRequest;
  try {
    request = parseCertificateRequest(textAt(object, 'spec', 'request') ?? '');
  } catch (error) {
    return never('request/unreadable', messageOf(error));
  }
  const [commonName, ...others] = request.commonNames;
  if (commonName === undefined || others.length > 0) {
    const reason = `the subject has ${request.commonNames.length} common names instead of one`;
    return { ...never('request/common-name', reason), request };
  }
  for (const shape of policy.shapes) {
    const claim = shape.claimOf(commonName);
    if (!claim) continue;
    const { agent } = claim;
    const problems = await shapeProblems({ object, request, shape, claim });
    const decision = problems[0]
      ? never(`${shape.name}/${problems[0].check}`, problems.map(({ message }) => message).join('; '))
      : await applyRules(shape, { requester: requesterOf(object), commonName, agent, seenAt }, hub);
    return { ...decision, request, agent };
  }
  return { ...never('request/not-an-agent', 'the common name is not that of an agent of this profile'), request };
}

async function applyRules(
  shape: CertificateShape,
  asked: ApprovalRequest,
  hub: ListingApiReader,
): Promise<ApprovalDecision> {
  const refusals: ApprovalDecision[] = [];
  let failure: ApprovalDecision | undefined;
  for (const approvalRule of shape.approvalRules.filter((candidate) => candidate.appliesTo(asked))) {
    const rule = `${shape.name}/${approvalRule.name}`;
    try {
      const refusalReason = await refusalBy(approvalRule, asked, hub);
      if (refusalReason === undefined) return { verdict: 'approve', rule, reason: approvalRule.text };
      refusals.push({ verdict: 'not-yet', rule, reason: refusalReason });
    } catch (error) {
      // A later rule may approve without the object that could not be read.
      failure ??= { verdict: 'unavailable', rule, reason: messageOf(error) };
    }
  }
  if (failure) return failure;
  if (!refusals[0]) return never(`${shape.name}/requester`, shape.whoMayAsk);
  return { ...refusals[0], reason: [...new Set(refusals.map(({ reason }) => reason))].join('; ') };
}

async function refusalBy(
  approvalRule: ApprovalRule,
  asked: ApprovalRequest,
  hub: ListingApiReader,
): Promise<string | undefined> {
  if (approvalRule.permission && !(await hub.isAllowed(asked.requester, approvalRule.permission))) {
    return `the requester may not ${describe(approvalRule.permission)}`;
  }
  return approvalRule.refusalReason?.(asked, hub);
}

function describe({ verb = '', group = '', resource = '', subresource = '' }: Partial<ResourceAttributes>): string {
  return `${verb} ${qualifiedResource(resource, group)}/${subresource}`;
}

function never(rule: string, reason: string): ApprovalDecision {
  return { verdict: 'never', rule, reason };
}
