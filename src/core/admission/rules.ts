import type { ApiReader } from '../../kube/client/api-reader.js';
import type { ApiResource, KubeObject, ObjectName } from '../../kube/objects.js';
import type { ResourceAttributes, UserInfo } from '../../kube/reviews.js';
import type { Operation } from '../../kube/verbs.js';
import type { Authorizer, Decision } from '../authorizer/authorizer.js';
import type { Agent } from '../authorizer/policy.js';
import type { Fields } from '../populator/fields.js';
import type { EdgeChange } from './edge-changes.js';

export const ANY_SUBRESOURCE = '*';

export interface AdmissionRequest {
  readonly uid: string;
  readonly caller: UserInfo;
  /** One of OPERATIONS from a real API server, but any string can be sent. */
  readonly operation: string;
  readonly group: string;
  readonly version: string;
  readonly resource: string;
  readonly subresource: string;
  readonly namespace: string;
  /** Taken from the object where the request has none, as in a `deletecollection`. */
  readonly name: string;
  readonly dryRun: boolean;
  /** Undefined for DELETE. */
  readonly object: Readonly<Record<string, unknown>> | undefined;
  /** Undefined for CREATE. */
  readonly oldObject: Readonly<Record<string, unknown>> | undefined;
}

export class LookupError extends Error {}

/** The kept fields of watched objects. They cost the hub nothing but may lag, so they only say what to look up. */
export interface Lister {
  get(resource: ApiResource, name: ObjectName): KubeObject | undefined;
  list(resource: ApiResource): KubeObject[];
  /** Throws LookupError unless these kinds are served and fresh. Call it before refusing because an object is missing. */
  requireCurrent(...resources: readonly ApiResource[]): void;
}

export interface ReviewContext {
  readonly request: AdmissionRequest;
  /** Reading an ill-typed field of either object refuses the request with 400. An absent object has no fields. */
  readonly object: Fields;
  readonly oldObject: Fields;
  /** Has an empty name if the caller is no agent, which only a webhook for everyone sees. */
  readonly agent: Agent;
  /** Live, so that an object made a moment ago is seen. A failure is thrown as LookupError. */
  readonly apiReader: ApiReader;
  readonly lister: Lister;
  readonly now: number;
  readonly authorizer: Authorizer;
  /**
   * Undefined if the write changes no field that the graph keeps. The graph can change while a rule awaits something,
   * so use the result at once.
   */
  edgeChange(): EdgeChange | undefined;
  /** Has a denial wait a moment for the graph, and be judged again if this comes to hold. */
  waitFor(hasCome: () => boolean): void;
  /** What the authorizer would answer this caller under `--hardening enforce`. A denial waits for a path that this misses. */
  authorize(attributes: Partial<ResourceAttributes>): Decision;
}

/** A refusal, in the terms of a Kubernetes Status. */
export interface Refusal {
  readonly code: number;
  readonly message: string;
  readonly reason?: string;
  readonly details?: { readonly group: string; readonly kind: string; readonly name: string };
}

/** Undefined admits. */
export type AdmissionResult = Refusal | undefined;

export function forbiddenIf(message: string | undefined): AdmissionResult {
  return message === undefined ? undefined : { code: 403, reason: 'Forbidden', message };
}

/** Ends a rule with a refusal from deep within it. */
export class Refused extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.message);
  }
}

export async function resultOf(judge: AdmissionRule['judge'], review: ReviewContext): Promise<AdmissionResult> {
  try {
    return await judge(review);
  } catch (error) {
    if (error instanceof Refused) return error.refusal;
    throw error;
  }
}

export interface AdmissionRule {
  /** Decisions name a rule as `<plural>/<id>`. */
  readonly id: string;
  readonly text: string;
  readonly resource: ApiResource;
  /** The empty string, which is also the default, stands for the resource itself. */
  readonly subresources?: readonly string[];
  readonly operations: readonly Operation[];
  /** The id of the hardening rule that this belongs to. Such a rule refuses under `enforce` and marks under `audit`. */
  readonly hardening?: string;
  /** For a hardening rule: the id of the ordinary rule whose place it takes under `enforce`. */
  readonly replaces?: string;
  readonly judge: (review: ReviewContext) => AdmissionResult | Promise<AdmissionResult>;
  /** Admits a request that `judge` refused. The decision then bears this id, so that the log tells the two apart. */
  readonly waiver?: { readonly id: string; applies(review: ReviewContext): Promise<boolean> };
}

/** A request is admitted if every rule that matches it admits it. The registration is generated from the rules. */
export interface AdmissionWebhook {
  /** Its name in the ValidatingWebhookConfiguration. */
  readonly name: string;
  readonly path: string;
  readonly callers: 'agents' | 'everyone';
  readonly rules: readonly AdmissionRule[];
  /** Every kind that the rules look up. seedgate's own RBAC is generated from this, and other look-ups fail. */
  readonly reads: readonly { readonly resource: ApiResource; readonly verb: 'get' | 'create' }[];
  /** Answers a request that no rule is registered for. */
  unmatched(request: AdmissionRequest): AdmissionResult;
}

export function confiningWebhook(
  rules: readonly AdmissionRule[],
  reads: AdmissionWebhook['reads'] = [],
): AdmissionWebhook {
  const [name, path] = ['agent-restriction.admission.seedgate.local', '/webhooks/admission/seedrestriction'];
  // The authorizer has judged an unmatched request already, and there is nothing to add.
  return { name, path, callers: 'agents', reads, rules, unmatched: () => undefined };
}

export function matches(
  { resource, subresources = [''], operations }: AdmissionRule,
  request: Pick<AdmissionRequest, 'group' | 'resource' | 'subresource' | 'operation'>,
): boolean {
  return (
    resource.group === request.group &&
    resource.plural === request.resource &&
    (subresources.includes(request.subresource) ||
      (request.subresource !== '' && subresources.includes(ANY_SUBRESOURCE))) &&
    operations.some((operation) => operation === request.operation)
  );
}
