import type { FleetProfile } from '../../src/admission/rules.js';
import type { Doubt } from '../../src/kube/informer.js';
import { Mirror } from '../../src/kube/mirror.js';
import { apiVersionOf } from '../../src/kube/objects.js';
import { resourceAttributes } from '../../src/kube/reviews.js';
import { Authorizer } from '../../src/policy/authorizer.js';
import { Landscape } from '../../src/policy/landscape.js';
import type { HardeningMode } from '../../src/policy/profile.js';
import { doubting } from '../../src/policy/reliance.js';
import { profileNamed } from '../../src/products/index.js';

const builtIns: Record<string, FleetProfile> = {};

/** An authorizer in this process, fed through the same mirrors as informers use, with a clock that the test sets. */
export class Offline {
  now = Date.parse('2025-06-01T00:00:00Z');
  isCurrent = true;
  readonly doubts = new Map<string, Doubt>();
  readonly warnings: string[] = [];
  readonly profile: FleetProfile;
  readonly landscape: Landscape;
  readonly authorizer: Authorizer;
  readonly mirrors: Map<string, Mirror>;

  constructor(profile: string | FleetProfile, hardening: HardeningMode = 'audit') {
    this.profile = typeof profile === 'string' ? (builtIns[profile] ??= profileNamed(profile)) : profile;
    this.landscape = new Landscape({
      now: () => this.now,
      warn: (object, problems) => this.warnings.push(...problems.map((problem) => `${object}: ${problem}`)),
    });
    this.authorizer = new Authorizer(this.profile, this.landscape, {
      hardening,
      doubts: () => (this.isCurrent ? this.doubts : doubting(this.profile.watched, 'unknown')),
    });
    this.mirrors = new Map(
      this.profile.watched.map((kind) => [
        `${apiVersionOf(kind.resource)} ${kind.resource.kind}`,
        new Mirror(this.landscape.intake(kind)),
      ]),
    );
  }

  apply(...objects): this {
    for (const object of objects) this.mirrorOf(object)?.update(object);
    return this;
  }

  delete(...objects): this {
    for (const object of objects) this.mirrorOf(object)?.delete(object);
    return this;
  }

  mirrorOf({ apiVersion, kind }) {
    return this.mirrors.get(`${apiVersion} ${kind}`);
  }

  /** `caller` is an agent's name, or a user with groups. */
  decide(caller, attributes) {
    const user = typeof caller === 'string' ? this.profile.identity.userOf(caller) : caller;
    return this.authorizer.authorize({ ...user, attributes: resourceAttributes(attributes) });
  }

  allows(caller, attributes): boolean {
    return this.decide(caller, attributes).verdict === 'allow';
  }

  /** Every edge as `from -> to`, sorted. */
  edges(): string[] {
    const { graph } = this.landscape;
    this.landscape.catchUpWithClock();
    return graph
      .vertices()
      .flatMap((key) => graph.edgesFrom(key).map(({ from, to }) => `${from} -> ${to}`))
      .sort();
  }
}
