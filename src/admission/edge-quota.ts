import { LRUCache } from 'lru-cache';
import { partsOf, vertex, type Vertex } from '../graph/vertex.js';
import type { ApiResource } from '../kube/objects.js';
import { resourceAttributes } from '../kube/reviews.js';
import type { Authorizer } from '../policy/authorizer.js';
import { keyOf } from '../policy/landscape.js';
import { AGENT_LIMIT, type Cost } from '../policy/limits.js';
import { hasSubresource, hasVerb } from '../policy/rule-table.js';
import type { EdgeChange } from './edge-changes.js';
import { VERBS_OF, type Case } from './rules.js';

interface Usage {
  /** Of the objects that lead to the agent, or that it may change. */
  own: Cost;
  /** Of the others that lead to no agent. Any agent may have made them. */
  unclaimed: Cost;
}

const NO_COST: Cost = { edges: 0, bytes: 0 };
// Counting visits every object. In between, admitted writes are added, which also covers those not yet in the graph.
const RECOUNT_AFTER_MS = 5_000;

/** Keeps all the objects that one agent can create within AGENT_LIMIT. */
export class EdgeQuota {
  private readonly usages = new LRUCache<string, Usage>({ max: 1_000, ttl: RECOUNT_AFTER_MS });
  private readonly creatable: readonly ApiResource[];

  constructor(private readonly authorizer: Authorizer) {
    const { watched, rules } = authorizer.profile;
    const isCreatable = ({ kind }: ApiResource): boolean =>
      rules.some(
        ({ resource, grants }) =>
          resource.kind === kind && grants.some((grant) => hasVerb(grant, 'create') && hasSubresource(grant, '')),
      );
    this.creatable = watched.map(({ resource }) => resource).filter(isCreatable);
  }

  /** Charges the write to its agent, or says which limit it is past. */
  charge(subject: Case, { key, before, after }: EdgeChange): string | undefined {
    const resource = this.creatable.find(({ kind }) => kind === partsOf(key).kind);
    const growth = sum(costOf(after.kept, after.edges.length), costOf(before.kept, before.edges.length), -1);
    if (!resource || subject.request.dryRun || (growth.edges <= 0 && growth.bytes <= 0)) return undefined;

    const usage = this.usages.get(subject.agent.name) ?? this.count(subject);
    const isClaimed = after.edges.some(({ from }) => from === key) || this.isOwn(subject, resource, key);
    const total = sum(sum(usage.own, growth), isClaimed ? NO_COST : usage.unclaimed);
    if (total.edges > AGENT_LIMIT.edges || total.bytes > AGENT_LIMIT.bytes) {
      const limit = `${AGENT_LIMIT.edges} edges, and keep ${AGENT_LIMIT.bytes / 1024 / 1024} MiB of fields`;
      return `the objects that one agent can create may together give seedgate ${limit}; delete some first`;
    }
    const part = isClaimed ? 'own' : 'unclaimed';
    usage[part] = sum(usage[part], growth);
    return undefined;
  }

  private count(subject: Case): Usage {
    const { landscape, paths } = this.authorizer;
    const usage = { own: NO_COST, unclaimed: NO_COST };
    for (const resource of this.creatable) {
      for (const object of landscape.objectsOf(resource)) {
        const key = keyOf(resource, object);
        const isOwn = this.isOwn(subject, resource, key);
        if (!isOwn && paths.reach.targets(key).size > 0) continue;
        const part = isOwn ? 'own' : 'unclaimed';
        usage[part] = sum(usage[part], costOf(object, landscape.graph.edgeCountOf(key)));
      }
    }
    this.usages.set(subject.agent.name, usage);
    return usage;
  }

  private isOwn({ agent, request }: Case, { group, plural }: ApiResource, key: Vertex): boolean {
    const { profile, paths } = this.authorizer;
    const agents = paths.reach.targets(key);
    if (agents.size > 0) return agents.has(vertex(profile.agentKind, '', agent.name));
    const { namespace, name } = partsOf(key);
    return VERBS_OF.UPDATE.some((verb) => {
      const attributes = resourceAttributes({ verb, group, resource: plural, namespace, name });
      return this.authorizer.authorize({ ...request.caller, attributes }).verdict === 'allow';
    });
  }
}

/** An object costs as much as an edge, even if it declares none. */
function costOf(kept: object | undefined, edges: number): Cost {
  return kept ? { edges: Math.max(edges, 1), bytes: JSON.stringify(kept).length } : NO_COST;
}

function sum(one: Cost, other: Cost, sign = 1): Cost {
  return { edges: one.edges + sign * other.edges, bytes: one.bytes + sign * other.bytes };
}
