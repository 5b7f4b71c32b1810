import { Authorizer, type Verdict } from '../core/authorizer/authorizer.js';
import type { Policy } from '../core/authorizer/policy.js';
import { asProbe, readSigned, type ServeStatus } from '../core/authorizer/probe.js';
import { allInState } from '../core/authorizer/staleness.js';
import { GraphPopulator } from '../core/populator/populator.js';
import type { KubeClient } from '../kube/client/client.js';
import { resourceAttributes, SUBJECT_ACCESS_REVIEWS, type ResourceAttributes, type UserInfo } from '../kube/reviews.js';
import { textAt, valueAt } from '../util/json.js';
import type { Connection } from './connection.js';

/** The name of a made-up agent, and a made-up verb. */
export const PROBE = 'seedgate-doctor';

const REAL_AGENTS_TRIED = '3';

export interface ProbeQuestion extends UserInfo {
  readonly attributes: ResourceAttributes;
}

export interface Answer {
  readonly allowed: boolean;
  /** The reason that seedgate gave, if it was asked. */
  readonly own: string | undefined;
  readonly id: string | undefined;
  readonly serve: ServeStatus | undefined;
  /** The reasons of the other authorizers, less RBAC's complaints in a refusal. */
  readonly others: readonly string[];
  /** Why an authorizer could not answer. */
  readonly failure: string | undefined;
}

/** Asks the API server's whole chain of authorizers. */
export async function review(client: KubeClient, { attributes, ...user }: ProbeQuestion): Promise<Answer> {
  const answer = await client.create(SUBJECT_ACCESS_REVIEWS, {}, { spec: { ...user, resourceAttributes: attributes } });
  const allowed = valueAt(answer, 'status', 'allowed') === true;
  const lines = (textAt(answer, 'status', 'reason') ?? '').split('\n');
  const own = lines.findLastIndex((line) => readSigned(line));
  const signed = readSigned(lines[own] ?? '');
  return {
    allowed,
    own: signed?.words,
    id: signed?.id,
    serve: signed?.serve,
    others: lines.filter((line, index) => line !== '' && index !== own && (allowed || !line.startsWith('RBAC:'))),
    failure: textAt(answer, 'status', 'evaluationError'),
  };
}

/** A request that no rule grants. Its name is new each time, which gets it past the API server's cache. */
export function reviewAnew(client: KubeClient, { identity }: Policy, agent: string): Promise<Answer> {
  const attributes = resourceAttributes({ verb: PROBE, resource: PROBE, name: crypto.randomUUID() });
  return review(client, { ...asProbe(identity.userOf(agent)), attributes });
}

export function isAllowedByRbac({ allowed, others: [reason = ''] }: Answer): boolean {
  return allowed && reason.startsWith('RBAC:');
}

/** For each resource, a question that seedgate refuses whatever its graph holds, and the reason that it gives. */
export function refusedQuestions(profile: Policy): { question: ProbeQuestion; reason: string }[] {
  const authorizer = withoutGraph(profile);
  const general = profile.rules.filter(({ role }) => role === undefined);
  return general.flatMap(({ resource: { group, plural } }) => {
    const attributes = resourceAttributes({ verb: PROBE, group, resource: plural, name: PROBE });
    const question = { ...asProbe(profile.identity.userOf(PROBE)), attributes };
    const { verdict, reason } = authorizer.authorize(question);
    return verdict === 'no-opinion' && reason !== '' ? [{ question, reason }] : [];
  });
}

/** A question for each verb that a rule names. */
export function grantedQuestions(profile: Policy, agent = PROBE): ProbeQuestion[] {
  const user = asProbe(profile.identity.userOf(agent));
  return profile.rules.flatMap(({ resource: { group, plural, namespaced }, grants }) => {
    const object = { group, resource: plural, namespace: namespaced ? agent : '', name: agent };
    const verbs = new Set(grants.flatMap((grant) => (grant.verbs === 'any' ? [] : grant.verbs)));
    return [...verbs].map((verb) => ({ ...user, attributes: resourceAttributes({ ...object, verb }) }));
  });
}

/** Questions that get this verdict from a seedgate that has no graph. Those that are `unavailable` rest on it. */
export function questionsWith(verdict: Verdict, profile: Policy, agent = PROBE): ProbeQuestion[] {
  const authorizer = withoutGraph(profile);
  return grantedQuestions(profile, agent).filter((question) => authorizer.authorize(question).verdict === verdict);
}

/** For a dry run that is to reach the admission webhook at `path`: system:masters gets it past every authorizer. */
export function unhinderedAgent({ identity }: Policy, name: string, path: string): UserInfo {
  const agent = identity.userOf(name);
  return asProbe({ ...agent, groups: [...agent.groups, 'system:masters'] }, path);
}

/** The made-up agent, and then a few real ones, for profiles that allow an unknown agent nothing. */
export async function* agentsToAskAs({ client, profile }: Connection): AsyncGenerator<string> {
  yield PROBE;
  if (!profile.agentResource) return;
  const { items } = await client.page(profile.agentResource, { query: { limit: REAL_AGENTS_TRIED } });
  yield* items.map(({ metadata }) => metadata.name);
}

function withoutGraph(profile: Policy): Authorizer {
  const syncStates = allInState(profile.watched, 'unknown');
  return new Authorizer(profile, new GraphPopulator(), { hardening: 'enforce', syncStates: () => syncStates });
}
