import { covers } from '../core/authorizer/rule-table.js';
import { kindOf, partsOf, type Vertex } from '../core/graph/vertex.js';
import type { InformerStatus } from '../kube/informer/informer.js';
import { qualifiedResource, type ApiResource } from '../kube/objects.js';
import { resourceAttributes } from '../kube/reviews.js';
import { STANDARD_VERBS } from '../kube/verbs.js';
import { describeQuarantine } from '../quarantine/record.js';
import { access, type Access, type ReachedObject } from '../query/access.js';
import { agentsReachedFrom, agentVertex, hopsOf, knownAgents, type Hop, type QueryContext } from '../query/context.js';
import { actionsUnder, BadQuestion, grantsOn, parseCaller, type Action } from '../query/question.js';
import { ranking, type Ranking } from '../query/ranking.js';
import { resourcesCalled, resourcesOf, splitTarget } from '../query/resource-names.js';
import { namesWithin } from '../query/who-can.js';
import { append } from '../util/collections.js';
import { forEachPaced } from '../util/paced.js';
import { given, pageOf, required, type Paged } from './params.js';
import { MAX_PATHS, neighboursByKind, PictureBuilder, type Picture } from './picture.js';

export interface Status {
  readonly profile: string;
  readonly hardening: string;
  readonly agentKind: string;
  readonly current: boolean;
  readonly vertices: number;
  readonly edges: number;
  /** Empty where the objects came from files. */
  readonly informers: readonly InformerStatus[];
  readonly verbs: readonly string[];
  readonly resources: readonly string[];
}

export interface Overview {
  readonly agents: Paged<string>;
  readonly kinds: readonly { readonly kind: string; readonly count: number }[];
}

export interface ObjectAnswer {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** `referenced` means that other objects refer to it, and seedgate has not seen the object itself. */
  readonly presence: 'watched' | 'referenced' | 'absent';
  /** Undefined for a kind that cannot be requested. */
  readonly resource: string | undefined;
  /** What some grant could allow on it. */
  readonly actions: readonly Action[];
  readonly agents: Paged<{ readonly name: string; readonly path: readonly Hop[] }>;
  readonly picture: Picture;
}

export interface AccessAnswer extends Omit<Access, 'objects' | 'quarantine'> {
  /** Set for a quarantined agent. The other fields then say what it would reach if that were lifted. */
  readonly quarantine: string | undefined;
  readonly presence: ObjectAnswer['presence'];
  readonly objects: Paged<ReachedObject>;
  readonly credentials: number;
  readonly shared: number;
  readonly picture: Picture;
}

const MAX_RANKED = 10;

export function status({ profile, authorizer }: QueryContext, informers: readonly InformerStatus[]): Status {
  const { graph } = authorizer.populator;
  const resources = profile.rules.map(({ resource }) => resource.plural);
  return {
    profile: profile.name,
    hardening: authorizer.options.hardening,
    agentKind: profile.agentKind,
    current: authorizer.isCurrent(),
    vertices: graph.vertexCount,
    edges: graph.edgeCount,
    informers,
    verbs: STANDARD_VERBS,
    resources: [...new Set(resources)].sort(),
  };
}

export async function overview(context: QueryContext, params: URLSearchParams): Promise<Overview> {
  const counts = new Map<string, number>();
  await forEachPaced(context.authorizer.populator.graph.vertices(), (key) => {
    const kind = kindOf(key);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  });
  const kinds = [...counts.keys()].sort().map((kind) => ({ kind, count: counts.get(kind) ?? 0 }));
  return { agents: pageOf(knownAgents(context), params), kinds };
}

export async function largestRisks(context: QueryContext): Promise<Ranking> {
  const { agents, credentials, notes } = await ranking(context);
  const shared = credentials.slice(0, MAX_RANKED).filter((credential) => credential.agents.length > 1);
  return { agents: agents.slice(0, MAX_RANKED), credentials: shared, notes };
}

/**
 * Finds the objects that match every word of `q`, and `kind`, `namespace` and `name` exactly. With `of` and `side`,
 * only that object's neighbours are searched.
 */
export async function search(context: QueryContext, params: URLSearchParams): Promise<Paged<string>> {
  const words = (given(params, 'q') ?? '')
    .toLowerCase()
    .split(/\s+/)
    .map((word) => {
      const { type, name } = splitTarget(word);
      return { word, name, kinds: resourcesCalled(type, resourcesOf(context.profile)).map(({ kind }) => kind) };
    });
  const exact = (['kind', 'namespace', 'name'] as const).flatMap((part) => {
    const value = params.get(part);
    return value ? [{ part, value }] : [];
  });
  const of = params.get('of') as Vertex | null;
  const neighbours = of && (await neighboursByKind(context, of, params.get('side') === 'out' ? 'out' : 'in'));
  const candidates = neighbours
    ? [...neighbours.values()].flatMap((some) => [...some.keys()])
    : context.authorizer.populator.graph.vertices();

  // Results are sorted in small groups, because one large sort would block the webhook in this process.
  const groups = new Map<string, Vertex[]>();
  await forEachPaced(candidates, (key) => {
    const text = key.toLowerCase();
    const isFound = ({ word, name, kinds }: (typeof words)[number]): boolean =>
      text.includes(word) || (kinds.includes(kindOf(key)) && text.slice(text.indexOf(':')).includes(name));
    if (!words.every(isFound)) return;
    const parts = partsOf(key);
    if (!exact.every(({ part, value }) => parts[part] === value)) return;
    const isExactName = words.some(({ word, name }) => [word, name].includes(parts.name.toLowerCase()));
    const label = `${Number(!isExactName)}${Number(parts.kind !== context.profile.agentKind)}${parts.kind}:${parts.namespace}`;
    append(groups, label, key);
  });
  const found: Vertex[] = [];
  await forEachPaced([...groups.keys()].sort(), (label) => {
    for (const key of groups.get(label)?.sort() ?? []) found.push(key);
  });
  return pageOf(found, params);
}

export async function object(context: QueryContext, params: URLSearchParams): Promise<ObjectAnswer> {
  const key = required(params, 'id') as Vertex;
  if (!/^\w+:./s.test(key)) throw new BadQuestion('an object is written Kind:name or Kind:namespace/name');
  const parts = partsOf(key);
  const resource = resourcesOf(context.profile).find(({ kind }) => kind === parts.kind);
  const agents = pageOf(agentsReachedFrom(context, key), params);
  const items = agents.items.map((name) => ({
    name,
    path: hopsOf(context.authorizer.paths.reach.path(key, agentVertex(context, name))),
  }));
  return {
    ...parts,
    presence: presenceOf(context, key),
    resource: resource && qualifiedResource(resource.plural, resource.group),
    actions: resource ? actionsOn(context, resource, key, agents.items[0]) : [],
    agents: { ...agents, items },
    picture: await neighbourhood(
      context,
      key,
      items.slice(0, MAX_PATHS).map(({ path }) => path),
    ),
  };
}

function actionsOn({ profile }: QueryContext, resource: ApiResource, key: Vertex, reached = ''): Action[] {
  const { namespace, name } = partsOf(key);
  const { group, version, plural } = resource;
  const object = resourceAttributes({ group, version, resource: plural, namespace, name });
  const agents = [reached, ...namesWithin(object)].map((agent) => ({ name: agent, role: '' }));
  const grants = grantsOn(profile, resource);
  return actionsUnder(grants)
    .filter(({ verb, subresource }) => subresource !== '' || !['create', 'deletecollection'].includes(verb))
    .filter((action) => grants.some((grant) => agents.some((agent) => covers(grant, { ...object, ...action }, agent))));
}

function presenceOf({ authorizer: { populator } }: QueryContext, key: Vertex): ObjectAnswer['presence'] {
  return populator.graph.isOwner(key) ? 'watched' : populator.graph.has(key) ? 'referenced' : 'absent';
}

export async function agent(context: QueryContext, params: URLSearchParams): Promise<AccessAnswer> {
  const name = required(params, 'name');
  const { quarantine, ...rest } = await access(context, parseCaller(context.profile, { agent: name }));
  const { objects, general } = quarantine ?? rest;
  const shared = objects.filter(({ sharedWith }) => sharedWith.length > 0);
  const credentials = objects.filter(({ credential }) => credential);
  const only = given(params, 'only');
  return {
    ...rest,
    general,
    quarantine: quarantine && describeQuarantine(quarantine),
    presence: presenceOf(context, agentVertex(context, name)),
    objects: pageOf(only === 'shared' ? shared : only === 'credentials' ? credentials : objects, params),
    credentials: credentials.length,
    shared: shared.length,
    picture: await neighbourhood(context, agentVertex(context, name)),
  };
}

async function neighbourhood(context: QueryContext, key: Vertex, paths: readonly Hop[][] = []): Promise<Picture> {
  const builder = await new PictureBuilder(context, key).trace(paths.flat(), 'plain').spread('in', 1);
  return (await builder.spread('out', Infinity)).picture();
}
