import { z } from 'zod';
import { GUARDED_OPERATIONS, type FieldPath } from './guard.js';

// The shape of a guard file. What depends on several keys at once is in file-checks.ts.

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const API_VERSION = /^((?!core\/)[a-z0-9]([-a-z0-9.]*[a-z0-9])?\/[a-z][-a-z0-9]*|v1)$/;
const RESOURCE = /^[a-z][-a-z0-9]*(\/[a-z][-a-z0-9]*)?$/;
const LABEL_KEY = /^([a-z0-9]([-a-z0-9.]*[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;
const DOTTED_PATH = /^[^\s.[\]*/\\$,{}"']+(\.[^\s.[\]*/\\$,{}"']+)*$/;
const BUILT_IN_GROUP = /^system:(masters|nodes|(un)?authenticated|serviceaccounts(:.*)?)$/;
const CHANGEABLE_METADATA = ['labels', 'annotations', 'finalizers', 'ownerReferences'];

const MAX_TEXT_LENGTH = 512;
const MAX_LIST_LENGTH = 100;
const MAX_FIELD_DEPTH = 16;

const text = z
  .string()
  .min(1, { error: 'must not be empty', abort: true })
  .max(MAX_TEXT_LENGTH, { error: `must be at most ${MAX_TEXT_LENGTH} characters`, abort: true })
  .refine((value) => !/\p{Surrogate}/u.test(value), 'must be well-formed Unicode');

function listOf<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z
    .array(item)
    .min(1, 'must not be an empty list')
    .max(MAX_LIST_LENGTH, `must have at most ${MAX_LIST_LENGTH} entries`);
}

const dnsLabel = text.regex(DNS_LABEL, 'must be at most 63 lower-case letters, digits and dashes');
const objectName = text.regex(/^[^/%*]+$/, 'must be the exact name of an object, without /, % or *');
const user = text
  .refine((name) => name !== '*', 'must be the exact name of a user')
  .refine((name) => !BUILT_IN_GROUP.test(name), 'is a group, and a guard goes by user names alone');
const message = text.trim().regex(/^[^\p{Cc}\p{Zl}\p{Zp}]+$/u, 'must be one line of text');

const dottedPath = text.regex(
  DOTTED_PATH,
  'must be keys joined by dots, such as spec.replicas, or a list of keys, such as [data, app.yaml]',
);
const field = z
  .union([dottedPath, listOf(text)], 'must be a path such as spec.replicas, or a list of keys that are all text')
  .transform((path): FieldPath => (typeof path === 'string' ? path.split('.') : path))
  .refine((path) => path.length <= MAX_FIELD_DEPTH, `must be at most ${MAX_FIELD_DEPTH} keys deep`)
  .refine(([top]) => top !== 'apiVersion' && top !== 'kind', 'can never change')
  .refine(
    ([top, key]) => top !== 'metadata' || key === undefined || CHANGEABLE_METADATA.includes(key),
    `under metadata, only these can be guarded: ${CHANGEABLE_METADATA.join(', ')}`,
  )
  .refine(
    ([top, key, ...rest]) => top !== 'metadata' || rest.length <= (key === 'labels' || key === 'annotations' ? 1 : 0),
    'leads to nothing; write a key that holds dots in a list, such as [metadata, labels, example.com/tier]',
  );

const labels = z
  .record(
    z.string().regex(LABEL_KEY, 'is not a valid label key'),
    z.string().regex(LABEL_VALUE, 'is not a valid label value'),
  )
  .refine((given) => Object.keys(given).length > 0, 'must not be empty');

const policy = z.strictObject({
  name: dnsLabel,
  apiVersion: text.regex(API_VERSION, 'must be as in a manifest: v1 for the core group, or else group/version'),
  resources: listOf(text.regex(RESOURCE, 'must be a lower-case plural, such as deployments or deployments/scale')),
  operations: listOf(z.enum(GUARDED_OPERATIONS, `must be one of ${GUARDED_OPERATIONS.join(', ')}`)).optional(),
  fields: listOf(field).optional(),
  namespaces: listOf(dnsLabel).optional(),
  names: listOf(objectName).optional(),
  labels: labels.optional(),
  alsoAllowed: listOf(user).optional(),
  message: message.optional(),
});

export const guardFileSchema = z.strictObject({
  version: z.literal(1),
  name: dnsLabel,
  user,
  identity: z
    .strictObject({ groups: listOf(text), clusterRole: objectName, binding: objectName })
    .partial()
    .optional(),
  message: message.optional(),
  policies: listOf(policy),
});

export type PolicyInFile = z.output<typeof policy>;
