# A small Karmada landscape: two pull-mode clusters, their Works, and a certificate that east is rotating.
# Secrets and Leases are not listed. They belong to an agent by their names.
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: { name: east }
spec: { syncMode: Pull, id: 6f1c1f0e-3b0a-4d52-9c57-0a4e5b8d7e11 }
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: { name: west }
spec: { syncMode: Pull, id: 2d9b7a44-81c6-4f3e-b0d2-5c7e9a1f6b22 }
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata: { namespace: karmada-es-east, name: web-687f7fb96f }
spec:
  workload:
    manifests:
      - { apiVersion: apps/v1, kind: Deployment, metadata: { namespace: shop, name: web } }
---
apiVersion: work.karmada.io/v1alpha1
kind: Work
metadata: { namespace: karmada-es-west, name: reader-5c9d8b7c44 }
spec:
  workload:
    manifests:
      - { apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: { name: reader } }
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: { name: east-x7k2p }
spec: { username: 'system:karmada:agent:east' }
