import { isRecord } from '../util/json.js';

/** A request that cannot be answered, and the status that says why. */
export class BadRequest extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

const NONE: readonly never[] = [];

// These functions run for every request, so they use no schema library. As in Kubernetes, null and absent mean empty.

export function text(value: unknown, field: string): string {
  if (typeof value === 'string') return value;
  if (value === undefined || value === null) return '';
  throw new BadRequest(`${field} must be a string`);
}

export function list(value: unknown, field: string): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (value === undefined || value === null) return NONE;
  throw new BadRequest(`${field} must be a list`);
}

export function texts(value: unknown, field: string): readonly string[] {
  const entries = list(value, field);
  if (entries.every((entry) => typeof entry === 'string')) return entries;
  throw new BadRequest(`${field} must be a list of strings`);
}

export function record(value: unknown, field: string): Record<string, unknown> {
  if (isRecord(value)) return value;
  throw new BadRequest(`${field} must be an object`);
}

export function optionalRecord(value: unknown, field: string): Record<string, unknown> | undefined {
  return value === undefined || value === null ? undefined : record(value, field);
}

export function textLists(value: unknown, field: string): Record<string, readonly string[]> | undefined {
  const lists = optionalRecord(value, field);
  for (const key in lists) lists[key] = texts(lists[key], `${field}[]`);
  return lists as Record<string, readonly string[]> | undefined;
}

/** Checks a review's type, and returns which of the versions it has. */
export function versionOf<Version extends string>(
  review: Record<string, unknown>,
  kind: string,
  versions: readonly Version[],
): Version {
  if (review.kind !== kind) throw new BadRequest(`kind must be ${kind}`);
  const version = versions.find((candidate) => candidate === review.apiVersion);
  if (version === undefined) throw new BadRequest(`apiVersion must be ${versions.join(' or ')}`);
  return version;
}
