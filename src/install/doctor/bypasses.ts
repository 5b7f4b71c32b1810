import { messageOf } from '../../kube/errors.js';
import { listAt, qualifiedResource, textAt, type ApiResource, type KubeObject } from '../../kube/objects.js';
import { CLUSTER_ROLE_BINDINGS, NAMESPACES, SERVICE_ACCOUNTS } from '../../kube/resources.js';
import { hasSubresource, hasVerb, isUnconditional, RuleTable, type TableRule } from '../../policy/rule-table.js';
import { AgentSubjects } from './agent-subjects.js';
import { abridged, orElseOk, unchecked, wayPast, type Check, type Finding } from './examination.js';

const rbac = (kind: string, namespaced: boolean): ApiResource => ({
  ...CLUSTER_ROLE_BINDINGS,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
});

/** seedgate never denies, so whatever RBAC gives an agent is beyond its reach. */
export const checkBypasses: Check = async (examination) => {
  const { client, profile } = examination;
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
  const { rules } = new RuleTable(profile);

  for (const binding of bindings) {
    const { namespace, name } = binding.metadata;
    const subjects = listAt(binding, 'subjects').filter((subject) => agents.includes(subject, namespace));
    if (subjects.length === 0) continue;
    const roleNamespace = textAt(binding, 'roleRef', 'kind') === 'Role' ? namespace : undefined;
    const role = rolesByName.get(`${roleNamespace ?? ''}/${textAt(binding, 'roleRef', 'name') ?? ''}`);
    const rights = role ? confinedRights(role, rules, namespace !== undefined) : [];
    if (rights.length === 0) continue;

    const what = namespace === undefined ? `ClusterRoleBinding ${name}` : `RoleBinding ${namespace}/${name}`;
    const who = subjects.map((subject) => `${textAt(subject, 'kind') ?? ''} ${textAt(subject, 'name') ?? ''}`);
    findings.push(
      wayPast(
        examination,
        `${what} gives ${who.join(', ')} what seedgate confines: ${abridged(rights)}`,
        subjects.length === listAt(binding, 'subjects').length
          ? 'delete the binding, or bind the role only to those who are not agents'
          : 'take these subjects out of the binding',
      ),
    );
  }
  return orElseOk(findings, `none of ${bindings.length} bindings gives an agent what seedgate confines`);
};

/** What the role grants on the profile's resources, less what seedgate gives every agent anyway. */
function confinedRights(role: KubeObject, rules: readonly TableRule[], inOneNamespace: boolean): string[] {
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

function isOpenToAll({ hardenedGrants }: TableRule, verb: string, subresource: string): boolean {
  return hardenedGrants.some(
    (grant) => isUnconditional(grant) && hasVerb(grant, verb) && hasSubresource(grant, subresource),
  );
}
