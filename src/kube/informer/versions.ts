import { crc32 } from 'node:zlib';
import { listAt, textAt } from '../../util/json.js';
import type { KubeObject } from '../objects.js';

// Resource versions are etcd revisions in practice. Any other form compares as false, and events then outrank lists.

export function isBefore(version: string | undefined, other: string | undefined): boolean {
  return revisionOf(version) < revisionOf(other);
}

export function isUpTo(version: string | undefined, other: string | undefined): boolean {
  return revisionOf(version) <= revisionOf(other);
}

export function later(version: string, other: string | undefined): string {
  return other !== undefined && isBefore(version, other) ? other : version;
}

/** Tells apart two writes that have one version, since a restored etcd gives out the lost revisions again. */
export function checksumOf({ metadata }: KubeObject): number {
  const times = listAt(metadata, 'managedFields').map((entry) => textAt(entry, 'time'));
  return crc32(JSON.stringify([metadata.uid, metadata.generation, times]));
}

// A revision has 64 bits, which is more than a number holds.
function revisionOf(version = ''): bigint | number {
  return /^\d+$/.test(version) ? BigInt(version) : NaN;
}
