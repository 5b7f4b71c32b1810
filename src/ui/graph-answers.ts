import { kindOf, partsOf, type Vertex } from '../graph/vertex.js';
import { access, type Access, type ReachedObject } from '../inquiry/access.js';
import { agentsReachedFrom, agentVertex, knownAgents, type Fleet } from '../inquiry/fleet.js';
import { BadQuestion, parseCaller } from '../inquiry/question.js';
import { resourcesOf } from '../inquiry/resource-names.js';
import type { InformerStatus } from '../kube/informer.js';
import { qualifiedResource } from '../kube/objects.js';
import { forEachPaced } from '../kube/paced.js';
import { given, pageOf, required, type Paged } from './params.js';
import { neighboursByKind, Sketch, type Picture } from './picture.js';

export interface Status {
  readonly profile: string;
  readonly hardening: string;
  readonly agentKind: string;
  readonly current: boolean;
  readonly vertices: number;
  readonly edges: number;
  /** Empty where the objects came from files. */
  readonly informers: readonly InformerStatus[];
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
  /** `referenced` is known only from what others say. */
  readonly presence: 'watched' | 'referenced' | 'absent';
  /** Undefined for a kind that cannot be requested. */
  readonly resource: string | undefined;
  readonly agents: readonly string[];
  readonly picture: Picture;
}

export interface AccessAnswer extends Omit<Access, 'objects'> {
  readonly objects: Paged<ReachedObject>;
  readonly credentials: number;
  readonly shared: number;
  readonly picture: Picture;
}

export function status({ profile, authorizer }: Fleet, informers: readonly InformerStatus[]): Status {
  const { graph } = authorizer.landscape;
  const resources = profile.rules.map(({ resource }) => resource.plural);
  return {
    profile: profile.name,
    hardening: authorizer.options.hardening,
    agentKind: profile.agentKind,
    current: authorizer.isCurrent(),
    vertices: graph.vertexCount,
    edges: graph.edgeCount,
    informers,
    resources: [...new Set(resources)].sort(),
  };
}

export async function overview(fleet: Fleet, params: URLSearchParams): Promise<Overview> {
  const counts = new Map<string, number>();
  await forEachPaced(fleet.authorizer.landscape.graph.vertices(), (key) => {
    const kind = kindOf(key);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  });
  const kinds = [...counts.keys()].sort().map((kind) => ({ kind, count: counts.get(kind) ?? 0 }));
  return { agents: pageOf(knownAgents(fleet), params), kinds };
}

/** Every word of `q` must occur. `kind`, `namespace` and `name` are exact. `of` and `side` unfold a fan. */
export async function search(fleet: Fleet, params: URLSearchParams): Promise<Paged<string>> {
  const words = (given(params, 'q') ?? '').toLowerCase().split(/\s+/);
  const exact = (['kind', 'namespace', 'name'] as const).flatMap((part) => {
    const value = params.get(part);
    return value ? [{ part, value }] : [];
  });
  const of = params.get('of') as Vertex | null;
  const fan = of && (await neighboursByKind(fleet, of, params.get('side') === 'out' ? 'out' : 'in'));
  const candidates = fan
    ? [...fan.values()].flatMap((some) => [...some.keys()])
    : fleet.authorizer.landscape.graph.vertices();

  // Small groups sort in no time, where one sort of everything would hold up the webhook.
  const groups = new Map<string, Vertex[]>();
  await forEachPaced(candidates, (key) => {
    const text = key.toLowerCase();
    if (!words.every((word) => text.includes(word))) return;
    const parts = partsOf(key);
    if (!exact.every(({ part, value }) => parts[part] === value)) return;
    const isNamesake = words.includes(parts.name.toLowerCase());
    const label = `${Number(!isNamesake)}${Number(parts.kind !== fleet.profile.agentKind)}${parts.kind}:${parts.namespace}`;
    const group = groups.get(label) ?? [];
    groups.set(label, group);
    group.push(key);
  });
  const found: Vertex[] = [];
  await forEachPaced([...groups.keys()].sort(), (label) => {
    for (const key of groups.get(label)?.sort() ?? []) found.push(key);
  });
  return pageOf(found, params);
}

export async function object(fleet: Fleet, params: URLSearchParams): Promise<ObjectAnswer> {
  const key = required(params, 'id') as Vertex;
  if (!/^\w+:./s.test(key)) throw new BadQuestion('an object is written Kind:name or Kind:namespace/name');
  const { graph } = fleet.authorizer.landscape;
  const parts = partsOf(key);
  const resource = resourcesOf(fleet.profile).find(({ kind }) => kind === parts.kind);
  return {
    ...parts,
    presence: graph.isOwner(key) ? 'watched' : graph.has(key) ? 'referenced' : 'absent',
    resource: resource && qualifiedResource(resource.plural, resource.group),
    agents: agentsReachedFrom(fleet, key),
    picture: await neighbourhood(fleet, key),
  };
}

export async function agent(fleet: Fleet, params: URLSearchParams): Promise<AccessAnswer> {
  const name = required(params, 'name');
  const { objects, ...rest } = await access(fleet, parseCaller(fleet.profile, { agent: name }));
  const shared = objects.filter(({ sharedWith }) => sharedWith.length > 0);
  const credentials = objects.filter(({ credential }) => credential);
  const only = given(params, 'only');
  return {
    ...rest,
    objects: pageOf(only === 'shared' ? shared : only === 'credentials' ? credentials : objects, params),
    credentials: credentials.length,
    shared: shared.length,
    picture: await neighbourhood(fleet, agentVertex(fleet, name)),
  };
}

async function neighbourhood(fleet: Fleet, key: Vertex): Promise<Picture> {
  const sketch = await new Sketch(fleet, key).spread('in', 1);
  return (await sketch.spread('out', Infinity)).picture();
}
