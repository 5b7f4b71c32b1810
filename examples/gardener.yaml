# A small Gardener landscape: two seeds, a managed seed, two projects and five shoots.
# Secrets are not listed. seedgate knows them only by the references to them.
apiVersion: core.gardener.cloud/v1beta1
kind: Seed
metadata: { name: aws, labels: { env: dev } }
spec:
  backup: { provider: aws, secretRef: { namespace: garden, name: backup-aws } }
  dns: { provider: { type: aws-route53, secretRef: { namespace: garden, name: ingress-dns } } }
---
apiVersion: core.gardener.cloud/v1beta1
kind: Seed
metadata: { name: gcp, labels: { env: prod } }
spec:
  backup: { provider: gcp, secretRef: { namespace: garden, name: backup-gcp } }
  dns: { provider: { type: aws-route53, secretRef: { namespace: garden, name: ingress-dns } } }
---
apiVersion: core.gardener.cloud/v1beta1
kind: BackupBucket
metadata: { name: bucket-aws }
spec: { seedName: aws, secretRef: { namespace: garden, name: backup-aws } }
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerInstallation
metadata: { name: provider-aws-x7k2p }
spec: { seedRef: { name: aws }, registrationRef: { name: provider-aws }, deploymentRef: { name: provider-aws } }
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: { name: dev }
spec: { namespace: garden-dev }
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: { name: cloud, namespace: garden-dev }
secretRef: { namespace: garden-dev, name: cloud }
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: { name: web, namespace: garden-dev }
spec:
  seedName: aws
  cloudProfileName: aws
  secretBindingName: cloud
  dns: { providers: [{ type: aws-route53, secretName: dns }] }
  kubernetes:
    kubeAPIServer: { auditConfig: { auditPolicy: { configMapRef: { name: audit-policy } } } }
status: { seedName: aws }
---
apiVersion: core.gardener.cloud/v1beta1
kind: BackupEntry
metadata:
  name: shoot--dev--web
  namespace: garden-dev
  ownerReferences: [{ apiVersion: core.gardener.cloud/v1beta1, kind: Shoot, name: web, uid: 6f1c0a52 }]
spec: { bucketName: bucket-aws, seedName: aws }
---
apiVersion: core.gardener.cloud/v1beta1
kind: Project
metadata: { name: prod }
spec: { namespace: garden-prod }
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: { name: cloud, namespace: garden-prod }
secretRef: { namespace: garden-prod, name: cloud }
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: { name: shop, namespace: garden-prod }
spec: { seedName: gcp, cloudProfileName: gcp, secretBindingName: cloud }
status: { seedName: gcp }
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: { name: analytics, namespace: garden-prod }
secretRef: { namespace: garden-prod, name: analytics }
---
# This control plane is moving from aws to gcp, so for now both seeds reach it.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: { name: analytics, namespace: garden-prod }
spec: { seedName: gcp, cloudProfileName: gcp, secretBindingName: analytics }
status: { seedName: aws }
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: { name: reports, namespace: garden-prod }
spec: { seedName: gcp, cloudProfileName: gcp, secretBindingName: analytics }
status: { seedName: gcp }
---
apiVersion: core.gardener.cloud/v1beta1
kind: SecretBinding
metadata: { name: infrastructure, namespace: garden }
secretRef: { namespace: garden, name: infrastructure }
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: { name: aws-eu, namespace: garden }
spec: { seedName: aws, cloudProfileName: aws, secretBindingName: infrastructure }
status: { seedName: aws }
---
# The Seed aws-eu does not exist yet, so its parent may handle its bootstrap token.
apiVersion: seedmanagement.gardener.cloud/v1alpha1
kind: ManagedSeed
metadata: { name: aws-eu, namespace: garden }
spec:
  shoot: { name: aws-eu }
  gardenlet:
    bootstrap: BootstrapToken
    config:
      apiVersion: gardenlet.config.gardener.cloud/v1alpha1
      kind: GardenletConfiguration
      seedConfig:
        spec: { backup: { provider: aws, secretRef: { namespace: garden, name: backup-aws-eu } } }
