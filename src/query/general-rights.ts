import { forAgent, type Agent, type Grant, type HardeningMode, type ResourceRule } from '../core/authorizer/policy.js';
import { kindOf, type Vertex } from '../core/graph/vertex.js';
import { qualifiedResource } from '../kube/objects.js';
import { agentVertex, type QueryContext } from './context.js';
import { conditionOf } from './grant-text.js';

/** What an agent may do to objects that need no path of their own, and so cannot all be listed. */
export interface GeneralRight {
  readonly resource: string;
  readonly rule: string;
  readonly verbs: Grant['verbs'];
  readonly subresources: Grant['subresources'];
  readonly condition: string;
  /** The hardening rule that withdraws this under `enforce`. */
  readonly hardening: string | undefined;
}

/** `reaching` holds every vertex with a path to the agent. */
export function generalRights(
  context: QueryContext,
  rule: ResourceRule,
  agent: Agent,
  reaching: Set<Vertex>,
): GeneralRight[] {
  const mode = context.authorizer.options.hardening;
  return grantsUnder(mode, rule).flatMap((grant) => {
    const condition = conditionInForce(context, grant, agent, reaching);
    if (condition === undefined) return [];
    return {
      resource: qualifiedResource(rule.resource.plural, rule.resource.group),
      rule: grant.name,
      verbs: grant.verbs,
      subresources: grant.subresources,
      condition: forAgent(condition, agent.name),
      hardening: mode === 'audit' ? grant.withdrawnBy : undefined,
    };
  });
}

function grantsUnder(mode: HardeningMode, { grants, hardenedGrants }: ResourceRule): readonly Grant[] {
  // Hardening's exceptions only keep parts of withdrawn grants. If it withdraws none here, it changes nothing.
  if (mode === 'off' || grants.every(({ withdrawnBy }) => withdrawnBy === undefined)) return grants;
  return mode === 'enforce' ? hardenedGrants : [...new Set([...grants, ...hardenedGrants])];
}

/** The grant's condition in words. Undefined if this agent does not meet it, or the object itself needs a path. */
function conditionInForce(
  context: QueryContext,
  grant: Grant,
  agent: Agent,
  reaching: Set<Vertex>,
): string | undefined {
  const { needs, subject } = grant;
  if (!needs || !subject) return needs === 'path' ? undefined : conditionOf(grant);

  const state = subject.ofAgent?.(agent);
  if (state) {
    const { populator, paths } = context.authorizer;
    const holds = needs === 'path' ? paths.reach.path(state, agentVertex(context, agent.name)) : populator.lacks(state);
    return holds ? (grant.when?.text ?? conditionOf(grant)) : undefined;
  }
  if (needs === 'absence') return conditionOf(grant);
  const subjects = [...reaching].filter((key) => kindOf(key) === subject.kind).sort();
  return subjects.length > 0 ? `${conditionOf(grant)}: ${subjects.join(', ')}` : undefined;
}
