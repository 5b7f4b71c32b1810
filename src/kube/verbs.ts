export const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] as const;
export type Operation = (typeof OPERATIONS)[number];

/** The verbs by which an authorizer knows each operation of admission. A CONNECT is authorized as a create or a get. */
export const VERBS_OF: Readonly<Record<Operation, readonly string[]>> = {
  CREATE: ['create'],
  UPDATE: ['update', 'patch'],
  DELETE: ['delete', 'deletecollection'],
  CONNECT: [],
};

export const LIST_VERBS: readonly string[] = ['list', 'watch'];
export const READ_VERBS: readonly string[] = ['get', ...LIST_VERBS];
export const WRITE_VERBS: readonly string[] = Object.values(VERBS_OF).flat();
export const STANDARD_VERBS: readonly string[] = [...READ_VERBS, ...WRITE_VERBS];

/** These address many objects at once, and are the only verbs that take selectors. */
export const COLLECTION_VERBS: readonly string[] = [...LIST_VERBS, 'deletecollection'];
/** A request with one of these always names its object. */
export const NAMED_VERBS: readonly string[] = ['get', ...VERBS_OF.UPDATE, 'delete'];
/** The response to one of these holds the stored objects, so whoever may patch a Secret can also read it. */
export const REVEALING_VERBS: readonly string[] = [...READ_VERBS, ...VERBS_OF.UPDATE, 'deletecollection'];
/** No request has one of these. Kubernetes checks them in addition, such as `bind` when a RoleBinding is created. */
export const SPECIAL_VERBS: readonly string[] = ['approve', 'attest', 'bind', 'escalate', 'impersonate', 'sign', 'use'];

/** Undefined for a verb that never reaches admission. */
export function operationOf(verb: string): Operation | undefined {
  return OPERATIONS.find((operation) => VERBS_OF[operation].includes(verb));
}
