import { randomBytes } from 'node:crypto';
import { hasSubresource, hasVerb, requestedVertex } from '../core/authorizer/rule-table.js';
import type { ResourceAttributes } from '../kube/reviews.js';
import { describeQuarantine } from '../quarantine/record.js';
import { forEachPaced } from '../util/paced.js';
import { AgentBindings, type RbacAnswer } from './bindings.js';
import {
  agentsReachedFrom,
  allowing,
  hopsOf,
  incompleteNotes,
  knownAgents,
  requireCurrent,
  type Hop,
  type QueryContext,
} from './context.js';
import { admissionNotes, deadEndNote } from './explain.js';
import { conditionOf } from './grant-text.js';
import { requireUnderstood, type Question } from './question.js';

export interface AdmittedAgent {
  readonly name: string;
  /** False for an agent that the graph does not know, and that is allowed since its name occurs in the request. */
  readonly known: boolean;
  readonly rule: string;
  readonly path: readonly Hop[];
  /** The hardening rule under which `enforce` would refuse. */
  readonly hardening: string | undefined;
}

export interface WhoCan {
  readonly request: Question['attributes'];
  readonly agents: readonly AdmittedAgent[];
  /** Every agent may make the request, whether the graph knows it or not. */
  readonly everyAgent: boolean;
  /** Any agent that the graph does not know may make the request. */
  readonly unknownAgents: boolean;
  /** The bindings that let agents' requests through, whether or not seedgate would. */
  readonly rbac: RbacAnswer;
  readonly notes: readonly string[];
}

/** A valid name that no cluster and no object has. */
export const UNKNOWN_NAME = `x${randomBytes(12).toString('hex')}`;

// Kubernetes allows no longer name, and the number of parts grows with the square of the length.
const LONGEST_NAME = 253;

export async function whoCan(context: QueryContext, question: Question): Promise<WhoCan> {
  const { attributes, notes } = question;
  requireCurrent(context);
  const ask = (name: string): ReturnType<typeof allowing> =>
    allowing(context, { ...context.profile.identity.userOf(name), attributes });
  const asked = 'resource' in attributes ? attributes : undefined;
  const known = new Set(knownAgents(context));
  const unknownAgents = ask(UNKNOWN_NAME) !== undefined;
  const candidates = new Set([...known, ...(asked && !unknownAgents ? namesWithin(asked) : [])]);

  const agents: AdmittedAgent[] = [];
  await forEachPaced([...candidates].sort(), (name) => {
    const decision = ask(name);
    if (decision?.agent?.name !== name) return;
    const { rule, path, hardening } = decision;
    agents.push({ name, known: known.has(name), rule, path: hopsOf(path), hardening });
  });
  const anyMay = agents.length > 0 || unknownAgents;
  const bindings = new AgentBindings(context);
  const rbac = bindings.answer(bindings.ofAnyAgent(attributes), attributes);
  const cutOff = context.quarantines.list().filter(({ agent }) => {
    const caller = { ...context.profile.identity.userOf(agent), attributes };
    return context.authorizer.authorizeIfNotCutOff(caller).verdict === 'allow';
  });
  if (!anyMay && rbac.bindings.length + cutOff.length === 0) requireUnderstood(question);
  return {
    request: attributes,
    agents,
    everyAgent: unknownAgents && agents.length === known.size && cutOff.length === 0,
    unknownAgents,
    rbac,
    notes: [
      ...notes,
      ...cutOff.map((quarantine) => `not listed, but would be if lifted: ${describeQuarantine(quarantine)}`),
      ...incompleteNotes(context),
      ...(known.size === 0
        ? [`the objects hold no ${context.profile.agentKind} and refer to none; are they the right ones?`]
        : []),
      ...(asked ? roleNotes(context, asked) : []),
      ...(asked ? (anyMay ? admissionNotes : nobodyNotes)(context, asked) : []),
    ],
  };
}

/** Where no agent may: notes that the object's name may be misspelt, or that a narrower request is allowed. */
function nobodyNotes(context: QueryContext, asked: ResourceAttributes): string[] {
  const rule = context.authorizer.table.find(asked.group, asked.resource, { name: UNKNOWN_NAME, role: '' });
  const grants = rule?.grants.filter((grant) => hasVerb(grant, asked.verb) && hasSubresource(grant, asked.subresource));
  if (!rule || !grants?.length) return [];
  if (asked.name === '') return grants.map((grant) => `${grant.name} allows a narrower request: ${conditionOf(grant)}`);
  const object = requestedVertex(rule.resource, asked);
  const needsPath = grants.some(({ needs, subject }) => needs === 'path' && !subject);
  return needsPath && agentsReachedFrom(context, object).length === 0 ? [deadEndNote(context, object)] : [];
}

/** Every run of words in the request's names and selectors. A grant by name may allow an agent so called. */
export function namesWithin({ namespace, name, fieldSelector, labelSelector }: ResourceAttributes): Set<string> {
  const terms = [fieldSelector, labelSelector].flatMap((selector) => selector?.requirements ?? []);
  const names = new Set<string>();
  for (const text of [namespace, name, ...terms.flatMap(({ key, values = [] }) => [key, ...values])]) {
    const words = text.length > LONGEST_NAME ? [] : [...text.matchAll(/[^-.:/]+/g)];
    for (const [position, first] of words.entries()) {
      for (const last of words.slice(position)) names.add(text.slice(first.index, last.index + last[0].length));
    }
  }
  return names;
}

/** `who-can` lists main agents. These notes name other roles, such as extensions, that have a grant too. */
export function roleNotes({ authorizer }: QueryContext, asked: ResourceAttributes): string[] {
  return authorizer.profile.rules.flatMap(({ role, resource, grants }) => {
    if (role === undefined || resource.group !== asked.group || resource.plural !== asked.resource) return [];
    const general = authorizer.table.find(asked.group, asked.resource, { name: UNKNOWN_NAME, role: '' })?.grants ?? [];
    // A role's grant needs no note if main agents have a like one, as the cluster is then listed anyway.
    const isCovered = (grant: (typeof grants)[number]): boolean =>
      general.some(
        (other) =>
          hasVerb(other, asked.verb) &&
          other.needs === grant.needs &&
          (!other.when || other.when.text === grant.when?.text),
      );
    return grants
      .filter((grant) => hasVerb(grant, asked.verb) && !isCovered(grant))
      .map((grant) => `not listed: callers in the role ${role} also may, ${conditionOf(grant)}; ask explain with --as`);
  });
}
