const apiVersion = 'rbac.authorization.k8s.io/v1';

/** A ClusterRole, or a Role if the metadata has a namespace. */
export function role(name: string, rules, metadata: { namespace?: string; labels?: object } = {}) {
  return { apiVersion, kind: metadata.namespace ? 'Role' : 'ClusterRole', metadata: { name, ...metadata }, rules };
}

export function binding(name: string, roleName: string, subjects, namespace?: string, kind = 'ClusterRole') {
  return {
    apiVersion,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { name, namespace },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name: roleName },
    subjects,
  };
}
