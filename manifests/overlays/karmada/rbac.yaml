# Written by "npm run generate". Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: seedgate
rules:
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
      - list
      - watch
  - apiGroups:
      - cluster.karmada.io
    resources:
      - clusters
    verbs:
      - list
      - watch
  - apiGroups:
      - rbac.authorization.k8s.io
    resources:
      - clusterroles
    verbs:
      - list
      - watch
  - apiGroups:
      - work.karmada.io
    resources:
      - works
    verbs:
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
