import type { Binding } from '../kube/rbac/rbac.js';
import { ruleAllows } from '../kube/rbac/rules.js';
import { SECRETS } from '../kube/resources.js';
import { resourceAttributes } from '../kube/reviews.js';
import { READ_VERBS } from '../kube/verbs.js';
import { describeQuarantine } from '../quarantine/record.js';
import { compareText } from '../util/collections.js';
import { forEachPaced } from '../util/paced.js';
import { AccessLister, wideningNotes } from './access.js';
import { AgentBindings, describeBinding, unreadBindings } from './bindings.js';
import { incompleteNotes, knownAgents, requireCurrent, type QueryContext } from './context.js';
import { UNKNOWN_NAME } from './who-can.js';

export interface RankedAgent {
  readonly name: string;
  /** How many credentials seedgate lets it reach, and how many of those another agent reaches too. */
  readonly credentials: number;
  readonly shared: number;
  readonly quarantined: boolean;
  /** The RBAC bindings that let it read Secrets. The counts leave those Secrets out. */
  readonly bindings: readonly string[];
}

export interface Ranking {
  readonly agents: readonly RankedAgent[];
  /** Every credential that an agent reaches. */
  readonly credentials: readonly { readonly object: string; readonly agents: readonly string[] }[];
  readonly notes: readonly string[];
}

/** What `access` says of each agent's credentials, in one pass over the graph. The largest risks come first. */
export async function ranking(context: QueryContext): Promise<Ranking> {
  requireCurrent(context);
  const { quarantines } = context;
  const { populator } = context.authorizer;
  const known = knownAgents(context);
  const stranger = new AccessLister(context, context.profile.identity.userOf(UNKNOWN_NAME), () => known);
  const counts = new Map(known.map((name) => [name, { credentials: 0, shared: 0 }]));
  const credentials: Ranking['credentials'][number][] = [];
  await forEachPaced(populator.graph.vertices(), (object) => {
    const agents = stranger.isCredential(object) ? stranger.sharersOf(object) : [];
    if (agents.length > 0) credentials.push({ object, agents });
    for (const count of agents.flatMap((name) => counts.get(name) ?? [])) {
      count.credentials++;
      count.shared += Number(agents.length > 1);
    }
  });

  const bindings = new AgentBindings(context);
  const agents = [...counts].map(([name, count]) => ({
    name,
    ...count,
    quarantined: quarantines.get(name) !== undefined,
    bindings: bindings.ofCluster(name).filter(readsSecrets).map(describeBinding),
  }));
  return {
    agents: agents.sort((a, b) => b.credentials - a.credentials || b.shared - a.shared),
    credentials: credentials.sort((a, b) => b.agents.length - a.agents.length || compareText(a.object, b.object)),
    notes: [
      ...incompleteNotes(context),
      ...quarantines.list().map(describeQuarantine),
      ...wideningNotes(context, stranger.rules, 'an agent'),
      unreadBindings(context) ?? [],
    ].flat(),
  };
}

function readsSecrets({ rules = [] }: Binding): boolean {
  return rules.some((rule) =>
    READ_VERBS.some((verb) =>
      ruleAllows({ ...rule, resourceNames: [] }, resourceAttributes({ verb, resource: SECRETS.plural })),
    ),
  );
}
