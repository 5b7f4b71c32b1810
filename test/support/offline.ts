import type { Profile } from '../../src/profile/profile.js';
import { Authorizer } from '../../src/core/authorizer/authorizer.js';
import type { HardeningMode } from '../../src/core/authorizer/policy.js';
import { allInState } from '../../src/core/authorizer/staleness.js';
import { GraphPopulator } from '../../src/core/populator/populator.js';
import type { SyncState } from '../../src/kube/informer/informer.js';
import { Store } from '../../src/kube/informer/store.js';
import { apiVersionOf } from '../../src/kube/objects.js';
import { resourceAttributes } from '../../src/kube/reviews.js';
import { profileNamed } from '../../src/products/index.js';
import { Quarantines } from '../../src/quarantine/record.js';

const builtIns: Record<string, Profile> = {};

/** A store that trims a kind's objects as the populator asks, and by default hands them to it. */
export function storeFor(kind, populator = new GraphPopulator(), handlers = [populator.handlerFor(kind)]): Store {
  return new Store({ transform: (object) => populator.trim(kind, object), handlers });
}

/** An authorizer in this process, fed through the same stores as informers use, with a clock that the test sets. */
export class Offline {
  now = Date.parse('2025-06-01T00:00:00Z');
  isCurrent = true;
  readonly syncStates = new Map<string, SyncState>();
  readonly warnings: string[] = [];
  readonly profile: Profile;
  readonly populator: GraphPopulator;
  readonly authorizer: Authorizer;
  readonly quarantines = new Quarantines();
  readonly stores: Map<string, Store>;

  private readonly users = Object.create(null);

  constructor(profile: string | Profile, hardening: HardeningMode = 'audit') {
    this.profile = typeof profile === 'string' ? (builtIns[profile] ??= profileNamed(profile)) : profile;
    this.populator = new GraphPopulator({
      now: () => this.now,
      warn: (object, problems) => this.warnings.push(...problems.map((problem) => `${object}: ${problem}`)),
    });
    this.authorizer = new Authorizer(this.profile, this.populator, {
      hardening,
      cutOff: (agent) => this.quarantines.cutOff(agent),
      syncStates: () => (this.isCurrent ? this.syncStates : allInState(this.profile.watched, 'unknown')),
    });
    this.stores = new Map(
      this.profile.watched.map((kind) => [
        `${apiVersionOf(kind.resource)} ${kind.resource.kind}`,
        storeFor(kind, this.populator),
      ]),
    );
  }

  apply(...objects): this {
    for (const object of objects) this.storeOf(object)?.update(object);
    return this;
  }

  delete(...objects): this {
    for (const object of objects) this.storeOf(object)?.delete(object);
    return this;
  }

  storeOf({ apiVersion, kind }) {
    return this.stores.get(`${apiVersion} ${kind}`);
  }

  /** `caller` is an agent's name, or a user with groups. */
  decide(caller, attributes) {
    const user = typeof caller === 'string' ? (this.users[caller] ??= this.profile.identity.userOf(caller)) : caller;
    return this.authorizer.authorize({ ...user, attributes: resourceAttributes(attributes) });
  }

  allows(caller, attributes): boolean {
    return this.decide(caller, attributes).verdict === 'allow';
  }

  /** Every edge as `from -> to`, sorted. */
  edges(): string[] {
    const { graph } = this.populator;
    this.populator.catchUpWithClock();
    return graph
      .vertices()
      .flatMap((key) => graph.edgesFrom(key).map(({ from, to }) => `${from} -> ${to}`))
      .sort();
  }
}
