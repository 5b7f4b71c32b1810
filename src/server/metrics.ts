import { Counter, exponentialBuckets, Histogram, type Registry } from 'prom-client';
import type { HardeningMark } from '../audit/decision-log/records.js';
import type { GraphWaiter } from '../core/authorizer/graph-waiter.js';
import { kindOf, type Vertex } from '../core/graph/vertex.js';
import type { WatchedKind } from '../core/populator/edge-rules.js';
import { sample } from '../daemon/metrics.js';
import type { EventHandler } from '../kube/informer/store.js';
import type { Runtime } from '../sources/runtime.js';
import { DecisionTally, KeyedHistogram } from './tallies.js';

interface Counted {
  readonly type: string;
  readonly decision: string;
  readonly rule: string;
  readonly hardening?: HardeningMark | undefined;
}

const BUCKETS = exponentialBuckets(0.0001, 2, 12);

/** The webhooks' metrics. Every label value comes from the profile, none from a request. */
export class Metrics {
  private readonly decisions = new DecisionTally();
  private readonly hardeningFindings: Counter;
  private readonly unanswered: Counter;
  private readonly graphUpdates: Histogram;
  private readonly pathChecks: KeyedHistogram;

  constructor(registry: Registry, { authorizer, quarantines }: Runtime, waiter: GraphWaiter) {
    const { profile, populator, paths } = authorizer;
    const counter = (name: string, help: string, labelNames: string[]): Counter =>
      new Counter({ name, help, labelNames, registers: [registry] });
    const histogram = (name: string, help: string): { name: string; help: string; buckets: number[] } => ({
      name: `${profile.histogramPrefix}_${name}`,
      help,
      buckets: BUCKETS,
    });

    const decisionLabels = ['type', 'decision', 'rule'];
    sample(registry, 'seedgate_decisions_total', 'Decisions made.', () => this.decisions.samples(), decisionLabels);
    this.hardeningFindings = counter(
      'seedgate_hardening_findings_total',
      'Requests whose answer hardening changed or would change.',
      ['rule', 'mode', 'decision'],
    );
    this.unanswered = counter('seedgate_unanswered_requests_total', 'Requests that led to no decision.', ['code']);
    this.graphUpdates = new Histogram({
      ...histogram('graph_update_duration_seconds', 'Time to apply one object.'),
      labelNames: ['kind', 'operation'],
      registers: [registry],
    });
    this.pathChecks = new KeyedHistogram(
      registry,
      histogram('graph_path_check_duration_seconds', 'Time to look for a path.'),
      (fromKind) => ({ fromKind, toKind: profile.agentKind }),
    );

    const waits = (): [{ outcome: string }, number][] =>
      Object.entries(waiter.outcomes).map(([outcome, count]) => [{ outcome }, count]);
    sample(registry, 'seedgate_refusal_grace_total', 'Decisions that were to wait for the graph.', waits, ['outcome']);

    sample(registry, 'seedgate_quarantines', 'Clusters under quarantine.', () => quarantines.list().length);
    const isReadable = (): number => Number(quarantines.areKnown());
    sample(registry, 'seedgate_quarantines_readable', 'Whether a new quarantine would be seen.', isReadable);

    const { reach } = paths;
    sample(registry, 'seedgate_graph_vertices', 'Vertices in the graph.', () => populator.graph.vertexCount);
    sample(registry, 'seedgate_graph_edges', 'Edges in the graph.', () => populator.graph.edgeCount);
    sample(registry, 'seedgate_reach_cache_hits_total', 'Look-ups served by the cache.', () => reach.statistics.hits);
    sample(registry, 'seedgate_reach_cache_misses_total', 'Look-ups that searched.', () => reach.statistics.misses);
    sample(registry, 'seedgate_reach_cache_entries', 'Vertices in the cache.', () => reach.cachedVertices);
  }

  countDecision({ type, decision, rule, hardening }: Counted): void {
    this.decisions.count(type, decision, rule);
    if (hardening) this.hardeningFindings.inc({ ...hardening, decision });
  }

  countUnanswered(code: number): void {
    this.unanswered.inc({ code });
  }

  observePathCheck(from: Vertex, ms: number): void {
    this.pathChecks.observe(kindOf(from), ms / 1_000);
  }

  /** Measures how long the handlers before it took, so it goes last in a store's list. */
  handlerFor({ resource: { kind }, updateOperation = 'CreateOrUpdate' }: WatchedKind): EventHandler {
    const observe = (operation: string, startedAt: number): void =>
      this.graphUpdates.observe({ kind, operation }, (performance.now() - startedAt) / 1_000);
    return {
      onUpsert: (_, startedAt) => observe(updateOperation, startedAt),
      onDelete: (_, startedAt) => observe('Delete', startedAt),
    };
  }
}
