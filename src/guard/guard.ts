import { qualifiedResource } from '../kube/objects.js';

export const GUARDED_OPERATIONS = ['CREATE', 'UPDATE', 'DELETE'] as const;
export type GuardedOperation = (typeof GUARDED_OPERATIONS)[number];

// Some groups under k8s.io, such as the Gateway API's, are served by CRDs, so the suffix alone does not tell.
const BUILT_IN_GROUP =
  /^([^.]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

/** The keys that lead from the top of an object to one of its fields. */
export type FieldPath = readonly string[];

/** Objects that only certain users may change. */
export interface GuardPolicy {
  readonly name: string;
  readonly group: string;
  readonly version: string;
  /** As RBAC writes them: `deployments`, `deployments/scale`. */
  readonly resources: readonly string[];
  readonly operations: readonly GuardedOperation[];
  /** Without them, everything but `metadata` and `status`. */
  readonly fields?: readonly FieldPath[] | undefined;
  readonly namespaces?: readonly string[] | undefined;
  readonly names?: readonly string[] | undefined;
  readonly labels?: Readonly<Record<string, string>> | undefined;
  readonly alsoAllowed?: readonly string[] | undefined;
  readonly message?: string | undefined;
  /** What a new object needs, besides its name, to be valid. */
  readonly sample?: object;
  /** `file:line`, for errors that only the cluster can reveal. */
  readonly origin: string;
}

/** A guard file that has been validated. */
export interface GuardSpec {
  readonly name: string;
  /** The designated user. */
  readonly user: string;
  readonly identity: {
    readonly groups: readonly string[];
    readonly clusterRole: string;
    readonly binding: string;
  };
  readonly message?: string | undefined;
  readonly policies: readonly GuardPolicy[];
}

export function isBuiltInGroup(group: string): boolean {
  return BUILT_IN_GROUP.test(group);
}

export function splitResource(resource: string): { plural: string; subresource: string | undefined } {
  const [plural = '', subresource] = resource.split('/');
  return { plural, subresource };
}

export function isSubresource(resource: string): boolean {
  return resource.includes('/');
}

/** `deployments.apps/scale`. */
export function describeResource({ group }: Pick<GuardPolicy, 'group'>, resource: string): string {
  const { plural, subresource } = splitResource(resource);
  return qualifiedResource(plural, group) + (subresource === undefined ? '' : `/${subresource}`);
}
