# Written by "npm run generate". Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedgate
rules:
  - apiGroups:
      - ''
    resources:
      - configmaps
    verbs:
      - get
  - apiGroups:
      - ''
    resources:
      - namespaces
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ''
    resources:
      - serviceaccounts
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - admissionregistration.k8s.io
    resources:
      - validatingwebhookconfigurations
    verbs:
      - list
      - watch
  - apiGroups:
      - certificates.k8s.io
    resources:
      - certificatesigningrequests
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
  - apiGroups:
      - core.gardener.cloud
    resources:
      - backupbuckets
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - core.gardener.cloud
    resources:
      - backupentries
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - core.gardener.cloud
    resources:
      - controllerdeployments
    verbs:
      - list
      - watch
  - apiGroups:
      - core.gardener.cloud
    resources:
      - controllerinstallations
    verbs:
      - list
      - watch
  - apiGroups:
      - core.gardener.cloud
    resources:
      - projects
    verbs:
      - list
      - watch
  - apiGroups:
      - core.gardener.cloud
    resources:
      - secretbindings
    verbs:
      - list
      - watch
  - apiGroups:
      - core.gardener.cloud
    resources:
      - seeds
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - core.gardener.cloud
    resources:
      - shoots
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - operations.gardener.cloud
    resources:
      - bastions
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - clusterrolebindings
    verbs:
      - get
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - clusterroles
    verbs:
      - list
      - watch
  - apiGroups:
      - security.gardener.cloud
    resources:
      - credentialsbindings
    verbs:
      - list
      - watch
  - apiGroups:
      - seedmanagement.gardener.cloud
    resources:
      - gardenlets
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - seedmanagement.gardener.cloud
    resources:
      - managedseeds
    verbs:
      - get
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: seedgate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: seedgate
subjects:
  - kind: ServiceAccount
    namespace: seedgate
    name: seedgate
