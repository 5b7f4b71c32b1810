import type { ListingApiReader } from '../../kube/client/api-reader.js';
import { qualifiedResource, type KubeObject } from '../../kube/objects.js';
import type { ResourceAttributes } from '../../kube/reviews.js';
import { messageOf } from '../../util/errors.js';
import { textAt } from '../../util/json.js';
import { parseCertificateRequest, type CertificateRequest, type WholeRequest } from '../request.js';
import { requesterOf } from '../signing-requests.js';
import type { Application, ApprovalPolicy, ApprovalRule, CertificateShape } from './policy.js';
import { problemsOf } from './shape.js';

interface Ruling {
  /** `never` follows from the request alone. `not-yet` and `unavailable` may turn into an approval. */
  readonly outcome: 'approve' | 'never' | 'not-yet' | 'unavailable';
  readonly rule: string;
  readonly reason: string;
}

export interface ApprovalDecision extends Ruling {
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
  let request: WholeRequest;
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
    const problems = await problemsOf({ object, request, shape, claim });
    const ruling = problems[0]
      ? never(`${shape.name}/${problems[0].test}`, problems.map(({ problem }) => problem).join('; '))
      : await weighGrounds(shape, { requester: requesterOf(object), commonName, agent, seenAt }, hub);
    return { ...ruling, request, agent };
  }
  return { ...never('request/not-an-agent', 'the common name is not that of an agent of this profile'), request };
}

async function weighGrounds(shape: CertificateShape, application: Application, hub: ListingApiReader): Promise<Ruling> {
  const refusalRules: Ruling[] = [];
  let failure: Ruling | undefined;
  for (const approvalRule of shape.approvalRules.filter((candidate) => candidate.appliesTo(application))) {
    const rule = `${shape.name}/${approvalRule.name}`;
    try {
      const refusalReason = await refusalBy(approvalRule, application, hub);
      if (refusalReason === undefined) return { outcome: 'approve', rule, reason: approvalRule.text };
      refusalRules.push({ outcome: 'not-yet', rule, reason: refusalReason });
    } catch (error) {
      // Another ground may hold without what could not be read.
      failure ??= { outcome: 'unavailable', rule, reason: messageOf(error) };
    }
  }
  if (failure) return failure;
  if (!refusalRules[0]) return never(`${shape.name}/requester`, shape.whoMayAsk);
  return { ...refusalRules[0], reason: [...new Set(refusalRules.map(({ reason }) => reason))].join('; ') };
}

async function refusalBy(
  approvalRule: ApprovalRule,
  application: Application,
  hub: ListingApiReader,
): Promise<string | undefined> {
  if (approvalRule.permission && !(await hub.isAllowed(application.requester, approvalRule.permission))) {
    return `the requester may not ${describe(approvalRule.permission)}`;
  }
  return approvalRule.refusalReason?.(application, hub);
}

function describe({ verb = '', group = '', resource = '', subresource = '' }: Partial<ResourceAttributes>): string {
  return `${verb} ${qualifiedResource(resource, group)}/${subresource}`;
}

function never(rule: string, reason: string): Ruling {
  return { outcome: 'never', rule, reason };
}
