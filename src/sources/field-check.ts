import type { Logger } from 'pino';
import type { Authorizer } from '../core/authorizer/authorizer.js';
import { describeUnchecked, kindsReadBy, requireFields, type FieldRead } from '../core/populator/field-reads.js';
import type { KubeClient } from '../kube/client/client.js';
import { Discovery } from '../kube/client/discovery.js';
import type { ApiResource } from '../kube/objects.js';
import { HubSchemas } from '../kube/schema-sources.js';
import type { KindSchema } from '../kube/schemas.js';
import { pause } from '../util/backoff.js';
import { messageOf } from '../util/errors.js';
import type { ObjectSource } from './object-source.js';

const RETRY_MS = 1_000;
const RECHECK_MS = 30_000;
/** A hub serves a new kind a moment before it publishes the schema. */
const PUBLISHING_MS = 10_000;

/**
 * Follows a hub only once the profile's fields have been checked against it, so nothing is allowed until then. A kind
 * that the hub does not serve yet is checked when it comes, and nothing rests on it before that.
 * `follow` rejects on an unknown field, and on nothing else.
 */
export function withFieldCheck(
  source: ObjectSource,
  authorizer: Authorizer,
  client: KubeClient,
  log: Logger,
): ObjectSource {
  const { fieldReads = [], watched } = authorizer.profile;
  if (fieldReads.length === 0) return source;
  const checker = new FieldChecker(fieldReads, client, log);
  const { outstanding } = checker;
  authorizer.awaitsSchema = ({ verb, group, resource }) =>
    outstanding.size > 0 &&
    !/^(get|list|watch)$/.test(verb) &&
    [...outstanding].some((kind) => kind.group === group && kind.plural === resource);
  return {
    ...source,
    syncStates() {
      const syncStates = source.syncStates();
      if (outstanding.size === 0) return syncStates;
      const served = watched.filter(
        ({ resource }) => outstanding.has(resource) && syncStates.get(resource.kind) !== 'unserved',
      );
      return new Map([...syncStates, ...served.map(({ resource }) => [resource.kind, 'unknown'] as const)]);
    },
    async follow(signal) {
      while (!(await checker.check(signal)) && !signal.aborted) await pause(RETRY_MS, signal);
      const keepChecking = async (): Promise<void> => {
        while (!signal.aborted) {
          await pause(outstanding.size > 0 ? RETRY_MS : RECHECK_MS, signal);
          await checker.check(signal);
        }
      };
      await Promise.all([source.follow(signal), keepChecking()]);
    },
  };
}

class FieldChecker {
  /** The kinds that have never been checked. */
  readonly outstanding: Set<ApiResource>;

  private readonly revisions = new Map<ApiResource, string | undefined>();
  private readonly servedSince = new Map<ApiResource, number>();
  private lastWarning: string | undefined;

  constructor(
    private readonly reads: readonly FieldRead[],
    private readonly client: KubeClient,
    private readonly log: Logger,
  ) {
    this.outstanding = new Set(kindsReadBy(reads));
  }

  /** Checks the kinds that are new or have changed. Returns whether all that the hub serves are now checked. */
  async check(signal: AbortSignal): Promise<boolean> {
    const [hub, discovery] = [new HubSchemas(this.client, signal), new Discovery(this.client, signal)];
    const schemas = new Map<ApiResource, KindSchema | undefined>();
    const waiting: string[] = [];
    for (const resource of kindsReadBy(this.reads)) {
      try {
        const isServed = async (): Promise<boolean> =>
          (await discovery.resources(resource)).some(({ name }) => name === resource.plural);
        if (this.outstanding.has(resource) && !(await isServed())) continue;
        const revision = await hub.revisionOf(resource);
        if (!this.outstanding.has(resource) && [undefined, this.revisions.get(resource)].includes(revision)) continue;
        const schema = await hub.of(resource);
        if (!schema && this.isNew(resource) && (await hub.arePublished())) throw new Error('it is not published yet');
        schemas.set(resource, schema);
        this.revisions.set(resource, revision);
      } catch (error) {
        waiting.push(`${resource.kind}: ${messageOf(error)}`);
      }
    }
    const reads = this.reads.filter(({ resource }) => schemas.has(resource));
    const unchecked = requireFields(reads, (resource) => schemas.get(resource));
    for (const resource of schemas.keys()) this.outstanding.delete(resource);
    for (const message of describeUnchecked(unchecked)) this.log.warn(message);
    const error = waiting.join('; ');
    if (error && error !== this.lastWarning && !signal.aborted)
      this.log.warn({ error }, "cannot read a schema to check the profile's fields against; trying again");
    this.lastWarning = error;
    return waiting.length === 0;
  }

  private isNew(resource: ApiResource): boolean {
    const since = this.servedSince.get(resource) ?? performance.now();
    this.servedSince.set(resource, since);
    return performance.now() - since < PUBLISHING_MS;
  }
}
