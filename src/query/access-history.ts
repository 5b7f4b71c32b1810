import type { History, Snapshot } from '../audit/graph-log/history.js';
import { joined, timesOf, type Span, type TimeSpan } from '../audit/graph-log/spans.js';
import type { Grant, Subject } from '../core/authorizer/policy.js';
import type { Edge, Graph } from '../core/graph/graph.js';
import { kindOf, partsOf, type Vertex } from '../core/graph/vertex.js';
import type { EdgeRule } from '../core/populator/edge-rules.js';
import { resourceAttributes, type UserInfo } from '../kube/reviews.js';
import { AccessLister, type ReachedObject } from './access.js';
import { agentVertex, type QueryContext } from './context.js';
import { generalRights, type GeneralRight } from './general-rights.js';
import { STRANGER } from './who-can.js';

export type During<Thing> = Thing & { readonly inReach: readonly TimeSpan[] };

interface Reached {
  readonly objects: During<ReachedObject>[];
  readonly general: During<GeneralRight>[];
  readonly quarantined: TimeSpan[];
  /** Whether the graph ever knew the agent. */
  readonly wasKnown: boolean;
}

/** Asks again, moment by moment, about only what has changed. */
export class AccessHistory {
  readonly lister: AccessLister;

  /** The grants that rest on another vertex than the object. */
  private readonly subjectGrants: readonly { on: string; needs: Grant['needs']; subject: Subject }[];
  private readonly changed: Edge<EdgeRule>[] = [];

  constructor(
    private readonly context: QueryContext,
    private readonly history: History,
    caller: UserInfo,
  ) {
    this.lister = new AccessLister(context, caller);
    this.subjectGrants = this.lister.rules.flatMap(({ resource, grants, hardenedGrants }) =>
      [...new Set([...grants, ...hardenedGrants])].flatMap(({ needs, subject }) =>
        subject ? { on: resource.kind, needs, subject } : [],
      ),
    );
    this.graph.listen({ edgeChanged: (edge) => this.changed.push(edge), settled: () => undefined });
  }

  /** All that was in reach at any moment, each with all the verbs that it ever had. */
  async reached(): Promise<Reached> {
    const { context, lister } = this;
    const { agent, rules } = lister;
    const { reach } = context.authorizer.paths;
    const target = agentVertex(context, agent.name);
    const objects = new Timeline<ReachedObject>(({ object, resource }) => `${object} ${resource}`, unite);
    const general = new Timeline<GeneralRight>(({ rule, condition }) => `${rule} ${condition}`);
    const quarantined: Span[] = [];
    let reaching = new Set<Vertex>();
    let wasKnown = false;
    // A change at a subject can concern any object.
    const isSubject = (key: Vertex): boolean =>
      this.subjectGrants.some(
        ({ needs, subject }) =>
          subject.kind === kindOf(key) &&
          (subject.ofAgent
            ? subject.ofAgent(agent) === key
            : needs === 'absence' || reaching.has(key) || !!reach.path(key, target)),
      );

    for await (const [moment, touched] of this.moments()) {
      wasKnown ||= this.graph.has(target);
      if (context.quarantines.get(agent.name)) {
        quarantined.push(moment);
        objects.restart();
        general.restart();
      } else if (!touched || touched.some(isSubject)) {
        reaching = new Set([target, ...reach.sources(target)]);
        objects.restart();
        general.restart();
        for (const key of this.graph.vertices()) objects.set(key, lister.objectsAt(key, reaching.has(key)), moment);
        for (const rule of rules) general.set(rule, generalRights(context, rule, agent, reaching), moment);
      } else {
        for (const key of touched) {
          objects.set(key, this.graph.has(key) ? lister.objectsAt(key, !!reach.path(key, target)) : [], moment);
        }
      }
      objects.until = general.until = moment.to;
    }
    return { objects: objects.all(), general: general.all(), quarantined: joined(quarantined).map(timesOf), wasKnown };
  }

  /** The other agents that had a right to each of these at any moment. */
  async sharers(keys: readonly Vertex[]): Promise<Map<Vertex, Set<string>>> {
    const sharers = new Map(keys.map((key) => [key, new Set<string>()]));
    const { agent } = this.lister;
    // What each one rests on: its own vertex and the subjects of its grants, or their kind where they vary by agent.
    const concerned = new Map<string, Vertex[]>(keys.map((key) => [key, [key]]));
    for (const key of keys) {
      const asked = resourceAttributes(partsOf(key));
      for (const { subject } of this.subjectGrants.filter(({ on }) => on === kindOf(key))) {
        const about = subject.of(asked, agent);
        const input = about === subject.of(asked, { ...agent, name: STRANGER }) ? about : subject.kind;
        if (!concerned.get(input)?.push(key)) concerned.set(input, [key]);
      }
    }
    // A grant by name counts only for an agent that the graph knows.
    let agents = new Set<Vertex>();
    const isAgent = (key: Vertex): boolean => kindOf(key) === this.context.profile.agentKind;

    for await (const [, touched] of this.moments()) {
      let due = touched?.flatMap((key) => [...(concerned.get(key) ?? []), ...(concerned.get(kindOf(key)) ?? [])]);
      if (!touched) agents = new Set(this.graph.vertices().filter(isAgent));
      for (const key of touched?.filter((one) => isAgent(one) && !agents.has(one)) ?? []) {
        agents.add(key);
        due = undefined;
      }
      for (const key of new Set(due ?? keys))
        for (const name of this.lister.sharersOf(key)) sharers.get(key)?.add(name);
    }
    return sharers;
  }

  private get graph(): Graph<EdgeRule> {
    return this.context.authorizer.populator.graph;
  }

  /** Each with the vertices whose paths, or whose being there, may have changed. Undefined stands for all. */
  private async *moments(): AsyncGenerator<[Snapshot, Vertex[] | undefined]> {
    for await (const moment of this.history.moments(this.context.authorizer.populator)) {
      const edges = this.changed.splice(0);
      const touched = moment.isAnew ? undefined : new Set(edges.map(({ from }) => from));
      for (const key of touched ?? []) for (const { from } of this.graph.edgesInto(key)) touched?.add(from);
      for (const key of [...edges.map(({ to }) => to), moment.object]) if (key) touched?.add(key);
      yield [moment, touched && [...touched]];
    }
  }
}

/** When each thing was found. Things are found in places, and a place is looked at anew as a whole. */
class Timeline<Thing> {
  /** The end of the last moment. */
  until = 0;

  private readonly found = new Map<string, { thing: Thing; spans: Span[] }>();
  private readonly open = new Map<unknown, { from: number; spans: Span[][] }>();

  constructor(
    private readonly idOf: (thing: Thing) => string,
    private readonly merge: (earlier: Thing, later: Thing) => Thing = (earlier) => earlier,
  ) {}

  set(place: unknown, things: readonly Thing[], { from }: Snapshot): void {
    this.close(place);
    const spans = things.map((thing) => {
      const known = this.found.get(this.idOf(thing));
      const entry = { thing: known ? this.merge(known.thing, thing) : thing, spans: known?.spans ?? [] };
      this.found.set(this.idOf(thing), entry);
      return entry.spans;
    });
    if (spans.length > 0) this.open.set(place, { from, spans });
  }

  restart(): void {
    for (const place of this.open.keys()) this.close(place);
  }

  all(): During<Thing>[] {
    this.restart();
    return [...this.found.values()].map(({ thing, spans }) => ({ ...thing, inReach: joined(spans).map(timesOf) }));
  }

  private close(place: unknown): void {
    const { from = 0, spans = [] } = this.open.get(place) ?? {};
    for (const ofThing of spans) ofThing.push({ from, to: this.until });
    this.open.delete(place);
  }
}

function unite(a: ReachedObject, b: ReachedObject): ReachedObject {
  const both = (x: readonly string[] = [], y: readonly string[] = []): string[] => [...new Set([...x, ...y])];
  const parts = both(Object.keys(a.subresources), Object.keys(b.subresources));
  return {
    ...a,
    verbs: both(a.verbs, b.verbs),
    subresources: Object.fromEntries(parts.map((part) => [part, both(a.subresources[part], b.subresources[part])])),
    marked: both(a.marked, b.marked),
  };
}
