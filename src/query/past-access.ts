import type { History } from '../audit/graph-log/history.js';
import { describeSpans, timesOf, type Span, type TimeSpan } from '../audit/graph-log/spans.js';
import { LogReader, problemsOf } from '../audit/reader/log-reader.js';
import type { Vertex } from '../core/graph/vertex.js';
import { SECRETS, SERVICE_ACCOUNTS } from '../kube/resources.js';
import type { UserInfo } from '../kube/reviews.js';
import type { LineBatch } from '../util/log-lines.js';
import { credentialsFirst, isCredential, otherRoleNotes, type ReachedObject } from './access.js';
import { AccessHistory, type During } from './access-history.js';
import { agentVertex, type QueryContext } from './context.js';
import { CredentialUses } from './credential-uses.js';
import type { GeneralRight } from './general-rights.js';

/** A credential has `disclosed` and `changed` where logs of requests were given. */
export type ExposedObject = During<ReachedObject> & Partial<ReturnType<CredentialUses['of']>>;

export interface PastAccess extends TimeSpan {
  readonly agent: string;
  readonly role: string;
  readonly objects: readonly ExposedObject[];
  readonly general: readonly During<GeneralRight>[];
  readonly quarantined: readonly TimeSpan[];
  /** Why the answer may be incomplete. */
  readonly warnings: readonly string[];
  readonly notes: readonly string[];
}

/** All that one caller could reach at any moment of the past, and what `logs` say that its cluster did with it. */
export async function pastAccess(
  context: QueryContext,
  history: History,
  caller: UserInfo,
  logs: readonly AsyncIterable<LineBatch>[],
): Promise<PastAccess> {
  const accessHistory = new AccessHistory(context, history, caller);
  const { agent, rules } = accessHistory.lister;
  const kinds = [SECRETS, SERVICE_ACCOUNTS, ...rules.filter(isCredential).map(({ resource }) => resource)];
  const uses = new CredentialUses(agent.name, history.span, kinds);
  const reader = new LogReader(() => [context.profile]);
  for await (const records of reader.read(logs)) for (const record of records) uses.add(record);

  const { objects, general, quarantined, wasKnown } = await accessHistory.reached();
  // The logs may show credentials that no path led to, reached through RBAC or a grant on a whole namespace.
  const reached = new Set(objects.map(({ object }) => object));
  for (const { object, resource, namespace, name } of uses.used.values()) {
    const rights = { verbs: [], subresources: {}, marked: [], credential: true, sharedWith: [], inReach: [] };
    if (!reached.has(object)) objects.push({ object, resource, namespace, name, ...rights });
  }
  const credentials = objects.filter(({ credential }) => credential);
  const sharers = await accessHistory.sharers(credentials.map(({ object }) => object as Vertex));

  const during = (spans: readonly Span[], what: string): string[] =>
    spans.length > 0 ? [`${what}: ${describeSpans(spans)}`] : [];
  const withoutLog = uses.instances.has('kube-apiserver')
    ? []
    : history.instances.filter((one) => !uses.instances.has(one));
  const warnings = [
    ...during(history.gaps, 'the graph log does not cover, so more may have been in reach'),
    ...during(history.stale, 'the graph was stale, and may have differed from the hub'),
    ...(logs.length === 0
      ? []
      : [
          ...during(uses.gaps, 'the logs of requests do not cover, so more may have been disclosed or changed'),
          ...(withoutLog.length > 0 ? [`no decision log of ${withoutLog.join(', ')} was given`] : []),
          ...problemsOf(reader.health),
        ]),
  ];
  if (objects.length === 0 && history.gaps.length > 0) throw new Error(warnings[0]);
  return {
    agent: agent.name,
    role: agent.role,
    ...timesOf(history.span),
    objects: objects
      .map((one) => ({
        ...one,
        sharedWith: [...(sharers.get(one.object as Vertex) ?? [])].sort(),
        ...(one.credential && logs.length > 0 && uses.of(one)),
      }))
      .sort(credentialsFirst),
    general,
    quarantined,
    warnings,
    notes: [
      ...(wasKnown ? [] : [`${agentVertex(context, agent.name)} did not exist, and nothing referred to it`]),
      ...otherRoleNotes(context, agent),
      "a graph log holds no RBAC bindings; kube-apiserver's audit log (--log) shows what was done through them",
    ],
  };
}
