import { isDeepStrictEqual } from 'node:util';
import { isRecord, valueAt } from '../../util/json.js';
import { keysOf } from '../populator/fields.js';
import type { AdmissionRequest } from './rules.js';

/** The API server itself changes these in any write. */
const BOOKKEEPING = ['metadata.resourceVersion', 'metadata.managedFields'];

/** Whether an update changes nothing but the fields at these paths, which lead through no list. */
export function changesOnly({ object, oldObject }: AdmissionRequest, paths: readonly string[]): boolean {
  const free = [...BOOKKEEPING, ...paths].map(keysOf);
  return isDeepStrictEqual(free.reduce(blanked, oldObject), free.reduce(blanked, object));
}

/** Missing mappings on the way are made, so that a first label is no change to anything but that label. */
function blanked(value: unknown, [key, ...rest]: readonly string[]): unknown {
  if (key === undefined) return undefined;
  const holder = value ?? {};
  return isRecord(holder) ? { ...holder, [key]: blanked(valueAt(holder, key), rest) } : value;
}
