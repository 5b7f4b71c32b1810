import {
  resourceAttributes,
  type AccessRequest,
  type ResourceAttributes,
  type SelectorRequirement,
} from '../../kube/reviews.js';
import { VERBS_OF } from '../../kube/verbs.js';
import { isRecord, valueAt } from '../../util/json.js';
import type { Authorizer, Decision } from '../authorizer/authorizer.js';
import type { GraphWaiter } from '../authorizer/graph-waiter.js';
import type { HardeningMode } from '../authorizer/policy.js';
import type { AdmissionRequest } from './rules.js';
import type { AdmissionDecision, Validator } from './validator.js';

export const CONFINE_WRITES = {
  name: 'confine-writes.admission.seedgate.local',
  path: '/webhooks/admission/confine-writes',
  /** Marks a record as the id of a hardening rule would. */
  mark: 'confine-writes',
  /** These hold only reviews, which are questions and store nothing. */
  exemptGroups: ['authentication.k8s.io', 'authorization.k8s.io'],
};

const DEEPEST_FIELD = 8;
const LONGEST_VALUE = 253;

/** Asks the authorizer about an agent's write, whoever authorized it. */
export class ConfineWritesValidator implements Validator {
  readonly path = CONFINE_WRITES.path;

  constructor(
    private readonly mode: HardeningMode,
    private readonly authorizer: Authorizer,
    private readonly waiter: GraphWaiter,
  ) {}

  /** Undefined for a request that is not judged. */
  async validate(request: AdmissionRequest): Promise<AdmissionDecision | undefined> {
    const { mode, authorizer, waiter } = this;
    if (mode === 'off' || CONFINE_WRITES.exemptGroups.includes(request.group)) return undefined;
    const agent = authorizer.profile.identity.identify(request.caller);
    if (!agent) return undefined;

    const ways = waysToSend(request);
    const ask = (question: AccessRequest): Decision => authorizer.authorize(question);
    const settle = async (question: AccessRequest): Promise<Decision> => waiter.settle(question, ask(question));
    let decision = decisionOf(ways.map((way) => way.map(ask)));
    if (decision.verdict !== 'allow' || decision.dependsOnAbsence) {
      decision = decisionOf(await Promise.all(ways.map((way) => Promise.all(way.map(settle)))));
    }

    const { verdict, rule, hardening } = decision;
    const admitted = { verdict: 'allow', agent, rule, refusal: undefined, hardening } as const;
    if (verdict === 'allow') return admitted;
    if (mode === 'audit') return { ...admitted, hardening: CONFINE_WRITES.mark, mode };
    if (verdict === 'unavailable') return { ...admitted, verdict, refusal: { code: 503, message: decision.reason } };
    const message = `the profile ${authorizer.profile.name} does not allow this write${decision.reason && `: ${decision.reason}`}`;
    const refusal = { code: 403, reason: 'Forbidden', message };
    return { ...admitted, verdict: 'deny', refusal, hardening: hardening ?? CONFINE_WRITES.mark, mode };
  }
}

/** Admission sees what a request does, but not its verb. Each way lists what the authorizer would have been asked. */
function waysToSend(request: AdmissionRequest): AccessRequest[][] {
  const { caller, group, version, resource, subresource, namespace, name } = request;
  const question = (verb: string, differences?: Partial<ResourceAttributes>): AccessRequest => ({
    ...caller,
    attributes: resourceAttributes({ verb, group, version, resource, subresource, namespace, name, ...differences }),
  });
  // Admission shows a Namespace as being inside itself, which only a request with its name is.
  const collection = { name: '', namespace: group === '' && resource === 'namespaces' ? '' : namespace };
  switch (request.operation) {
    case 'CREATE':
      if (subresource !== '') return [[question('create')]];
      // An update or a server-side apply of what is not there needs both verbs.
      return [
        [question('create', collection)],
        ...VERBS_OF.UPDATE.map((verb) => [verb, 'create'].map((one) => question(one))),
      ];
    case 'UPDATE':
      return [[question('update')], [question('patch')]];
    case 'DELETE': {
      // The narrowest selectors that find this object. A Secret's data is no field that can be selected.
      const { metadata, ...fields } = request.oldObject ?? {};
      const selectors = {
        labelSelector: { requirements: requirementsOn(valueAt(metadata, 'labels')) },
        fieldSelector: { requirements: requirementsOn({ ...fields, metadata: { name, namespace }, data: null }) },
      };
      return [[question('delete')], [question('deletecollection', { ...collection, ...selectors })]];
    }
    default:
      return [[question('create')], [question('get')]];
  }
}

/** One for each value that a selector could name: none that is long or deep, or stands in a list. */
function requirementsOn(value: unknown, path: readonly string[] = []): SelectorRequirement[] {
  if (isRecord(value) && path.length < DEEPEST_FIELD) {
    return Object.entries(value).flatMap(([key, inner]) => requirementsOn(inner, [...path, key]));
  }
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') return [];
  return String(value).length > LONGEST_VALUE ? [] : [{ key: path.join('.'), operator: 'In', values: [String(value)] }];
}

/** The write is admitted if, for one of the ways to send it, the authorizer allows every request. */
function decisionOf(ways: readonly (readonly Decision[])[]): Decision {
  return ways
    .map((way) => way.reduce((worst, one) => (merit(one) < merit(worst) ? one : worst)))
    .reduce((best, one) => (merit(one) > merit(best) ? one : best));
}

function merit({ verdict, hardening, dependsOnAbsence }: Decision): number {
  if (verdict === 'allow') return hardening === undefined ? (dependsOnAbsence ? 5 : 6) : 4;
  if (verdict === 'unavailable') return 3;
  // Among refusals, prefer the one whose reason helps most: a hardening rule, then a missing path.
  return hardening === undefined ? (dependsOnAbsence ? 1 : 0) : 2;
}
