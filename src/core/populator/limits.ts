import type { KubeObject } from '../../kube/objects.js';
import { valueAt } from '../../util/json.js';

// What objects may cost seedgate, so that one agent cannot fill the memory of every replica.

export interface Cost {
  readonly edges: number;
  /** Of the fields that the profile reads, as JSON. */
  readonly bytes: number;
}

export const OBJECT_LIMIT: Cost = { edges: 2_000, bytes: 256 * 1024 };
/** For all objects of one agent, of the kinds that agents create. */
export const AGENT_LIMIT: Cost = { edges: 100_000, bytes: 16 * 1024 * 1024 };

export const TOO_MANY_EDGES = `it declares more than ${OBJECT_LIMIT.edges} edges`;
export const TOO_MANY_BYTES = `the fields that seedgate reads of it take more than ${OBJECT_LIMIT.bytes / 1024} KiB`;

/** Kubernetes has no such field. It is kept of every object, so that a graph log has it too. */
export const OVERSIZED_PATH = 'metadata.oversized';

/** The kept fields, or else a name that is marked as oversized. */
export function withinLimit(kept: KubeObject): KubeObject {
  if (JSON.stringify(kept).length <= OBJECT_LIMIT.bytes) return kept;
  const { namespace, name } = kept.metadata;
  return { metadata: { ...(namespace !== undefined && { namespace }), name, oversized: true } };
}

export function isOversized(kept: unknown): boolean {
  return valueAt(kept, 'metadata', 'oversized') === true;
}
