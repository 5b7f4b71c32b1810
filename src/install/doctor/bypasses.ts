import { messageOf } from '../../kube/errors.js';
import { listAt, qualifiedResource, textAt, type ApiResource, type KubeObject } from '../../kube/objects.js';
import { CLUSTER_ROLE_BINDINGS, NAMESPACES, SERVICE_ACCOUNTS } from '../../kube/resources.js';
import type { ResourceRule } from '../../policy/profile.js';
import { hasSubresource, hasVerb, isUnconditional } from '../../policy/rule-table.js';
import { isStockBinding, STOCK_BINDINGS_FILE } from '../stock-bindings.js';
import { AgentSubjects, isSharedGroup } from './agent-subjects.js';
import { abridged, limit, orElseOk, unchecked, wayPast, type Check, type Finding } from './examination.js';

const rbac = (kind: string, namespaced: boolean): ApiResource => ({
  ...CLUSTER_ROLE_BINDINGS,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
});

// Without an authorizer to stand in for it, an agent that loses a binding is locked out.
const ONCE_WIRED = 'once the check of the webhook is ok';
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
  const roles = [...(await client.list(rbac('ClusterRole', false))), ...(await client.list(rbac('Role', true)))];
  const rolesByName = new Map(roles.map((role) => [`${role.metadata.namespace ?? ''}/${role.metadata.name}`, role]));
  const bindings = [...(await client.list(CLUSTER_ROLE_BINDINGS)), ...(await client.list(rbac('RoleBinding', true)))];
  const { rules } = profile;

  for (const name of acceptedBindings.filter((one) => !bindings.some((binding) => nameOf(binding) === one)))
    findings.push(unchecked(`--accept-binding ${name} names no binding; a RoleBinding is NAMESPACE/NAME`));

  for (const binding of bindings) {
    const [{ namespace }, name] = [binding.metadata, nameOf(binding)];
    const subjects = listAt(binding, 'subjects').filter((subject) => agents.includes(subject, namespace));
    if (subjects.length === 0) continue;
    const roleNamespace = textAt(binding, 'roleRef', 'kind') === 'Role' ? namespace : undefined;
    const role = rolesByName.get(`${roleNamespace ?? ''}/${textAt(binding, 'roleRef', 'name') ?? ''}`);
    const rights = role ? confinedRights(role, rules, namespace !== undefined) : [];
    if (rights.length === 0) continue;

    const what = `${namespace === undefined ? 'ClusterRoleBinding' : 'RoleBinding'} ${name}`;
    const message = `${what} gives ${described(subjects)} what seedgate confines: ${abridged(rights)}`;
    const cure = isStockBinding(profile, binding) ? STOCK_CURE : cureOf(binding, subjects);
    findings.push(
      acceptedBindings.includes(name) ? limit(`${message} (accepted)`) : wayPast(examination, message, cure),
    );
  }
  return orElseOk(findings, `none of ${bindings.length} bindings gives an agent what seedgate confines`);
};

function nameOf({ metadata: { namespace, name } }: KubeObject): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

function described(subjects: readonly unknown[]): string {
  return subjects.map((subject) => `${textAt(subject, 'kind') ?? ''} ${textAt(subject, 'name') ?? ''}`).join(', ');
}

function cureOf(binding: KubeObject, agents: readonly unknown[]): string {
  const shared = agents.filter(isSharedGroup);
  if (shared.length > 0) {
    return (
      `others rely on this binding, and RBAC cannot leave agents out of ${described(shared)}: keep it with ` +
      `--accept-binding ${nameOf(binding)}, or put the groups that need the role in its place`
    );
  }
  return agents.length === listAt(binding, 'subjects').length
    ? `${ONCE_WIRED}, delete the binding, also from whatever deploys it`
    : `${ONCE_WIRED}, take these subjects out of the binding, also in whatever deploys it`;
}

/** What the role grants on the profile's resources, less what seedgate gives every agent anyway. */
function confinedRights(role: KubeObject, rules: readonly ResourceRule[], inOneNamespace: boolean): string[] {
  const rights = new Set<string>();
  for (const granted of listAt(role, 'rules')) {
    const texts = (field: string): string[] => listAt(granted, field).map(String);
    const names = texts('resourceNames');
    for (const rule of rules) {
      const { group, plural, namespaced, kind } = rule.resource;
      if (rule.role !== undefined || !texts('apiGroups').some((one) => one === group || one === '*')) continue;
      // A request for a Namespace counts as made inside it.
      if (inOneNamespace && !namespaced && kind !== NAMESPACES.kind) continue;
      for (const [resource, subresource = ''] of texts('resources').map((one) => one.split('/'))) {
        if (resource !== plural && resource !== '*') continue;
        const verbs = texts('verbs').filter((verb) => !isOpenToAll(rule, verb, subresource));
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
