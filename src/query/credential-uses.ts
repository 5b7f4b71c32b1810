import { overlap, timesOf, without, type Span, type TimeSpan } from '../audit/graph-log/spans.js';
import type { DecisionRecord } from '../audit/reader/log-reader.js';
import { apiServerPart, mayHaveSucceeded } from '../audit/reports/rows.js';
import { vertex, type Vertex } from '../core/graph/vertex.js';
import { qualifiedResource, type ApiResource } from '../kube/objects.js';
import { SECRETS } from '../kube/resources.js';
import { REVEALING_VERBS, WRITE_VERBS } from '../kube/verbs.js';

/** Stands for the name or namespace where a request has none, as in a list of all Secrets. */
const ALL = '*';
// Unless the client asks for more, kube-apiserver ends a watch within this time.
const LONGEST_WATCH_MS = 3_600_000;
// Agents renew their leases far more often, so a longer silence means that a file is missing.
const LONGEST_SILENCE_MS = 600_000;

export interface Credential {
  readonly object: string;
  readonly resource: string;
  readonly namespace: string;
  readonly name: string;
}

type Use = 'disclosed' | 'changed';

/** What one cluster's callers did to credentials in a span of time, as logs of requests tell. */
export class CredentialUses {
  readonly used = new Map<Vertex, Credential & Partial<Record<Use, Span>>>();
  /** The servers that wrote the logs. */
  readonly instances = new Set<string>();

  private readonly covered: { from: number; to: number }[] = [];

  constructor(
    private readonly agent: string,
    private readonly span: Span,
    private readonly kinds: readonly ApiResource[],
  ) {}

  /** The spans of time that the logs do not cover. */
  get gaps(): Span[] {
    return without(this.span, this.covered);
  }

  add(record: DecisionRecord): void {
    const time = Date.parse(record.time);
    const last = this.covered.at(-1);
    if (last && time >= last.from && time - last.to <= LONGEST_SILENCE_MS) last.to = Math.max(last.to, time);
    else this.covered.push({ from: time, to: time });
    this.instances.add(record.instance);

    const { request } = record;
    if (record.agent !== this.agent || record.probe || !('resource' in request) || !mayHaveSucceeded(record)) return;
    const { verb, subresource } = request;
    const kind = this.kinds.find(({ plural, group }) => plural === request.resource && group === request.group);
    const [during] = overlap({ from: time, to: time + (verb === 'watch' ? LONGEST_WATCH_MS : 0) }, this.span);
    // An authorizer does not see the name in a create, so the admission record of the same request is used.
    if (!kind || !during || (verb === 'create' && request.name === '')) return;
    const isDryRun = record.type === 'authorization' ? apiServerPart(record)?.dryRun : record.request.dryRun;
    const holdsData = kind.kind.endsWith(SECRETS.kind) && REVEALING_VERBS.includes(verb);
    const note = (use: Use): void => {
      const [namespace, name] = [kind.namespaced ? request.namespace || ALL : '', request.name || ALL];
      const object = vertex(kind.kind, namespace, name);
      const resource = qualifiedResource(kind.plural, kind.group);
      const known = this.used.get(object) ?? { object, resource, namespace, name };
      this.used.set(object, { ...known, [use]: hull([known[use], { from: during.from, to: during.from }]) });
    };
    if (record.type === 'authorization' && (holdsData || subresource === 'token')) note('disclosed');
    if (WRITE_VERBS.includes(verb) && subresource === '' && !isDryRun) note('changed');
  }

  /** When a credential was disclosed and changed, from first to last. A list of its whole kind counts too. */
  of({ resource, namespace, name }: Credential): Record<Use, TimeSpan | false> {
    const kind = this.kinds.find(({ plural, group }) => qualifiedResource(plural, group) === resource)?.kind ?? '';
    const uses = [namespace, ALL].flatMap((where) =>
      [name, ALL].map((what) => this.used.get(vertex(kind, where, what))),
    );
    const when = (use: Use): TimeSpan | false => {
      const span = hull(uses.map((one) => one?.[use]));
      return span ? timesOf(span) : false;
    };
    return { disclosed: when('disclosed'), changed: when('changed') };
  }
}

function hull(spans: readonly (Span | undefined)[]): Span | undefined {
  const times = spans.flatMap((span) => (span ? [span.from, span.to] : []));
  return times.length > 0 ? { from: Math.min(...times), to: Math.max(...times) } : undefined;
}
