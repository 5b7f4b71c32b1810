import { resourceAttributes } from '../kube/reviews.js';
import type { Authorizer } from '../policy/authorizer.js';
import { Fields } from '../policy/fields.js';
import type { Grace } from '../policy/grace.js';
import type { Agent, HardeningMode } from '../policy/profile.js';
import { edgeChangeOf } from './edge-changes.js';
import { EdgeQuota } from './edge-quota.js';
import { declaredOnly, remembering, type LookupSource } from './lookups.js';
import {
  forbiddenIf,
  judgementOf,
  LookupError,
  matches,
  type AdmissionRequest,
  type AdmissionRule,
  type AdmissionWebhook,
  type Case,
  type Judgement,
} from './rules.js';

export interface AdmissionDecision {
  /** `unavailable` refuses too: a look-up failed. */
  readonly verdict: 'allow' | 'deny' | 'unavailable';
  readonly agent: Agent | undefined;
  readonly rule: string;
  readonly rejection: Judgement;
  /** The hardening rule that decided or, under `audit`, that would have answered otherwise. */
  readonly hardening: string | undefined;
  /** The mode of that mark, where it is not the server's hardening mode. */
  readonly mode?: HardeningMode;
}

interface Outcome {
  readonly decision: AdmissionDecision;
  readonly refusedBy?: AdmissionRule;
}

// A rule stops at the first path that it misses, so each further one costs a wait of its own.
const MOST_WAITS = 3;
const NO_AGENT: Agent = { name: '', role: '' };

class UnreadableObject extends Error {}

/** Runs one webhook's rules over a request. */
export class Admitter {
  private readonly quota: EdgeQuota;

  constructor(
    readonly webhook: AdmissionWebhook,
    private readonly authorizer: Authorizer,
    private readonly lookups: LookupSource,
    private readonly grace?: Grace,
  ) {
    this.quota = new EdgeQuota(authorizer);
  }

  /** Undefined for a caller whom this webhook does not judge. */
  async admit(request: AdmissionRequest): Promise<AdmissionDecision | undefined> {
    const agent = this.authorizer.profile.identity.identify(request.caller);
    if (!agent && this.webhook.callers === 'agents') return undefined;
    const matching = this.webhook.rules.filter((rule) => matches(rule, request));
    if (matching.length === 0) return decided(agent, 'unmatched', this.webhook.unmatched(request));

    const wanting: (() => boolean)[] = [];
    const subject = this.caseOf(request, agent, wanting);
    const change = this.webhook.callers === 'agents' ? subject.edgeChange() : undefined;
    const tooLarge = (excess: string): AdmissionDecision =>
      decided(agent, `${request.resource}/edge-limit`, forbiddenIf(excess));
    if (change?.after.excess) return tooLarge(`this object is too large for seedgate: ${change.after.excess}`);

    // An agent can be ahead of the graph, so a denial for want of a path waits for that path.
    let decision = await this.decide(subject, matching);
    for (let waits = 0; waits < MOST_WAITS && agent && decision.verdict === 'deny' && wanting.length > 0; waits++) {
      const awaited = wanting.splice(0);
      const hasCome = (): boolean => awaited.some((one) => one());
      // The graph may have moved on during the look-ups.
      if (!hasCome()) await this.grace?.until(agent.name, hasCome);
      if (!hasCome()) break;
      decision = await this.decide(subject, matching);
    }
    const excess = change && decision.verdict === 'allow' ? this.quota.charge(subject, change) : undefined;
    return excess === undefined ? decision : tooLarge(excess);
  }

  private async decide(subject: Case, matching: readonly AdmissionRule[]): Promise<AdmissionDecision> {
    const firstRefusal = judgeOf(subject);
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
    // Hardening gets the credit only where it turns an allow into a denial, or by a replacement the other way round.
    const turned = verdicts.includes('allow') && verdicts.includes('deny');
    const cause = hardened.refusedBy ?? (plain.refusedBy && replacementOf(plain.refusedBy));
    return { ...(mode === 'enforce' ? hardened : plain).decision, hardening: turned ? cause?.hardening : undefined };
  }

  private caseOf(request: AdmissionRequest, agent: Agent | undefined, wanting: (() => boolean)[]): Case {
    const strictly = (object: unknown): Fields =>
      new Fields(object, (problem) => {
        throw new UnreadableObject(problem);
      });
    const { authorizer } = this;
    const { landscape, options, profile } = authorizer;
    const watched = profile.watched.find(
      ({ resource }) => resource.group === request.group && resource.plural === request.resource,
    );
    return {
      request,
      agent: agent ?? NO_AGENT,
      object: strictly(request.object),
      oldObject: strictly(request.oldObject),
      lookups: remembering(declaredOnly(this.lookups(), this.webhook)),
      mirrored: {
        get: (resource, name) => landscape.objectNamed(resource, name),
        list: (resource) => landscape.objectsOf(resource),
        requireCurrent: (...resources) => {
          const unknown = resources.find(({ kind }) => (options.doubts().get(kind) ?? 'behind') !== 'behind');
          if (unknown) throw new LookupError(`${unknown.plural} are not served, not synced or stale`);
        },
      },
      now: Date.now(),
      authorizer,
      edgeChange() {
        landscape.catchUpWithClock();
        return watched && edgeChangeOf(landscape, watched, request);
      },
      waitFor: (hasCome) => void wanting.push(hasCome),
      authorize: (attributes) => {
        const question = { ...request.caller, attributes: resourceAttributes(attributes) };
        const decision = authorizer.authorize(question, 'enforce');
        if (decision.verdict === 'unavailable') throw new LookupError(decision.reason);
        if (decision.restsOnLack) wanting.push(() => !authorizer.authorize(question, 'enforce').restsOnLack);
        return decision;
      },
    };
  }
}

/** Makes a function that runs rules in order until one refuses. No rule is run twice on the case. */
function judgeOf(subject: Case): (rules: readonly AdmissionRule[]) => Promise<Outcome> {
  const decisions = new Map<AdmissionRule, AdmissionDecision>();
  return async (rules) => {
    let first: AdmissionDecision | undefined;
    for (const rule of rules) {
      const decision = decisions.get(rule) ?? (await apply(rule, subject));
      decisions.set(rule, decision);
      if (decision.rejection) return { decision, refusedBy: rule };
      first ??= decision;
    }
    return { decision: first ?? decided(subject.agent, `${subject.request.resource}/unrestricted`, undefined) };
  };
}

async function apply(rule: AdmissionRule, subject: Case): Promise<AdmissionDecision> {
  const judged = (rejection: Judgement, id = rule.id): AdmissionDecision =>
    decided(subject.agent, `${rule.resource.plural}/${id}`, rejection);
  try {
    const rejection = await judgementOf(rule.judge, subject);
    if (rejection && rule.waiver && (await rule.waiver.applies(subject))) return judged(undefined, rule.waiver.id);
    // A replacement mostly refuses what the ordinary rule does, and keeps its words.
    const preface = rule.hardening && !rule.replaces ? `refused by hardening rule ${rule.hardening}: ` : '';
    return judged(rejection && { ...rejection, message: preface + rejection.message });
  } catch (error) {
    if (error instanceof UnreadableObject) {
      return judged({ code: 400, message: `cannot read the object: ${error.message}` });
    }
    if (!(error instanceof LookupError)) throw error;
    return { ...judged({ code: 500, message: `lookup failed: ${error.message}` }), verdict: 'unavailable' };
  }
}

function decided(agent: Agent | undefined, rule: string, rejection: Judgement): AdmissionDecision {
  return {
    verdict: rejection ? 'deny' : 'allow',
    agent: agent === NO_AGENT ? undefined : agent,
    rule,
    rejection,
    hardening: undefined,
  };
}
