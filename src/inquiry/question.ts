import { qualifiedResource } from '../kube/objects.js';
import { NAMESPACES } from '../kube/resources.js';
import {
  impliedGroups,
  type AccessRequest,
  type Selector,
  type SelectorRequirement,
  type UserInfo,
} from '../kube/reviews.js';
import { fieldRequirements, labelRequirements } from '../kube/selector-requirements.js';
import type { Fleet } from './fleet.js';
import { resourcesCalled, resourcesOf, splitTarget } from './resource-names.js';

/** A request as a person writes it for kubectl. */
export interface RequestWording {
  readonly verb: string;
  /** `RESOURCE[.GROUP][/NAME]`, or a URL path. */
  readonly target: string;
  readonly namespace?: string | undefined;
  readonly subresource?: string | undefined;
  readonly selector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

export interface Question {
  readonly attributes: AccessRequest['attributes'];
  /** Where the wording may not mean what its author thinks. */
  readonly notes: readonly string[];
}

export interface CallerWording {
  readonly agent?: string | undefined;
  readonly as?: string | undefined;
  readonly asGroup?: readonly string[] | undefined;
}

export class BadQuestion extends Error {}

export const STANDARD_VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection'];
const LISTS = ['list', 'watch'];
const TAKE_SELECTORS = [...LISTS, 'deletecollection'];

/** The attributes that kube-apiserver would send for the request. `meant` lists words that are unknown on purpose. */
export function parseQuestion(
  profile: Fleet['profile'],
  wording: RequestWording,
  meant: readonly string[] = [],
): Question {
  const verb = wording.verb.toLowerCase();
  if (verb === '') throw new BadQuestion('the verb is missing');
  if (wording.target.startsWith('/')) return { attributes: { verb, path: wording.target }, notes: [] };

  const target = splitTarget(wording.target);
  if (target.resource === '') throw new BadQuestion('the resource is missing');
  if (verb === '*' || target.resource === '*') {
    throw new BadQuestion('ask about one verb and one resource; `seedgate access` lists all that an agent may do');
  }
  const [known] = resourcesCalled(target.type, resourcesOf(profile));
  const { plural, group, version } = known ?? { plural: target.resource, group: target.group, version: '' };
  const notes =
    known || meant.includes(target.type)
      ? []
      : [`${profile.name} knows no resource ${target.type}; \`seedgate rules\` lists them`];
  const grants = profile.rules.flatMap((rule) => rule.grants);
  if (
    ![...STANDARD_VERBS, ...meant].includes(verb) &&
    !grants.some(({ verbs }) => verbs !== 'any' && verbs.includes(verb))
  ) {
    notes.push(`${verb} is not a known verb`);
  }

  let selectors = { fieldSelector: fieldSelectorOf(wording.fieldSelector), labelSelector: labelsOf(wording.selector) };
  if (!TAKE_SELECTORS.includes(verb) && (selectors.fieldSelector ?? selectors.labelSelector)) {
    notes.push(`kube-apiserver sends no selectors with ${verb}`);
    selectors = { fieldSelector: undefined, labelSelector: undefined };
  }
  const name = target.name || (LISTS.includes(verb) ? selectedName(selectors.fieldSelector) : '');
  if (name.includes('/')) notes.push(`the name is taken to be ${name}; a namespace and a subresource go apart from it`);

  let namespace = wording.namespace ?? '';
  if (known?.namespaced && namespace === '' && name !== '') {
    notes.push(`${plural} are namespaced, but no namespace was given`);
  } else if (known?.kind === NAMESPACES.kind && target.name !== '') {
    namespace = name;
  } else if (known?.namespaced === false && namespace !== '') {
    notes.push(`${plural} are not namespaced, so the namespace is left out`);
    namespace = '';
  }
  const subresource = wording.subresource?.toLowerCase() ?? '';
  return { attributes: { verb, group, version, resource: plural, subresource, namespace, name, ...selectors }, notes };
}

/** With `as`, the groups that kube-apiserver gives to an impersonated user are added. */
export function parseCaller({ identity }: Fleet['profile'], { agent, as, asGroup = [] }: CallerWording): UserInfo {
  if (agent && !as && asGroup.length === 0) return identity.userOf(agent);
  if (agent || !as) throw new BadQuestion('say who asks: either an agent, or a user (--as) with its groups');
  return {
    user: as,
    groups: asGroup.length > 0 ? [...new Set([...asGroup, 'system:authenticated'])] : impliedGroups(as),
  };
}

/** One line for people, such as `get secrets/cloud in garden-dev`. */
export function describeRequest(asked: AccessRequest['attributes']): string {
  if (!('resource' in asked)) return `${asked.verb} ${asked.path}`;
  const requirements = [asked.labelSelector, asked.fieldSelector].flatMap((selector) => selector?.requirements ?? []);
  return [
    `${asked.verb} ${qualifiedResource(asked.resource, asked.group)}${asked.name && `/${asked.name}`}`,
    asked.subresource && `(${asked.subresource})`,
    asked.namespace && `in ${asked.namespace}`,
    requirements.length > 0 && `where ${requirements.map(describeRequirement).join(', ')}`,
  ]
    .filter(Boolean)
    .join(' ');
}

function describeRequirement({ key, operator, values }: SelectorRequirement): string {
  if (!values) return operator === 'DoesNotExist' ? `!${key}` : key;
  if (values.length === 1) return `${key}${operator === 'NotIn' ? '!=' : '='}${values.join()}`;
  return `${key} ${operator.toLowerCase()} (${values.join()})`;
}

export function labelsOf(rawSelector: string | undefined): Selector | undefined {
  if (!rawSelector?.trim()) return undefined;
  const requirements = parsed(labelRequirements({ rawSelector }), 'label', rawSelector)
    // A review has no way to say greater or less.
    .filter(({ operator }) => operator !== 'Gt' && operator !== 'Lt')
    .map((term) => (term.values ? { ...term, values: [...new Set(term.values)].sort() } : term))
    .sort((a, b) => compare(a.key, b.key));
  return requirements.length > 0 ? { requirements } : undefined;
}

function fieldSelectorOf(rawSelector: string | undefined): Selector | undefined {
  if (!rawSelector) return undefined;
  const requirements = parsed(fieldRequirements({ rawSelector }), 'field', rawSelector);
  // kube-apiserver sorts the terms as text, which decides between two that give a name.
  return { requirements: requirements.sort((a, b) => compare(describeRequirement(a), describeRequirement(b))) };
}

function parsed(requirements: SelectorRequirement[], type: string, text: string): SelectorRequirement[] {
  if (requirements.length === 0) throw new BadQuestion(`${JSON.stringify(text)} is not a valid ${type} selector`);
  return requirements;
}

function selectedName(selector: Selector | undefined): string {
  const term = selector?.requirements?.find(({ key, operator }) => key === 'metadata.name' && operator === 'In');
  const name = term?.values?.[0] ?? '';
  return /^\.\.?$|[/%]/.test(name) ? '' : name;
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
