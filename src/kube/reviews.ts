import { kindsOf, type ObjectName } from './objects.js';

export interface UserInfo {
  readonly user: string;
  readonly groups: readonly string[];
  readonly uid?: string | undefined;
  readonly extra?: Readonly<Record<string, readonly string[]>> | undefined;
}

export interface SelectorRequirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[] | undefined;
}

export interface Selector {
  readonly rawSelector?: string | undefined;
  readonly requirements?: readonly SelectorRequirement[] | undefined;
}

/** What a caller asks of a resource. Fields that were not sent are empty. */
export interface ResourceAttributes {
  readonly verb: string;
  readonly group: string;
  readonly version: string;
  readonly resource: string;
  readonly subresource: string;
  readonly namespace: string;
  readonly name: string;
  readonly fieldSelector?: Selector | undefined;
  readonly labelSelector?: Selector | undefined;
}

export interface NonResourceAttributes {
  readonly verb: string;
  readonly path: string;
}

/** The question in a SubjectAccessReview. */
export interface AccessRequest extends UserInfo {
  readonly attributes: ResourceAttributes | NonResourceAttributes;
}

const authorization = kindsOf('authorization.k8s.io', 'v1');
export const SUBJECT_ACCESS_REVIEWS = authorization('SubjectAccessReview', 'subjectaccessreviews', 'cluster');

export function resourceAttributes(given: Partial<ResourceAttributes>): ResourceAttributes {
  return { verb: '', group: '', version: '', resource: '', subresource: '', namespace: '', name: '', ...given };
}

/** The groups that the API server adds to every such user. */
export function impliedGroups(user: string): string[] {
  const namespace = serviceAccountOf(user)?.namespace;
  return [
    ...(namespace ? ['system:serviceaccounts', `system:serviceaccounts:${namespace}`] : []),
    'system:authenticated',
  ];
}

/** A user with the given groups and the implied ones. */
export function authenticated(user: string, groups: readonly string[] = []): UserInfo {
  return { user, groups: [...groups, ...impliedGroups(user)] };
}

export function accountUser({ namespace = '', name }: ObjectName): UserInfo {
  return authenticated(`system:serviceaccount:${namespace}:${name}`);
}

/** The ServiceAccount that has this user name, if it is that of one. */
export function serviceAccountOf(user: string): { namespace: string; name: string } | undefined {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}
