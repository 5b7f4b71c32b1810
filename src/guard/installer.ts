import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '../kube/client/client.js';
import { hasStatus } from '../kube/client/errors.js';
import type { ApiResource, KubeObject } from '../kube/objects.js';
import { listAt, textAt, valueAt } from '../util/json.js';
import type { GuardSpec } from './guard.js';
import { BINDINGS, GUARD_LABEL, namePrefix, POLICIES, renderGuard, type RenderedPolicy } from './render.js';

export interface Applied {
  /** `kind/name`, as kubectl takes it. */
  readonly object: string;
  readonly action: 'created' | 'replaced' | 'unchanged' | 'pruned';
}

const FIELD_MANAGER = 'seedgate-guard';
const ATTEMPTS_ON_CONFLICT = 5;

/** Writes and removes the policies and bindings of one guard, and no others. */
export class Installer {
  readonly policies: readonly RenderedPolicy[];
  /** The objects that this process has written. Whatever later has one of these names is overwritten. */
  private readonly held = new Set<string>();

  constructor(
    private readonly client: KubeClient,
    private readonly guard: GuardSpec,
    private readonly signal?: AbortSignal,
  ) {
    this.policies = renderGuard(guard);
  }

  wanted(resource: ApiResource): KubeObject[] {
    return this.policies.map(({ policy, binding }) => (resource === POLICIES ? policy : binding));
  }

  /** Throws if somebody else's object has a name that the guard needs. */
  async claimNames(): Promise<void> {
    for (const resource of [POLICIES, BINDINGS]) {
      for (const { metadata } of this.wanted(resource)) await this.readOwn(resource, metadata.name);
    }
  }

  /** The binding is written only after its policy, so it never switches on a policy that is not ours. */
  async install({ policy, binding }: RenderedPolicy, report: (change: Applied) => void): Promise<void> {
    report(await this.write(POLICIES, policy));
    report(await this.write(BINDINGS, binding));
  }

  /** Removes what an earlier version of the guard file installed. */
  async prune(report: (change: Applied) => void): Promise<void> {
    const { client, guard, signal } = this;
    for (const resource of [BINDINGS, POLICIES]) {
      const wanted = new Set(this.wanted(resource).map(({ metadata }) => metadata.name));
      const query = { labelSelector: `${GUARD_LABEL}=${guard.name}` };
      for (const { metadata } of await client.list(resource, { query, signal })) {
        // Somebody's copy of a policy keeps our label, but has a name of its own.
        if (wanted.has(metadata.name) || !metadata.name.startsWith(namePrefix(guard))) continue;
        await client.delete(resource, metadata, { signal }).catch((error: unknown) => {
          if (!hasStatus(error, 404)) throw error;
        });
        report({ object: describe(resource, metadata.name), action: 'pruned' });
      }
    }
  }

  private async write(resource: ApiResource, wanted: KubeObject): Promise<Applied> {
    const object = describe(resource, wanted.metadata.name);
    for (let attempt = 1; ; attempt++) {
      try {
        const action = await this.createOrReplace(resource, wanted);
        this.held.add(object);
        return { object, action };
      } catch (error) {
        if (hasStatus(error, 409) && attempt < ATTEMPTS_ON_CONFLICT) continue;
        if (!hasStatus(error, 404)) throw error;
        if (attempt < ATTEMPTS_ON_CONFLICT) continue;
        throw new Error(`the cluster does not serve ${resource.plural}; guards need Kubernetes 1.30 or later`, {
          cause: error,
        });
      }
    }
  }

  private async createOrReplace(resource: ApiResource, wanted: KubeObject): Promise<Applied['action']> {
    const options = { query: { fieldManager: FIELD_MANAGER }, signal: this.signal };
    const live = await this.readOwn(resource, wanted.metadata.name);
    if (!live) {
      await this.client.create(resource, {}, wanted, options);
      return 'created';
    }
    if (isIntact(live, wanted)) return 'unchanged';
    // The whole spec goes, since any selector, condition or parameter left in it could switch the policy off.
    const labels = { ...(live.metadata.labels as object | undefined), [GUARD_LABEL]: this.guard.name };
    const replacement = { ...wanted, metadata: { ...live.metadata, labels } };
    const stored = await this.client.replace(resource, live.metadata, replacement, options);
    // If the only difference was a default that we do not know of, nothing was written and no event follows.
    return stored.metadata.resourceVersion === live.metadata.resourceVersion ? 'unchanged' : 'replaced';
  }

  private async readOwn(resource: ApiResource, name: string): Promise<KubeObject | undefined> {
    const live = await this.client.get(resource, { name }, { signal: this.signal });
    if (!live || this.held.has(describe(resource, name)) || guardOf(live) === this.guard.name) return live;
    // The label can be taken off, but the API server remembers who wrote the rest.
    if (listAt(live.metadata, 'managedFields').some((entry) => textAt(entry, 'manager') === FIELD_MANAGER)) return live;
    throw new Error(
      `${describe(resource, name)} exists and does not belong to this guard: ` +
        `delete it, or label it ${GUARD_LABEL}=${this.guard.name} to have it replaced`,
    );
  }
}

export function isIntact(live: KubeObject | undefined, wanted: KubeObject): boolean {
  return guardOf(live) === guardOf(wanted) && isDeepStrictEqual(valueAt(live, 'spec'), wanted.spec);
}

function guardOf(object: KubeObject | undefined): string | undefined {
  return textAt(object, 'metadata', 'labels', GUARD_LABEL);
}

function describe(resource: ApiResource, name: string): string {
  return `${resource.kind.toLowerCase()}/${name}`;
}
