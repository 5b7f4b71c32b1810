import { messageOf } from '../../kube/errors.js';
import type { ListingLookups } from '../../kube/lookups.js';
import { qualifiedResource, textAt, type KubeObject } from '../../kube/objects.js';
import type { ResourceAttributes } from '../../kube/reviews.js';
import { parseCertificateRequest, type CertificateRequest, type WholeRequest } from '../request.js';
import { requesterOf } from '../signing-requests.js';
import type { Application, ApprovalPolicy, CertificateShape, Ground } from './policy.js';
import { violationsOf } from './shape.js';

interface Ruling {
  /** `never` follows from the request alone. `not-yet` and `unavailable` may turn into an approval. */
  readonly outcome: 'approve' | 'never' | 'not-yet' | 'unavailable';
  readonly rule: string;
  readonly reason: string;
}

export interface Assessment extends Ruling {
  /** Absent if the request cannot be read. */
  readonly request?: CertificateRequest;
  /** The agent whom the certificate would be for. */
  readonly agent?: string;
}

/** Decides on one CertificateSigningRequest. It changes nothing and never rejects. */
export async function judge(
  object: KubeObject,
  policy: ApprovalPolicy,
  hub: ListingLookups,
  seenAt = performance.now(),
): Promise<Assessment> {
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
    const violations = await violationsOf({ object, request, shape, claim });
    const ruling = violations[0]
      ? never(`${shape.name}/${violations[0].test}`, violations.map(({ problem }) => problem).join('; '))
      : await weighGrounds(shape, { requester: requesterOf(object), commonName, agent, seenAt }, hub);
    return { ...ruling, request, agent };
  }
  return { ...never('request/not-an-agent', 'the common name is not that of an agent of this profile'), request };
}

async function weighGrounds(shape: CertificateShape, application: Application, hub: ListingLookups): Promise<Ruling> {
  const refusals: Ruling[] = [];
  let failure: Ruling | undefined;
  for (const ground of shape.grounds.filter((candidate) => candidate.appliesTo(application))) {
    const rule = `${shape.name}/${ground.name}`;
    try {
      const obstacle = await obstacleTo(ground, application, hub);
      if (obstacle === undefined) return { outcome: 'approve', rule, reason: ground.text };
      refusals.push({ outcome: 'not-yet', rule, reason: obstacle });
    } catch (error) {
      // Another ground may hold without what could not be read.
      failure ??= { outcome: 'unavailable', rule, reason: messageOf(error) };
    }
  }
  if (failure) return failure;
  if (!refusals[0]) return never(`${shape.name}/requester`, shape.whoMayAsk);
  return { ...refusals[0], reason: [...new Set(refusals.map(({ reason }) => reason))].join('; ') };
}

async function obstacleTo(ground: Ground, application: Application, hub: ListingLookups): Promise<string | undefined> {
  if (ground.permission && !(await hub.isAllowed(application.requester, ground.permission))) {
    return `the requester may not ${describe(ground.permission)}`;
  }
  return ground.obstacle?.(application, hub);
}

function describe({ verb = '', group = '', resource = '', subresource = '' }: Partial<ResourceAttributes>): string {
  return `${verb} ${qualifiedResource(resource, group)}/${subresource}`;
}

function never(rule: string, reason: string): Ruling {
  return { outcome: 'never', rule, reason };
}
