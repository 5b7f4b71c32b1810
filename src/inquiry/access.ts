import { kindOf, partsOf, type Vertex } from '../graph/vertex.js';
import { qualifiedResource } from '../kube/objects.js';
import { forEachPaced } from '../kube/paced.js';
import { NAMESPACES, SECRETS, SERVICE_ACCOUNTS } from '../kube/resources.js';
import { resourceAttributes, type ResourceAttributes, type UserInfo } from '../kube/reviews.js';
import type { Decision } from '../policy/authorizer.js';
import type { Agent, ResourceRule } from '../policy/profile.js';
import { isUnconditional } from '../policy/rule-table.js';
import { unknownAgentNotes } from './explain.js';
import { agentsReachedFrom, agentVertex, allowing, incompleteNotes, requireCurrent, type Fleet } from './fleet.js';
import { generalRights, type GeneralRight } from './general-rights.js';
import { BadQuestion, STANDARD_VERBS, wordsOf } from './question.js';
import { namesWithin } from './who-can.js';

export interface ReachedObject {
  readonly object: string;
  readonly resource: string;
  readonly namespace: string;
  readonly name: string;
  readonly verbs: readonly string[];
  readonly subresources: Readonly<Record<string, readonly string[]>>;
  /** The verbs, as `verb` or `verb subresource`, that hardening would refuse under `enforce`. */
  readonly marked: readonly string[];
  readonly credential: boolean;
  /** For a credential: the other agents that have a right to it. */
  readonly sharedWith: readonly string[];
}

export interface Access {
  readonly agent: string;
  readonly role: string;
  readonly objects: readonly ReachedObject[];
  readonly general: readonly GeneralRight[];
  readonly notes: readonly string[];
}

/** A rule, and all that is worth asking about one of its objects. */
interface Survey {
  readonly rule: ResourceRule;
  readonly actions: readonly { readonly verb: string; readonly subresource: string }[];
  /** Grants that say nothing about a particular object. */
  readonly unconditional: ReadonlySet<string>;
}

/** Looks at one caller's rights object by object. */
export class Surveyor {
  readonly agent: Agent;
  readonly rules: readonly ResourceRule[];

  private readonly surveys: readonly Survey[];

  constructor(
    private readonly fleet: Fleet,
    private readonly caller: UserInfo,
  ) {
    const { profile, authorizer } = fleet;
    const agent = profile.identity.identify(caller);
    if (!agent) throw new BadQuestion(`${caller.user} is not an agent. ${profile.identity.text}`);
    const { table } = authorizer;
    this.agent = agent;
    this.rules = [
      ...new Set(
        fleet.profile.rules.flatMap(({ resource }) => table.find(resource.group, resource.plural, agent) ?? []),
      ),
    ];
    this.surveys = this.rules.map(surveyOf);
  }

  /** `hasPath` says whether the vertex has one to the agent. */
  objectsAt(key: Vertex, hasPath: boolean): ReachedObject[] {
    const { fleet, caller, agent } = this;
    return this.surveysOf(key)
      .filter((survey) => hasPath || isNamedByGrant(survey, key, agent))
      .flatMap((survey) => examine(fleet, survey, key, caller, agent) ?? []);
  }

  /** The other agents that have a right to it, whether or not this one has. */
  sharersOf(key: Vertex): string[] {
    return this.surveysOf(key).flatMap((survey) => sharersOf(this.fleet, survey, key, this.agent));
  }

  private surveysOf(key: Vertex): Survey[] {
    const kind = kindOf(key);
    return this.surveys.filter(({ rule }) => rule.resource.kind === kind);
  }
}

/** All that one caller can reach, which is what a break-in there would expose. */
export async function access(fleet: Fleet, caller: UserInfo): Promise<Access> {
  const surveyor = new Surveyor(fleet, caller);
  const { agent, rules } = surveyor;
  requireCurrent(fleet);
  const reaching = await verticesReaching(fleet, agentVertex(fleet, agent.name));

  const objects: ReachedObject[] = [];
  await forEachPaced(fleet.authorizer.landscape.graph.vertices(), (key) =>
    objects.push(...surveyor.objectsAt(key, reaching.has(key))),
  );
  return {
    agent: agent.name,
    role: agent.role,
    objects: objects.sort((a, b) => Number(b.credential) - Number(a.credential) || (a.object < b.object ? -1 : 1)),
    general: rules.flatMap((rule) => generalRights(fleet, rule, agent, reaching)),
    notes: [...incompleteNotes(fleet), ...unknownAgentNotes(fleet, agent.name), ...otherRoleNotes(fleet, agent)],
  };
}

async function verticesReaching({ authorizer }: Fleet, target: Vertex): Promise<Set<Vertex>> {
  const found = new Set([target]);
  await forEachPaced(authorizer.paths.reach.sources(target), (key) => found.add(key));
  return found;
}

function surveyOf(rule: ResourceRule): Survey {
  const grants = [...rule.grants, ...rule.hardenedGrants];
  const verbs = wordsOf(grants, 'verbs', ...STANDARD_VERBS);
  return {
    rule,
    actions: wordsOf(grants, 'subresources', '').flatMap((subresource) => verbs.map((verb) => ({ verb, subresource }))),
    unconditional: new Set(grants.filter(isUnconditional).map(({ name }) => name)),
  };
}

function attributesOf({ rule: { resource } }: Survey, key: Vertex): ResourceAttributes {
  const { namespace, name } = partsOf(key);
  const { group, version, plural, kind } = resource;
  return resourceAttributes({
    group,
    version,
    resource: plural,
    name,
    namespace: kind === NAMESPACES.kind ? name : namespace,
  });
}

function isNamedByGrant(survey: Survey, key: Vertex, agent: Agent): boolean {
  let object: ResourceAttributes | undefined;
  return survey.rule.grants.some(({ when, needs, subject, verbs }) => {
    if (!when || (needs && !subject)) return false;
    object ??= attributesOf(survey, key);
    return when.holds({ ...object, verb: verbs === 'any' ? 'get' : (verbs[0] ?? '') }, agent);
  });
}

function examine(fleet: Fleet, survey: Survey, key: Vertex, caller: UserInfo, agent: Agent): ReachedObject | undefined {
  const { rule, actions } = survey;
  const object = attributesOf(survey, key);
  const allowed = actions.flatMap((action) => {
    const decision = allowing(fleet, { ...caller, attributes: { ...object, ...action } });
    return decision ? [{ ...action, decision }] : [];
  });
  if (!allowed.some(({ decision }) => isParticular(survey, decision))) return undefined;

  const verbsOn = (part: string): string[] =>
    allowed.filter(({ subresource }) => subresource === part).map(({ verb }) => verb);
  const parts = new Set(allowed.map(({ subresource }) => subresource).filter(Boolean));
  const credential = isCredential(rule);
  return {
    object: key,
    resource: qualifiedResource(object.resource, object.group),
    namespace: partsOf(key).namespace,
    name: object.name,
    verbs: verbsOn(''),
    subresources: Object.fromEntries([...parts].map((part) => [part, verbsOn(part)])),
    marked: allowed
      .filter(({ decision }) => decision.hardening)
      .map(({ verb, subresource }) => `${verb} ${subresource}`.trim()),
    credential,
    sharedWith: credential ? sharersOf(fleet, survey, key, agent) : [],
  };
}

function sharersOf(fleet: Fleet, survey: Survey, key: Vertex, agent: Agent): string[] {
  const object = attributesOf(survey, key);
  const { graph } = fleet.authorizer.landscape;
  const namesakes = [...namesWithin(object)].filter((name) => graph.has(agentVertex(fleet, name)));
  const hasRight = (user: UserInfo): boolean =>
    survey.actions.some((action) =>
      isParticular(survey, allowing(fleet, { ...user, attributes: { ...object, ...action } })),
    );
  return [...new Set([...agentsReachedFrom(fleet, key), ...namesakes])]
    .filter((name) => name !== agent.name && hasRight(fleet.profile.identity.userOf(name)))
    .sort();
}

function isParticular({ unconditional }: Survey, decision: Decision | undefined): boolean {
  return !!decision && !unconditional.has(decision.rule);
}

/** Secrets of any sort, and whatever a token can be requested for. */
export function isCredential({ resource: { kind }, grants }: ResourceRule): boolean {
  const issuesTokens = wordsOf(grants, 'subresources').includes('token');
  return kind.endsWith(SECRETS.kind) || kind === SERVICE_ACCOUNTS.kind || issuesTokens;
}

function otherRoleNotes({ profile }: Fleet, agent: Agent): string[] {
  const roles = new Set(profile.rules.flatMap(({ role }) => (role === undefined || role === agent.role ? [] : role)));
  return [...roles].map((role) => `callers in the role ${role} have some rules of their own; ask with --as`);
}
