import { messageOf } from '../../kube/errors.js';
import { qualifiedResource } from '../../kube/objects.js';
import { NAMESPACES, SERVICE_ACCOUNTS } from '../../kube/resources.js';
import type { ResourceRule } from '../../policy/profile.js';
import { hasSubresource, hasVerb, isUnconditional } from '../../policy/rule-table.js';
import { AgentSubjects } from '../../rbac/agent-subjects.js';
import { describeSubject, isSharedGroup, nameOf, Rbac, type Binding, type BindingSubject } from '../../rbac/rbac.js';
import { listRbac } from '../../rbac/read.js';
import { isStockBinding, STOCK_BINDINGS_FILE } from '../stock-bindings.js';
import { abridged, limit, orElseOk, unchecked, wayPast, type Check, type Finding } from './examination.js';

// Without an authorizer to stand in for it, an agent that loses a binding is locked out.
const ONCE_WIRED = "once seedgate is among the API server's authorizers";
// The product puts a deleted one back, or holds it with a finalizer.
const STOCK_CURE =
  `${ONCE_WIRED}, apply the ${STOCK_BINDINGS_FILE} of seedgate init and empty the product's bindings as ` +
  'docs/stock-bindings.md says; do not delete them';

/** seedgate never denies, so whatever RBAC gives an agent is beyond its reach. */
export const checkBypasses: Check = async (examination) => {
  const { client, profile, acceptedBindings = [] } = examination;
  const findings: Finding[] = [];
  const accounts = await client.list(SERVICE_ACCOUNTS).catch((error: unknown) => {
    findings.push(unchecked(`bindings to groups of ServiceAccounts: ${messageOf(error)}`));
    return [];
  });
  const agents = new AgentSubjects(
    profile.identity,
    accounts.map(({ metadata }) => metadata),
  );
  const { bindings, source } = new Rbac(await listRbac(client));
  if (source.unread) throw new Error(source.unread);
  const { rules } = profile;

  for (const name of acceptedBindings.filter((one) => !bindings.some((binding) => nameOf(binding) === one)))
    findings.push(unchecked(`--accept-binding ${name} names no binding; a RoleBinding is NAMESPACE/NAME`));

  for (const binding of bindings) {
    const [subjects, name] = [agents.narrowed(binding)[0]?.subjects ?? [], nameOf(binding)];
    const rights = subjects.length > 0 ? confinedRights(binding, rules) : [];
    if (rights.length === 0) continue;

    const message = `${binding.kind} ${name} gives ${described(subjects)} what seedgate confines: ${abridged(rights)}`;
    const cure = isStockBinding(profile, binding.object) ? STOCK_CURE : cureOf(binding, subjects);
    findings.push(
      acceptedBindings.includes(name) ? limit(`${message} (accepted)`) : wayPast(examination, message, cure),
    );
  }
  return orElseOk(findings, `none of ${bindings.length} bindings gives an agent what seedgate confines`);
};

function described(subjects: readonly BindingSubject[]): string {
  return subjects.map(describeSubject).join(', ');
}

function cureOf(binding: Binding, agents: readonly BindingSubject[]): string {
  const shared = agents.filter(isSharedGroup);
  if (shared.length > 0) {
    return (
      `others rely on this binding, and RBAC cannot leave agents out of ${described(shared)}: keep it with ` +
      `--accept-binding ${nameOf(binding)}, or put the groups that need the role in its place`
    );
  }
  return agents.length === binding.subjects.length
    ? `${ONCE_WIRED}, delete the binding, also from whatever deploys it`
    : `${ONCE_WIRED}, take these subjects out of the binding, also in whatever deploys it`;
}

/** What the role grants on the profile's resources, less what seedgate gives every agent anyway. */
function confinedRights(binding: Binding, rules: readonly ResourceRule[]): string[] {
  const rights = new Set<string>();
  for (const granted of binding.rules ?? []) {
    const names = granted.resourceNames;
    for (const rule of rules) {
      const { group, plural, namespaced, kind } = rule.resource;
      if (rule.role !== undefined || !granted.apiGroups.some((one) => one === group || one === '*')) continue;
      // A request for a Namespace counts as made inside it.
      if (binding.namespace !== '' && !namespaced && kind !== NAMESPACES.kind) continue;
      for (const [resource, subresource = ''] of granted.resources.map((one) => one.split('/'))) {
        if (resource !== plural && resource !== '*') continue;
        const verbs = granted.verbs.filter((verb) => !isOpenToAll(rule, verb, subresource));
        const target = qualifiedResource(plural, group) + (subresource && `/${subresource}`);
        const limit = names.length > 0 ? ` named ${names.join(', ')}` : '';
        if (verbs.length > 0) rights.add(`${verbs.join(', ')} ${target}${limit}`);
      }
    }
  }
  return [...rights];
}

function isOpenToAll({ hardenedGrants }: ResourceRule, verb: string, subresource: string): boolean {
  return hardenedGrants.some(
    (grant) => isUnconditional(grant) && hasVerb(grant, verb) && hasSubresource(grant, subresource),
  );
}
