import type { Policy } from '../../core/authorizer/policy.js';
import { isProbe } from '../../core/authorizer/probe.js';
import { resourceAttributes, type AccessRequest, type UserInfo } from '../../kube/reviews.js';
import { COLLECTION_VERBS } from '../../kube/verbs.js';
import { isRecord, listAt, textAt, valueAt } from '../../util/json.js';
import { LOG_FORMAT_VERSION, type AuthorizationEntry, type Envelope } from '../decision-log/records.js';
import { RecentIds } from './recent-ids.js';

// kube-apiserver's own audit log. An event may hold bodies, and its URI and status may quote them. None of that is kept.

export const AUDIT_VERSION = 'audit.k8s.io/v1';

/** One stage of a request. `time` is that of the stage, by which the log is ordered. */
export interface AuditEvent {
  readonly type: 'event';
  readonly time: string;
  readonly stage: string;
  readonly id: string;
  readonly received: string;
  readonly user: UserInfo;
  readonly impersonated: UserInfo | undefined;
  readonly request: AccessRequest['attributes'];
  readonly decision: string | undefined;
  readonly reason: string;
  readonly code: number | undefined;
  readonly dryRun: boolean;
}

type RequestRecord = Envelope & AuthorizationEntry;

const MAX_OPEN_REQUESTS = 200_000;

/** Undefined if the event lacks a field that every audit event has. */
export function eventOf(value: Record<string, unknown>): AuditEvent | undefined {
  const text = (...keys: string[]): string => textAt(value, ...keys) ?? '';
  const [id, verb, received] = [text('auditID'), text('verb'), text('requestReceivedTimestamp')];
  const time = text('stageTimestamp') || received;
  if (!id || !verb || !isRecord(value.user) || Number.isNaN(Date.parse(time) + Date.parse(received))) return undefined;
  const [, path = '', search] = /^([^?]*)(.*)$/s.exec(text('requestURI')) ?? [];
  const query = new URLSearchParams(search);
  const selector = (name: string): { rawSelector: string } | undefined => {
    const rawSelector = query.get(name);
    return rawSelector && COLLECTION_VERBS.includes(verb) ? { rawSelector } : undefined;
  };
  const ref = (key: string): string => text('objectRef', key);
  // A create's reference is filled in from its body, which may give a namespace to a kind that has none.
  const isOutside = verb === 'create' && path !== '' && !path.includes('/namespaces/');
  const code = valueAt(value, 'responseStatus', 'code');
  return {
    type: 'event',
    time,
    stage: text('stage'),
    id,
    received,
    user: userOf(value.user),
    impersonated: isRecord(value.impersonatedUser) ? userOf(value.impersonatedUser) : undefined,
    request: ref('resource')
      ? resourceAttributes({
          verb,
          group: ref('apiGroup'),
          version: ref('apiVersion'),
          resource: ref('resource'),
          subresource: ref('subresource'),
          namespace: isOutside ? '' : ref('namespace'),
          name: ref('name'),
          fieldSelector: selector('fieldSelector'),
          labelSelector: selector('labelSelector'),
        })
      : { verb, path },
    decision: textAt(value, 'annotations', 'authorization.k8s.io/decision'),
    reason: text('annotations', 'authorization.k8s.io/reason'),
    code: typeof code === 'number' ? code : undefined,
    dryRun: query.has('dryRun'),
  };
}

function userOf(user: Record<string, unknown>): UserInfo {
  const texts = (...keys: string[]): string[] => listAt(user, ...keys).filter((entry) => typeof entry === 'string');
  const keys = Object.keys(isRecord(user.extra) ? user.extra : {});
  return {
    user: textAt(user, 'username') ?? '',
    groups: texts('groups'),
    extra: Object.fromEntries(keys.map((key) => [key, texts('extra', key)])),
  };
}

/** Makes one record of each request, from the first of its events that tells how it went. */
export class RequestTracker {
  /** Unfinished requests: the RequestReceived event, or undefined for a running watch that is already recorded. */
  private readonly open = new Map<string, AuditEvent | undefined>();
  private readonly recorded = new RecentIds();

  constructor(private readonly profiles: () => readonly Policy[]) {}

  take(event: AuditEvent): RequestRecord[] {
    // A client may choose the audit id, so the id alone is not unique.
    const key = `${event.id} ${event.received}`;
    const isRecorded = this.recorded.has(key, '') || (this.open.has(key) && !this.open.get(key));
    if (event.stage === 'RequestReceived') {
      if (!isRecorded) this.open.set(key, event);
      return this.open.size > MAX_OPEN_REQUESTS ? this.unanswered() : [];
    }
    this.recorded.add(key, '');
    if (event.stage === 'ResponseStarted') this.open.set(key, undefined);
    else this.open.delete(key);
    return isRecorded ? [] : [this.recordOf(event)];
  }

  /** Records for the requests whose end is not in the log. */
  unanswered(): RequestRecord[] {
    const events = [...this.open.values()].filter((event) => event !== undefined);
    this.open.clear();
    return events.map((event) => this.recordOf(event));
  }

  private recordOf(event: AuditEvent): RequestRecord {
    const { id, received, user, impersonated, request, decision, reason, code, dryRun } = event;
    const caller = impersonated ?? user;
    const agentOf = (who: UserInfo): string | undefined =>
      this.profiles().flatMap(({ identity }) => identity.identify(who) ?? [])[0]?.name;
    const isRefused = decision === undefined ? code === 401 || code === 403 : decision !== 'allow';
    const isAllowed = decision === 'allow' || (code !== undefined && code < 400);
    return {
      v: LOG_FORMAT_VERSION,
      time: new Date(received).toISOString(),
      instance: 'kube-apiserver',
      profile: '',
      type: 'authorization',
      id,
      user: caller.user,
      groups: caller.groups,
      // A request that an agent makes while impersonating somebody still counts as that agent's.
      agent: agentOf(user) ?? (impersonated && agentOf(impersonated)),
      request,
      decision: isRefused ? 'no-opinion' : isAllowed ? 'allow' : 'unavailable',
      rule: !isRefused && reason.startsWith('RBAC: allowed') ? 'rbac' : 'kube-apiserver',
      reason,
      path: [],
      hardening: undefined,
      probe: (dryRun && isProbe(caller)) || undefined,
      apiServer: { code, dryRun, impersonator: impersonated && { user: user.user, groups: user.groups } },
    };
  }
}
