import { qualifiedResource } from '../../kube/objects.js';
import type { AuthorizationEntry, HardeningMark } from '../decision-log/records.js';
import type { DecisionRecord } from '../reader/log-reader.js';

/** Who asked for what, flat enough for a table. */
export interface RequestRow {
  /** The user, where the caller is not an agent. */
  readonly agent: string;
  readonly verb: string;
  /** `resource[.group][/subresource]`, or a URL path. */
  readonly resource: string;
  readonly namespace: string;
  readonly name: string;
}

export function requestRow({ agent, user, request }: DecisionRecord): RequestRow {
  const who = agent ?? user;
  if (!('resource' in request))
    return { agent: who, verb: request.verb, resource: request.path, namespace: '', name: '' };
  const { verb, subresource, namespace, name } = request;
  const resource = qualifiedResource(request.resource, request.group) + (subresource && `/${subresource}`);
  return { agent: who, verb, resource, namespace, name };
}

export function markOn(record: DecisionRecord): HardeningMark | undefined {
  return 'hardening' in record ? record.hardening : undefined;
}

export function isRefusal({ decision }: DecisionRecord): boolean {
  return decision === 'no-opinion' || decision === 'deny';
}

export function apiServerPart(record: DecisionRecord): AuthorizationEntry['apiServer'] {
  return record.type === 'authorization' ? record.apiServer : undefined;
}

/** Only kube-apiserver's log tells of a request that was allowed and then failed. */
export function mayHaveSucceeded(record: DecisionRecord): boolean {
  const part = apiServerPart(record);
  return part ? (part.code ?? 0) < 400 : record.decision === 'allow';
}
