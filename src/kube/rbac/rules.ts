import { listAt } from '../../util/json.js';
import { qualifiedResource, type KubeObject } from '../objects.js';
import type { AccessRequest } from '../reviews.js';

const FIELDS = ['verbs', 'apiGroups', 'resources', 'resourceNames', 'nonResourceURLs'] as const;

/** One rule of a role. Fields that it lacks are empty. */
export type RoleRule = Readonly<Record<(typeof FIELDS)[number], readonly string[]>>;

export const EVERYTHING = rulesOf({
  rules: [
    { verbs: ['*'], apiGroups: ['*'], resources: ['*'] },
    { verbs: ['*'], nonResourceURLs: ['*'] },
  ],
});

export function rulesOf(role: Partial<KubeObject>): RoleRule[] {
  return listAt(role, 'rules').map(
    (rule) => Object.fromEntries(FIELDS.map((field) => [field, listAt(rule, field).map(String)])) as never,
  );
}

export function ruleAllows(rule: RoleRule, asked: AccessRequest['attributes']): boolean {
  const has = (words: readonly string[], word: string): boolean => words.includes(word) || words.includes('*');
  if (!has(rule.verbs, asked.verb)) return false;
  if (!('resource' in asked)) {
    const isAbove = (url: string): boolean => url.endsWith('*') && asked.path.startsWith(url.replace(/\*+$/, ''));
    return rule.nonResourceURLs.some((url) => url === asked.path || isAbove(url));
  }
  const { group, resource, subresource, name } = asked;
  const part = subresource && `/${subresource}`;
  return (
    has(rule.apiGroups, group) &&
    (has(rule.resources, resource + part) || rule.resources.includes(`*${part}`)) &&
    (rule.resourceNames.length === 0 || rule.resourceNames.includes(name))
  );
}

/** Such as `get,list secrets named cloud`. */
export function describeRule({ verbs, apiGroups, resources, resourceNames, nonResourceURLs }: RoleRule): string {
  const targets = apiGroups.flatMap((group) => resources.map((resource) => qualifiedResource(resource, group)));
  const names = resourceNames.length > 0 ? ` named ${resourceNames.join()}` : '';
  return `${verbs.join()} ${[...targets, ...nonResourceURLs.map((url) => `URL ${url}`)].join()}${names}`;
}
