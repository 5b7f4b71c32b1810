// Resource versions are etcd revisions in practice. Any other form compares as false, and events then outrank lists.

export function isBefore(version: string | undefined, other: string | undefined): boolean {
  return Number(version) < Number(other);
}

export function isUpTo(version: string | undefined, other: string | undefined): boolean {
  return Number(version) <= Number(other);
}

export function later(version: string, other: string | undefined): string {
  return other !== undefined && isBefore(version, other) ? other : version;
}
