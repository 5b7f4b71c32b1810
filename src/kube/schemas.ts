import { isRecord, listAt, textAt, valueAt } from '../util/json.js';
import type { ApiResource } from './objects.js';

// Which fields the objects of a kind can have, by an OpenAPI v3 schema: a hub's, or that of a CRD.

export const OPENAPI_PATH = '/openapi/v3';

/** A key, or `null` for the entries of a list. */
export type Step = string | null;

export interface KindSchema {
  readonly root: unknown;
  /** What `$ref` leads to. */
  readonly components?: unknown;
}

export type FieldLookup =
  | { readonly result: 'found'; readonly type: string | undefined }
  /** The schema lets anything stand there, as under x-kubernetes-preserve-unknown-fields. */
  | { readonly result: 'undescribed' }
  /** Step `at` does not exist. `type` and `fields` describe the value that the earlier steps lead to. */
  | { readonly result: 'missing'; readonly at: number; readonly type: string; readonly fields: readonly string[] };

const TEXT = { type: 'string' };
const mapping = (properties: object): object => ({ type: 'object', properties });
const texts = (...keys: string[]): object => Object.fromEntries(keys.map((key) => [key, TEXT]));
const listOf = (items: object): object => ({ type: 'array', items });

/** Every object has these, though a CRD's schema leaves them out. */
const OBJECT_FIELDS = {
  ...texts('apiVersion', 'kind'),
  metadata: mapping({
    ...texts('name', 'generateName', 'namespace', 'uid', 'resourceVersion', 'selfLink'),
    ...texts('creationTimestamp', 'deletionTimestamp'),
    generation: { type: 'integer' },
    deletionGracePeriodSeconds: { type: 'integer' },
    labels: { type: 'object', additionalProperties: TEXT },
    annotations: { type: 'object', additionalProperties: TEXT },
    finalizers: listOf(TEXT),
    ownerReferences: listOf(
      mapping({
        ...texts('apiVersion', 'kind', 'name', 'uid'),
        controller: { type: 'boolean' },
        blockOwnerDeletion: { type: 'boolean' },
      }),
    ),
    managedFields: listOf(
      mapping({
        ...texts('apiVersion', 'fieldsType', 'manager', 'operation', 'subresource', 'time'),
        fieldsV1: { type: 'object', additionalProperties: true },
      }),
    ),
  }),
};

/** Without a schema, only the fields that every object has are described. */
export function lookUpField(schema: KindSchema | undefined, steps: readonly Step[]): FieldLookup {
  let node = schema?.root;
  for (const [at, step] of steps.entries()) {
    const target = resolved(node, schema);
    const isObject = at === 0 || valueAt(target, 'x-kubernetes-embedded-resource') === true;
    const described = valueAt(target, 'properties');
    const properties = { ...(isRecord(described) && described), ...(isObject && OBJECT_FIELDS) };
    const type = isObject || described ? 'object' : textAt(target, 'type');
    // A named type without fields, such as RawExtension, allows any field. In a CRD, such an object allows none.
    const isOpen =
      valueAt(target, 'x-kubernetes-preserve-unknown-fields') === true || (!described && (target !== node || at === 0));
    const entry = valueAt(target, step === null ? 'items' : 'additionalProperties');
    if (type === undefined) return { result: 'undescribed' };
    if (type !== (step === null ? 'array' : 'object')) return { result: 'missing', at, type, fields: [] };
    node = (step === null ? undefined : valueAt(properties, step)) ?? entry;
    if (node === true) return { result: 'found', type: undefined };
    if (isRecord(node)) continue;
    return isOpen ? { result: 'undescribed' } : { result: 'missing', at, type, fields: Object.keys(properties) };
  }
  return { result: 'found', type: textAt(resolved(node, schema), 'type') };
}

/** Kubernetes wraps a reference in `allOf` to give it a description. */
function resolved(node: unknown, schema: KindSchema | undefined): unknown {
  const reference = textAt(node, '$ref') ?? textAt(listAt(node, 'allOf')[0], '$ref');
  return reference === undefined ? node : valueAt(schema?.components, reference.replace('#/components/schemas/', ''));
}

type KindName = Pick<ApiResource, 'group' | 'version' | 'kind'>;

/** From the document that a hub publishes for one group and version. */
export function schemaInOpenApi(document: unknown, { group, version, kind }: KindName): KindSchema | undefined {
  const components = valueAt(document, 'components', 'schemas');
  const isThisKind = (type: unknown): boolean =>
    textAt(type, 'group') === group && textAt(type, 'version') === version && textAt(type, 'kind') === kind;
  const root = Object.values(isRecord(components) ? components : {}).find((one) =>
    listAt(one, 'x-kubernetes-group-version-kind').some(isThisKind),
  );
  return root === undefined ? undefined : { root, components };
}

/** Undefined unless the CustomResourceDefinition is of this kind, and has this version. */
export function schemaInCrd(crd: unknown, { group, version, kind }: KindName): KindSchema | undefined {
  if (textAt(crd, 'spec', 'group') !== group || textAt(crd, 'spec', 'names', 'kind') !== kind) return undefined;
  const entry = listAt(crd, 'spec', 'versions').find((one) => textAt(one, 'name') === version);
  // A CRD that dates from v1beta1 may keep the fields that its schema lacks.
  const keepsAll = valueAt(crd, 'spec', 'preserveUnknownFields') === true;
  return entry === undefined ? undefined : { root: keepsAll ? undefined : valueAt(entry, 'schema', 'openAPIV3Schema') };
}
