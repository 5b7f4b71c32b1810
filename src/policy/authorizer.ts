import type { Path } from '../graph/reach.js';
import { vertex, type Vertex } from '../graph/vertex.js';
import type { AccessRequest, ResourceAttributes } from '../kube/reviews.js';
import { ApprovedReferences } from './approved-references.js';
import { SCHEMA_AWAITED } from './field-reads.js';
import type { Landscape } from './landscape.js';
import { Paths } from './paths.js';
import type { Agent, Grant, HardeningMode, Profile, ResourceRule } from './profile.js';
import { NOT_KNOWN, QUARANTINE_RULE, QUARANTINED, Quarantines } from './quarantines.js';
import type { Relation } from './relations.js';
import { Reliance, type Doubts } from './reliance.js';
import { covers, requestedVertex, RuleTable } from './rule-table.js';

export type Verdict = 'allow' | 'no-opinion' | 'unavailable';

export interface Decision {
  readonly verdict: Verdict;
  /** Undefined when the caller is not an agent. */
  readonly agent: Agent | undefined;
  /** The grant that allowed, or the check that refused. */
  readonly rule: string;
  /** The grant that allowed. */
  readonly grant?: Grant | undefined;
  /** What the caller is told. */
  readonly reason: string;
  /** The vertex from which a path was sought, if one was. */
  readonly subject?: Vertex | undefined;
  /** The edges from the subject to the agent that justify an allow. */
  readonly path?: Path<Relation> | undefined;
  /** The hardening rule that refused the request or, where it was allowed, would refuse it under `enforce`. */
  readonly hardening?: string | undefined;
  /** A refusal for want of a path, or an allow for want of an object: an event on its way could change it. */
  readonly restsOnLack?: boolean;
}

/** Why admission would not see a write that is safe only with it. */
export interface AdmissionGap {
  readonly verdict: Exclude<Verdict, 'allow'>;
  readonly reason: string;
}

/** Names the decisions that such a gap makes. */
export const UNREGISTERED_RULE = 'unregistered';

export interface AuthorizerOptions {
  readonly hardening: HardeningMode;
  doubts(): Doubts;
}

/** What a list of grants makes of a request. Without a grant, none held. */
interface Finding {
  readonly grant: Grant | undefined;
  readonly subject: Vertex | undefined;
  readonly path: Path<Relation> | undefined;
  /** A grant that might have held, had the kinds that it rests on been current. */
  readonly undecided: Grant | undefined;
}

type PathFinder = (from: Vertex, agent: Vertex, verb: string) => Path<Relation> | undefined;

/** The one decision function, behind the webhook and every command. Synchronous and free of I/O. */
export class Authorizer {
  readonly table: RuleTable;
  readonly paths: Paths;
  readonly quarantines = new Quarantines();
  readonly approvedReferences = new ApprovedReferences();
  /** The registration is assumed, unless a server follows it. */
  admissionGap: (asked: ResourceAttributes) => AdmissionGap | undefined = () => undefined;
  /** Whether the request is a write that admission would judge by fields that have not been checked yet. */
  awaitsSchema: (asked: ResourceAttributes) => boolean = () => false;

  private readonly reliance: Reliance;
  private readonly anyPath: PathFinder = (from, agent, verb) => this.paths.path(from, agent, verb);
  private readonly hardenedPath: PathFinder = (from, agent, verb) => this.paths.hardened.path(from, agent, verb);

  constructor(
    readonly profile: Profile,
    readonly landscape: Landscape,
    readonly options: AuthorizerOptions,
  ) {
    this.table = new RuleTable(profile.rules);
    this.paths = new Paths(landscape.graph, profile);
    this.reliance = new Reliance(profile.watched, landscape);
  }

  /** Whether every kind is listed and recent, as answers about the whole graph need. */
  isCurrent(): boolean {
    return ![...this.options.doubts().values()].includes('unknown');
  }

  authorize(request: AccessRequest, mode: HardeningMode = this.options.hardening): Decision {
    const agent = this.profile.identity.identify(request);
    if (!agent) return refused(agent, 'not-an-agent', '');
    if (this.quarantines.get(agent.name)) return refused(agent, QUARANTINE_RULE, QUARANTINED);
    const decision = this.decide(agent, request.attributes, mode);
    if (decision.verdict !== 'allow') return decision;
    if (!this.quarantines.areKnown()) return { ...refused(agent, QUARANTINE_RULE, NOT_KNOWN), verdict: 'unavailable' };
    const gap = mode !== 'off' && 'resource' in request.attributes ? this.admissionGap(request.attributes) : undefined;
    if (!gap) return decision;
    if (mode === 'enforce') return { ...refused(agent, UNREGISTERED_RULE, gap.reason), verdict: gap.verdict };
    return { ...decision, hardening: decision.hardening ?? UNREGISTERED_RULE };
  }

  /** For telling people what a quarantine withholds. No request is answered by this. */
  authorizeUnquarantined(request: AccessRequest): Decision {
    const agent = this.profile.identity.identify(request);
    return agent ? this.decide(agent, request.attributes, this.options.hardening) : this.authorize(request);
  }

  private decide(agent: Agent, asked: AccessRequest['attributes'], mode: HardeningMode): Decision {
    if (!('resource' in asked)) return refused(agent, 'non-resource', '');
    const rule = this.table.find(asked.group, asked.resource, agent);
    if (!rule) return refused(agent, 'unknown-resource', '');
    if (this.awaitsSchema(asked)) return { ...refused(agent, 'schema', SCHEMA_AWAITED), verdict: 'unavailable' };

    const found = this.examine(rule, rule.grants, asked, agent, this.anyPath);
    if (!found.grant) {
      if (found.undecided) return this.unavailable(agent, found.undecided);
      const refusal = rule.refusals.find((candidate) => candidate.applies(asked, agent));
      const name = `${asked.resource}/${refusal?.id ?? 'no-grant'}`;
      return refused(agent, name, refusal?.reason(asked, agent) ?? '', found);
    }
    if (mode === 'off') return allowed(agent, found.grant, found);
    const limit = found.path && this.paths.hardened.limitOnPath(found.path, asked.verb);
    const objection = found.grant.withdrawnBy ?? limit?.hardening;
    if (objection === undefined) return allowed(agent, found.grant, found);

    // That way in is closed under hardening, but another may be open.
    const safe = this.examine(rule, rule.hardenedGrants, asked, agent, this.hardenedPath);
    if (safe.grant) return allowed(agent, safe.grant, safe);
    if (mode === 'audit') {
      return allowed(agent, found.grant, found, safe.undecided ? undefined : objection);
    }
    if (safe.undecided) return this.unavailable(agent, safe.undecided);
    const reason = `refused by hardening rule ${objection}${limit?.advice ? `: ${limit.advice}` : ''}`;
    const refusal = refused(agent, `${asked.resource}/hardening`, reason, safe);
    return { ...refusal, subject: found.subject, hardening: objection };
  }

  private unavailable(agent: Agent, grant: Grant): Decision {
    const reason = this.isCurrent()
      ? "seedgate's graph may be incomplete, as a kind is not served or its watch is broken"
      : "seedgate's graph is not synced or is stale";
    return { ...refused(agent, grant.name, reason), verdict: 'unavailable' };
  }

  private examine(
    rule: ResourceRule,
    grants: readonly Grant[],
    asked: ResourceAttributes,
    agent: Agent,
    findPath: PathFinder,
  ): Finding {
    let undecided: Grant | undefined;
    let sought: Vertex | undefined;
    for (const grant of grants) {
      if (!covers(grant, asked, agent)) continue;
      const unconditional = { grant, subject: undefined, path: undefined, undecided: undefined };
      if (grant.needs === undefined) return unconditional;
      const doubts = this.options.doubts();
      this.landscape.catchUpWithClock();
      const subject = grant.subject?.of(asked, agent) ?? requestedVertex(rule.resource, asked);
      if (grant.needs === 'absence') {
        const isPresent = !this.landscape.lacks(subject);
        if (!isPresent && this.reliance.trustsAbsence(subject, doubts)) return unconditional;
        if (!isPresent || !this.reliance.trustsPresence(subject, doubts)) undecided = grant;
        continue;
      }
      const path = findPath(subject, vertex(this.profile.agentKind, '', agent.name), asked.verb);
      if (path && this.reliance.trustsPath(subject, path, doubts))
        return { grant, subject, path, undecided: undefined };
      if (path || !this.reliance.trustsNoPath(subject, doubts)) undecided = grant;
      sought ??= subject;
    }
    return { grant: undefined, subject: sought, path: undefined, undecided };
  }
}

function allowed(agent: Agent, grant: Grant, { subject, path }: Finding, hardening?: string): Decision {
  const restsOnLack = grant.needs === 'absence';
  return { verdict: 'allow', agent, rule: grant.name, grant, reason: '', subject, path, hardening, restsOnLack };
}

function refused(agent: Agent | undefined, rule: string, reason: string, { subject }: Partial<Finding> = {}): Decision {
  const restsOnLack = subject !== undefined;
  return {
    verdict: 'no-opinion',
    agent,
    rule,
    grant: undefined,
    reason,
    subject,
    path: undefined,
    hardening: undefined,
    restsOnLack,
  };
}

/** The objects along an allow's path, from the subject to the agent. Empty where no path was needed. */
export function chainOf({ subject, path }: Decision): Vertex[] {
  return subject && path ? [subject, ...path.map((edge) => edge.to)] : [];
}
