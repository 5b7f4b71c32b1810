import { isRecord } from '../util/json.js';
/** Where the API server serves a kind. */
export interface ApiResource {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

export interface ObjectName {
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** An object of which only the name has been checked. Read the rest with `valueAt`, `textAt` and `listAt`. */
export interface KubeObject {
  readonly metadata: ObjectName & Readonly<Record<string, unknown>>;
  readonly [field: string]: unknown;
}

/** Names the kinds of one group and version. */
export function kindsOf(
  group: string,
  version: string,
): (kind: string, plural: string, scope: 'namespaced' | 'cluster') => ApiResource {
  return (kind, plural, scope) => ({ group, version, kind, plural, namespaced: scope === 'namespaced' });
}

/** Whatever their versions. */
export function isSameResource(one: ApiResource, other: ApiResource): boolean {
  return one.group === other.group && one.plural === other.plural;
}

export function apiVersionOf({ group, version }: Pick<ApiResource, 'group' | 'version'>): string {
  return group === '' ? version : `${group}/${version}`;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version };
}

/** `shoots.core.gardener.cloud`, as kubectl and RBAC errors write it. */
export function qualifiedResource(resource: string, group: string): string {
  return group === '' ? resource : `${resource}.${group}`;
}

/** `namespace/name`, or just the name where there is no namespace. */
export function namespacedName({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function isKubeObject(value: unknown): value is KubeObject {
  if (!isRecord(value) || !isRecord(value.metadata)) return false;
  const { name, namespace } = value.metadata;
  return typeof name === 'string' && name !== '' && typeof (namespace ?? '') === 'string';
}
