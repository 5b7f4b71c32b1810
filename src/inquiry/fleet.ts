import type { FleetProfile } from '../admission/rules.js';
import type { Path } from '../graph/reach.js';
import { partsOf, vertex, type Vertex } from '../graph/vertex.js';
import type { AccessRequest } from '../kube/reviews.js';
import type { Authorizer, Decision } from '../policy/authorizer.js';
import type { Relation } from '../policy/relations.js';
import type { Rbac } from '../rbac/rbac.js';

/** What questions are put to. Every verdict comes from its authorizer. */
export interface Fleet {
  readonly profile: FleetProfile;
  readonly authorizer: Authorizer;
  /** Undefined where roles and bindings are not read at all. */
  readonly rbac?: Rbac | undefined;
  /** Asks what would be allowed if no cluster were quarantined. */
  readonly asIfLifted?: boolean;
}

/** One edge of a path, with the object and field that declare it. */
export interface Hop {
  readonly from: string;
  readonly to: string;
  readonly declaredBy: string;
  readonly field: string;
}

export class GraphNotCurrent extends Error {
  constructor(cause = 'the graph is not synced or is stale') {
    super(`${cause}, so the answer would be incomplete`);
  }
}

export function hopsOf(path: Path<Relation> = []): Hop[] {
  return path.map(({ from, to, owner, label }) => ({ from, to, declaredBy: owner, field: label.field }));
}

export function requireCurrent({ authorizer }: Fleet): void {
  if (!authorizer.isCurrent()) throw new GraphNotCurrent();
  authorizer.landscape.catchUpWithClock();
}

/** An answer to a person says what it could not take into account. */
export function incompleteNotes({ authorizer }: Fleet): string[] {
  return [...authorizer.options.doubts()].flatMap(([kind, doubt]) =>
    doubt === 'unknown'
      ? []
      : [`this answer may be incomplete: ${kind} is ${doubt === 'unserved' ? 'not served' : 'catching up'}`],
  );
}

/** For answers made of many decisions, where one that cannot be made must not pass for a refusal. */
export function allowing({ authorizer, asIfLifted }: Fleet, request: AccessRequest): Decision | undefined {
  const decision = asIfLifted ? authorizer.authorizeUnquarantined(request) : authorizer.authorize(request);
  if (decision.verdict === 'unavailable') throw new GraphNotCurrent(decision.reason);
  return decision.verdict === 'allow' ? decision : undefined;
}

export function agentVertex({ profile }: Fleet, name: string): Vertex {
  return vertex(profile.agentKind, '', name);
}

/** Every agent whose object exists or is referred to, sorted. */
export function knownAgents({ profile, authorizer }: Fleet): string[] {
  const prefix = `${profile.agentKind}:`;
  return namesOf(authorizer.landscape.graph.vertices().filter((key) => key.startsWith(prefix)));
}

/** The agents to which an object has a path, sorted. */
export function agentsReachedFrom({ authorizer }: Fleet, object: Vertex): string[] {
  return namesOf([...authorizer.paths.reach.targets(object)]);
}

function namesOf(agents: readonly Vertex[]): string[] {
  return agents.map((key) => partsOf(key).name).sort();
}
