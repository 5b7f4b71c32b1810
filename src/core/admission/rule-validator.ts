import { resourceAttributes } from '../../kube/reviews.js';
import type { Authorizer } from '../authorizer/authorizer.js';
import type { GraphWaiter } from '../authorizer/graph-waiter.js';
import type { Agent } from '../authorizer/policy.js';
import { Fields } from '../populator/fields.js';
import { edgeChangeOf } from './edge-changes.js';
import { EdgeQuota } from './edge-quota.js';
import { declaredOnly, remembering, type ApiReaderSource } from './readers.js';
import {
  forbiddenIf,
  LookupError,
  matches,
  resultOf,
  type AdmissionRequest,
  type AdmissionResult,
  type AdmissionRule,
  type AdmissionWebhook,
  type ReviewContext,
} from './rules.js';
import type { AdmissionDecision, Validator } from './validator.js';

interface RuleDecision {
  readonly decision: AdmissionDecision;
  readonly refusedBy?: AdmissionRule;
}

// A rule stops at the first path that it misses, so each further one costs a wait of its own.
const MOST_WAITS = 3;
const NO_AGENT: Agent = { name: '', role: '' };

class UnreadableObject extends Error {}

/** Runs one webhook's rules over a request. */
export class RuleValidator implements Validator {
  readonly path: string;

  private readonly quota: EdgeQuota;

  constructor(
    readonly webhook: AdmissionWebhook,
    private readonly authorizer: Authorizer,
    private readonly apiReader: ApiReaderSource,
    private readonly waiter?: GraphWaiter,
  ) {
    this.path = webhook.path;
    this.quota = new EdgeQuota(authorizer);
  }

  /** Undefined for a caller whom this webhook does not judge. */
  async validate(request: AdmissionRequest): Promise<AdmissionDecision | undefined> {
    const agent = this.authorizer.profile.identity.identify(request.caller);
    if (!agent && this.webhook.callers === 'agents') return undefined;
    const matching = this.webhook.rules.filter((rule) => matches(rule, request));
    if (matching.length === 0) return decided(agent, 'unmatched', this.webhook.unmatched(request));

    const wanting: (() => boolean)[] = [];
    const review = this.reviewOf(request, agent, wanting);
    const change = this.webhook.callers === 'agents' ? review.edgeChange() : undefined;
    const tooLarge = (excess: string): AdmissionDecision =>
      decided(agent, `${request.resource}/edge-limit`, forbiddenIf(excess));
    if (change?.after.excess) return tooLarge(`this object is too large for seedgate: ${change.after.excess}`);

    // An agent can be ahead of the graph, so a denial for want of a path waits for that path.
    let decision = await this.decide(review, matching);
    for (let waits = 0; waits < MOST_WAITS && agent && decision.verdict === 'deny' && wanting.length > 0; waits++) {
      const awaited = wanting.splice(0);
      const hasCome = (): boolean => awaited.some((one) => one());
      // The graph may have moved on during the look-ups.
      if (!hasCome()) await this.waiter?.until(agent.name, hasCome);
      if (!hasCome()) break;
      decision = await this.decide(review, matching);
    }
    const excess = change && decision.verdict === 'allow' ? this.quota.charge(review, change) : undefined;
    return excess === undefined ? decision : tooLarge(excess);
  }

  private async decide(review: ReviewContext, matching: readonly AdmissionRule[]): Promise<AdmissionDecision> {
    const firstRefusal = judgeOf(review);
    const ordinary = matching.filter((rule) => rule.hardening === undefined);
    const plain = await firstRefusal(ordinary);
    const mode = this.authorizer.options.hardening;
    if (mode === 'off') return plain.decision;

    const replacementOf = (rule: AdmissionRule): AdmissionRule =>
      matching.find(({ replaces }) => replaces === rule.id) ?? rule;
    const additions = matching.filter((rule) => rule.hardening !== undefined && rule.replaces === undefined);
    const hardened = await firstRefusal([...ordinary.map(replacementOf), ...additions]);

    const verdicts = [plain.decision.verdict, hardened.decision.verdict];
    if (verdicts.every((verdict) => verdict === 'allow')) return plain.decision;
    // The record names a hardening rule only if that rule changed the verdict, in either direction.
    const turned = verdicts.includes('allow') && verdicts.includes('deny');
    const cause = hardened.refusedBy ?? (plain.refusedBy && replacementOf(plain.refusedBy));
    return { ...(mode === 'enforce' ? hardened : plain).decision, hardening: turned ? cause?.hardening : undefined };
  }

  private reviewOf(request: AdmissionRequest, agent: Agent | undefined, wanting: (() => boolean)[]): ReviewContext {
    const strictly = (object: unknown): Fields =>
      new Fields(object, (problem) => {
        throw new UnreadableObject(problem);
      });
    const { authorizer } = this;
    const { populator, options, profile } = authorizer;
    const watched = profile.watched.find(
      ({ resource }) => resource.group === request.group && resource.plural === request.resource,
    );
    return {
      request,
      agent: agent ?? NO_AGENT,
      object: strictly(request.object),
      oldObject: strictly(request.oldObject),
      apiReader: remembering(declaredOnly(this.apiReader(), this.webhook)),
      lister: {
        get: (resource, name) => populator.objectNamed(resource, name),
        list: (resource) => populator.objectsOf(resource),
        requireCurrent: (...resources) => {
          const unknown = resources.find(({ kind }) => (options.syncStates().get(kind) ?? 'behind') !== 'behind');
          if (unknown) throw new LookupError(`${unknown.plural} are not served, not synced or stale`);
        },
      },
      now: Date.now(),
      authorizer,
      edgeChange() {
        populator.catchUpWithClock();
        return watched && edgeChangeOf(populator, watched, request);
      },
      waitFor: (hasCome) => void wanting.push(hasCome),
      authorize: (attributes) => {
        const question = { ...request.caller, attributes: resourceAttributes(attributes) };
        const decision = authorizer.authorize(question, 'enforce');
        if (decision.verdict === 'unavailable') throw new LookupError(decision.reason);
        if (decision.dependsOnAbsence) wanting.push(() => !authorizer.authorize(question, 'enforce').dependsOnAbsence);
        return decision;
      },
    };
  }
}

/** Makes a function that runs rules in order until one refuses. No rule is run twice on one request. */
function judgeOf(review: ReviewContext): (rules: readonly AdmissionRule[]) => Promise<RuleDecision> {
  const decisions = new Map<AdmissionRule, AdmissionDecision>();
  return async (rules) => {
    let first: AdmissionDecision | undefined;
    for (const rule of rules) {
      const decision = decisions.get(rule) ?? (await apply(rule, review));
      decisions.set(rule, decision);
      if (decision.refusal) return { decision, refusedBy: rule };
      first ??= decision;
    }
    return { decision: first ?? decided(review.agent, `${review.request.resource}/unrestricted`, undefined) };
  };
}

async function apply(rule: AdmissionRule, review: ReviewContext): Promise<AdmissionDecision> {
  const judged = (refusal: AdmissionResult, id = rule.id): AdmissionDecision =>
    decided(review.agent, `${rule.resource.plural}/${id}`, refusal);
  try {
    const refusal = await resultOf(rule.judge, review);
    if (refusal && rule.waiver && (await rule.waiver.applies(review))) return judged(undefined, rule.waiver.id);
    // A rule that replaces an ordinary one refuses much the same writes, so it keeps the product's own message.
    const preface = rule.hardening && !rule.replaces ? `refused by hardening rule ${rule.hardening}: ` : '';
    return judged(refusal && { ...refusal, message: preface + refusal.message });
  } catch (error) {
    if (error instanceof UnreadableObject) {
      return judged({ code: 400, message: `cannot read the object: ${error.message}` });
    }
    if (!(error instanceof LookupError)) throw error;
    return { ...judged({ code: 500, message: `lookup failed: ${error.message}` }), verdict: 'unavailable' };
  }
}

function decided(agent: Agent | undefined, rule: string, refusal: AdmissionResult): AdmissionDecision {
  return {
    verdict: refusal ? 'deny' : 'allow',
    agent: agent === NO_AGENT ? undefined : agent,
    rule,
    refusal,
    hardening: undefined,
  };
}
