import type { SyncState } from '../../kube/informer/informer.js';
import type { KubeObject } from '../../kube/objects.js';
import { isRecord, textAt } from '../../util/json.js';

/** Fields may be added within a version. Any other change needs a new one, and a reader for the old. */
export const GRAPH_LOG_VERSION = 1;

export const ALIVE_EVERY_MS = 1_000;

/** What a server's answers depend on besides the objects. */
export interface Settings {
  readonly profile: string;
  readonly options: Readonly<Record<string, string>>;
  readonly hardening: string;
  /** The paths that are kept of each kind. */
  readonly fields: Readonly<Record<string, readonly string[]>>;
}

export type Change =
  | { readonly type: 'put' | 'remove'; readonly kind: string; readonly object: KubeObject }
  | { readonly type: 'doubts'; readonly doubts: Readonly<Record<string, SyncState>> };

/** A segment is a `start`, a `put` of every object, the sync states (stored as `doubts`), and then the changes. */
export type LogEntry =
  | Change
  | { readonly type: 'start'; readonly instance: string; readonly settings: Settings }
  | { readonly type: 'alive' };

/** `n` counts the lines of a segment, so that none can go missing unseen. */
export type Line = LogEntry & {
  readonly graph: number;
  readonly time: string;
  readonly id: string;
  readonly n: number;
};

export function isLine(line: unknown): line is Line {
  if (!isRecord(line) || line.graph !== GRAPH_LOG_VERSION || !isText(line.id) || !isText(line.time)) return false;
  const { type, settings } = line;
  if (type === 'put' || type === 'remove') return isText(line.kind) && !!textAt(line, 'object', 'metadata', 'name');
  if (type === 'doubts') return isRecord(line.doubts) && Object.values(line.doubts).every(isText);
  if (type !== 'start') return type === 'alive';
  return (
    isRecord(settings) &&
    [line.instance, settings.profile, settings.hardening].every(isText) &&
    isRecord(settings.options) &&
    isRecord(settings.fields) &&
    Object.values(settings.fields).every(Array.isArray)
  );
}

function isText(value: unknown): boolean {
  return typeof value === 'string';
}
