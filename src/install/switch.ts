import type { AccessRequest } from '../kube/reviews.js';
import type { Profile } from '../policy/profile.js';
import { allows, isSharedGroup, nameOf, standsFor, type Binding, type Rbac } from '../rbac/rbac.js';
import { isStockBinding } from './stock-bindings.js';

/** What RBAC will still allow agents once seedgate has taken the place of their bindings. */
export class Switch {
  private readonly doubts = new Set<string>();

  constructor(
    private readonly fleet: { readonly profile: Profile; readonly rbac: Rbac | undefined },
    private readonly accepted: readonly string[] = [],
  ) {
    for (const name of accepted.filter((one) => !fleet.rbac?.bindings.some((binding) => nameOf(binding) === one)))
      this.doubts.add(`--accept-binding ${name} names no binding; a RoleBinding is NAMESPACE/NAME`);
  }

  keptBy(request: AccessRequest): string | undefined {
    const { rbac } = this.fleet;
    const staying = rbac?.of(request).filter((binding) => this.stays(binding, request)) ?? [];
    const kept = staying.find((binding) => allows(binding, request.attributes));
    if (kept) return nameOf(kept);
    const cause =
      rbac?.source.unread ?? ((!rbac?.bindings.length || staying.some(({ rules }) => !rules)) && 'the files lack them');
    if (cause) this.doubts.add(`what bindings allow may be listed as refused, as some could not be read: ${cause}`);
    return undefined;
  }

  warnings(): string[] {
    return [...this.doubts];
  }

  /** Where a profile does not name its product's bindings, every one that is meant for agents is taken to go. */
  private stays(binding: Binding, request: AccessRequest): boolean {
    const { profile } = this.fleet;
    if (this.accepted.includes(nameOf(binding))) return true;
    if (profile.stockBindings?.length) return !isStockBinding(profile, binding.object);
    return binding.subjects.some((subject) => isSharedGroup(subject) && standsFor(subject, request));
  }
}
