# yaml-language-server: $schema=../../profiles/check.schema.json
version: 1
profile: gardener-1.149
hardening: enforce
files: [../gardener.yaml]
objects:
  # This version names credentials by type.
  - apiVersion: core.gardener.cloud/v1beta1
    kind: BackupBucket
    metadata: { name: bucket-aws }
    spec:
      seedName: aws
      credentialsRef: { apiVersion: v1, kind: Secret, namespace: garden, name: backup-aws }
checks:
  - name: a seed sees its own Shoots
    agent: aws
    may:
      - list,watch shoots -l name.seed.gardener.cloud/aws=true
      - get,patch shoots/web -n garden-dev
      - get,patch secrets/backup-aws -n garden
    mayNot:
      - list,watch shoots
      - list,watch shoots -l 'name.seed.gardener.cloud/gcp notin (true)'
      - reach shoots/shop -n garden-prod

  - name: production stays out of development
    labelled: env=prod
    mayNot:
      - reach secrets -n garden-dev*
      - reach shoots -n garden-dev*

  - name: an extension is held to its seed
    as: system:serviceaccount:seed-aws:extension-dns
    may:
      - get secrets/cloud -n garden-dev
      - create leases -n seed-aws
    mayNot:
      - create leases -n seed-gcp
      - get secrets/bootstrap-token-* -n kube-system
