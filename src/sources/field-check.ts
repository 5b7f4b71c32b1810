import type { Logger } from 'pino';
import { describeUnchecked, kindsReadBy, requireFields, type FieldRead } from '../core/populator/field-reads.js';
import type { KubeClient } from '../kube/client/client.js';
import { Discovery } from '../kube/client/discovery.js';
import type { ApiResource } from '../kube/objects.js';
import type { ResourceAttributes } from '../kube/reviews.js';
import { HubSchemas } from '../kube/schema-sources.js';
import type { KindSchema } from '../kube/schemas.js';
import { READ_VERBS } from '../kube/verbs.js';
import { pause } from '../util/backoff.js';
import { messageOf } from '../util/errors.js';

const RETRY_MS = 1_000;
const RECHECK_MS = 30_000;
/** A hub serves a new kind a moment before it publishes the schema. */
const PUBLISHING_MS = 10_000;

/**
 * Checks the fields that a profile reads against the hub's schemas, because a misspelled field would count as absent
 * and could open access. A kind that the hub does not serve yet is checked when it appears.
 */
export class FieldChecker {
  /** The kinds that have never been checked. */
  readonly outstanding: Set<ApiResource>;

  private readonly revisions = new Map<ApiResource, string | undefined>();
  private readonly servedSince = new Map<ApiResource, number>();
  private lastWarning: string | undefined;

  constructor(
    private readonly reads: readonly FieldRead[],
    private readonly client: KubeClient,
    private readonly log: Logger,
    /** Called whenever `outstanding` may have changed. */
    private readonly changed: () => void,
  ) {
    this.outstanding = new Set(kindsReadBy(reads));
  }

  /** Whether the request is a write to a kind that has not been checked. */
  holdsBack({ verb, group, resource }: ResourceAttributes): boolean {
    return (
      this.outstanding.size > 0 &&
      !READ_VERBS.includes(verb) &&
      [...this.outstanding].some((kind) => kind.group === group && kind.plural === resource)
    );
  }

  /** Resolves once every kind that the hub serves is checked. Rejects on an unknown field, and on nothing else. */
  async untilChecked(signal: AbortSignal): Promise<void> {
    while (!(await this.check(signal)) && !signal.aborted) await pause(RETRY_MS, signal);
  }

  /** Checks new and changed kinds until the signal aborts. Rejects as `untilChecked` does. */
  async keepChecking(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await pause(this.outstanding.size > 0 ? RETRY_MS : RECHECK_MS, signal);
      await this.check(signal);
    }
  }

  /** Checks the kinds that are new or have changed. Returns whether all that the hub serves are now checked. */
  private async check(signal: AbortSignal): Promise<boolean> {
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
    this.changed();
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
