import { listOne } from '../../kube/client/api-reader.js';
import type { KubeClient } from '../../kube/client/client.js';
import { hasStatus } from '../../kube/client/errors.js';
import type { ApiResource, KubeObject, ObjectName } from '../../kube/objects.js';
import { listAt, textAt } from '../../util/json.js';
import type { StatusTarget } from './identity.js';

export interface StatusCondition {
  readonly type: string;
  readonly status: 'True' | 'False';
  readonly reason: string;
  readonly message: string;
}

export interface Report {
  readonly condition: StatusCondition;
  /** When the credentials expire, if they are good. */
  readonly notAfter?: number;
}

/** False if the object does not exist. */
export async function writeStatus(
  hub: KubeClient,
  target: StatusTarget,
  report: Report,
  now: number,
): Promise<boolean> {
  const object = await findByList(hub, target.resource, target.name);
  if (!object) return false;
  const { expiryField } = target;
  const status = expiryField ? withExpiry(object, expiryField, report) : withCondition(object, report.condition, now);
  if (!status) return true;
  // A merge patch replaces a whole list, so it must not be applied to a newer one.
  const patch = { metadata: { resourceVersion: object.metadata.resourceVersion }, status };
  await hub.mergePatch(target.resource, { ...target.name, subresource: 'status' }, patch);
  return true;
}

/** Reads one object by a list, because agents may list their objects but may not always get them. */
export async function findByList(
  hub: KubeClient,
  resource: ApiResource,
  name: ObjectName,
): Promise<KubeObject | undefined> {
  try {
    return await listOne(hub, resource, name);
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

/** To the second, as Kubernetes writes times. */
export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}

function withExpiry(object: KubeObject, field: string, { notAfter }: Report): object | undefined {
  if (notAfter === undefined || textAt(object, 'status', field) === timestamp(notAfter)) return undefined;
  return { [field]: timestamp(notAfter) };
}

function withCondition(object: KubeObject, condition: StatusCondition, now: number): object | undefined {
  const conditions = listAt(object, 'status', 'conditions');
  const old = conditions.find((entry) => textAt(entry, 'type') === condition.type);
  if (Object.entries(condition).every(([key, value]) => textAt(old, key) === value)) return undefined;
  const since = textAt(old, 'status') === condition.status ? textAt(old, 'lastTransitionTime') : undefined;
  const updated = { ...condition, lastTransitionTime: since ?? timestamp(now) };
  return { conditions: [...conditions.filter((entry) => entry !== old), updated] };
}
