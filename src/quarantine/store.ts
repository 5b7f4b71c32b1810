import { setTimeout } from 'node:timers/promises';
import { pathOf, type KubeClient } from '../kube/client/client.js';
import { hasStatus } from '../kube/client/errors.js';
import { isKubeObject, type KubeObject } from '../kube/objects.js';
import { listAt } from '../util/json.js';
import { QUARANTINE_PREFIX, quarantineObject, quarantineOf, QUARANTINES, type Quarantine } from './record.js';

// Reads and writes the quarantines on the hub. One whose object is being deleted holds until the object is gone.

const PATIENCE_MS = 3_000;
const POLL_MS = 100;

export function storedQuarantine(client: KubeClient, agent: string): Promise<KubeObject | undefined> {
  return client.get(QUARANTINES.resource, { name: QUARANTINE_PREFIX + agent });
}

export async function listQuarantines(client: KubeClient): Promise<Quarantine[]> {
  const roles = await client.list(QUARANTINES.resource, { metadataOnly: true });
  return roles.flatMap((role) => quarantineOf(role) ?? []);
}

/**
 * An existing quarantine gets the new reason and keeps its age. If it is being deleted, this waits and stores it anew.
 */
export async function placeQuarantine(client: KubeClient, agent: string, reason: string): Promise<void> {
  const object = quarantineObject({ agent, reason, since: undefined });
  const put = (): Promise<unknown> =>
    client.create(QUARANTINES.resource, {}, object).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return client.mergePatch(QUARANTINES.resource, object.metadata, object).catch(unlessAbsent);
    });
  await poll(put, (stored) => isKubeObject(stored) && !isBeingDeleted(stored));
}

/** `lifted` is also false if there was no quarantine. `problem` says why the agent is still quarantined. */
export async function liftQuarantine(
  client: KubeClient,
  agent: string,
): Promise<{ lifted: boolean; problem?: string }> {
  const name = QUARANTINE_PREFIX + agent;
  const deleted = await client
    .call({ method: 'DELETE', path: pathOf(QUARANTINES.resource, { name }) })
    .catch(unlessAbsent);
  const left = await poll(
    () => storedQuarantine(client, agent),
    (stored) => !stored || !isBeingDeleted(stored),
  );
  if (!left) return { lifted: deleted !== undefined };
  const problem = isBeingDeleted(left) ? describeFinalizers(left) : 'somebody has placed it again meanwhile';
  return { lifted: false, problem };
}

export function isBeingDeleted({ metadata }: KubeObject): boolean {
  return metadata.deletionTimestamp !== undefined;
}

export function describeFinalizers({ metadata }: KubeObject): string {
  return `the ClusterRole ${metadata.name} is being deleted, and is held by the finalizers ${listAt(metadata, 'finalizers').join(', ')}`;
}

/** Repeats the attempt until its result is final. After some seconds it gives up, and returns the last result. */
export async function poll<T>(attempt: () => Promise<T>, isFinal: (result: T) => boolean): Promise<T> {
  for (const deadline = performance.now() + PATIENCE_MS; ;) {
    const result = await attempt();
    if (isFinal(result) || performance.now() > deadline) return result;
    await setTimeout(POLL_MS);
  }
}

function unlessAbsent(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}
