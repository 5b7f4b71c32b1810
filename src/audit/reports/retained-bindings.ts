import type { Policy } from '../../core/authorizer/policy.js';
import { namespacedName } from '../../kube/objects.js';
import { allows, isSharedGroup, standsFor, type Binding, type Rbac } from '../../kube/rbac/rbac.js';
import type { AccessRequest } from '../../kube/reviews.js';
import { isStockBinding } from '../../probes/rights.js';

/** What RBAC will still allow agents once seedgate has taken the place of their bindings. */
export class RetainedBindings {
  private readonly notes = new Set<string>();

  constructor(
    private readonly runtime: { readonly profile: Policy; readonly rbac: Rbac | undefined },
    private readonly accepted: readonly string[] = [],
  ) {
    for (const name of accepted.filter(
      (one) => !runtime.rbac?.bindings.some((binding) => namespacedName(binding) === one),
    ))
      this.notes.add(`--accept-binding ${name} names no binding; a RoleBinding is NAMESPACE/NAME`);
  }

  keptBy(request: AccessRequest): string | undefined {
    const { rbac } = this.runtime;
    const staying = rbac?.of(request).filter((binding) => this.stays(binding, request)) ?? [];
    const kept = staying.find((binding) => allows(binding, request.attributes));
    if (kept) return namespacedName(kept);
    const cause =
      rbac?.source.unread ?? ((!rbac?.bindings.length || staying.some(({ rules }) => !rules)) && 'the files lack them');
    if (cause) this.notes.add(`what bindings allow may be listed as refused, as some could not be read: ${cause}`);
    return undefined;
  }

  warnings(): string[] {
    return [...this.notes];
  }

  /**
   * If the profile does not name its product's bindings, this assumes that every binding meant for agents will be
   * removed.
   */
  private stays(binding: Binding, request: AccessRequest): boolean {
    const { profile } = this.runtime;
    if (this.accepted.includes(namespacedName(binding))) return true;
    if (profile.stockBindings?.length) return !isStockBinding(profile, binding.object);
    return binding.subjects.some((subject) => isSharedGroup(subject) && standsFor(subject, request));
  }
}
