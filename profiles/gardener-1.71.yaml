# yaml-language-server: $schema=profile.schema.json
version: 1
name: gardener-1.71
extends: gardener-common
plugin: gardener-1.71

kinds:
  ControllerDeployment: { apiVersion: core.gardener.cloud/v1beta1, plural: controllerdeployments, scope: Cluster }

virtualKinds: [SeedOfDeletedManagedSeed]

needs:
  deleted-managed-seed: { graph: path, of: 'SeedOfDeletedManagedSeed:{namespace}/{name}' }

variables:
  managedSeedUsable:
    text: spec.gardenlet.config is a GardenletConfiguration; it has a seedConfig
    expression: variables.managedSeedDecodes && has(object.spec.gardenlet.config.seedConfig)

grants:
  - { kind: BackupBucket, id: always, verbs: [create, get, list, watch], subresources: ['', status] }
  - { kind: BackupBucket, id: unknown-object, verbs: [delete], subresources: ['', status], needs: absence }
  - { kind: BackupBucket, id: path, verbs: [update, patch, delete], subresources: ['', status], needs: path }

  - { kind: Bastion, id: always, verbs: [create, get, list, watch], subresources: ['', status] }
  - { kind: Bastion, id: path, verbs: [update, patch], subresources: ['', status], needs: path }
  - { kind: ControllerInstallation, id: always, verbs: [get, list, watch], subresources: ['', status] }
  - { kind: ControllerInstallation, id: path, verbs: [update, patch], subresources: ['', status], needs: path }
  - { kind: ManagedSeed, id: always, verbs: [get, list, watch], subresources: ['', status] }
  - { kind: ManagedSeed, id: path, verbs: [update, patch], subresources: ['', status], needs: path }
  - { kind: Shoot, id: always, verbs: [get, list, watch], subresources: ['', status] }
  - { kind: Shoot, id: path, verbs: [update, patch], subresources: ['', status], needs: path }
  - { kind: Seed, id: always, verbs: [create, update, patch, delete, get, list, watch], subresources: ['', status] }

  - kind: Lease
    id: leader-election
    verbs: [create, get, list, watch, update]
    subresources: any
    names: ['{any}/gardenlet-leader-election']
  - { kind: Lease, id: always, verbs: [create] }
  - { kind: Lease, id: path, verbs: [get, update, patch, list, watch], needs: path }

  - { kind: ServiceAccount, id: always, verbs: [create] }
  - { kind: ServiceAccount, id: path, verbs: [get, patch, update], needs: path }

  - { kind: ClusterRoleBinding, id: path, verbs: [get, patch, update], needs: path }
  - { kind: ConfigMap, id: path, verbs: [get, list, watch], needs: path }
  - { kind: Secret, id: path, verbs: [get, patch, update, delete], needs: path }
  - { kind: ShootState, id: path, verbs: [get, update, patch, delete, list, watch], needs: path }

watch:
  BackupBucket: { required: [spec.secretRef] }
  ControllerInstallation: { required: [spec.registrationRef.name, spec.seedRef.name] }
  ManagedSeed:
    required: [spec.shoot.name]
    defaults:
      spec.gardenlet.bootstrap: BootstrapToken
      spec.gardenlet.config.seedConfig.spec.backup.secretRef: { name: 'backup-{name}', namespace: '{namespace}' }
  ServiceAccount: { names: [gardenlet-bootstrap-*] }
  Shoot: { required: [spec.cloudProfileName] }

edges:
  - { on: BackupBucket, id: credentials, from: { ref: spec.secretRef, kind: Secret }, use: finalizers }

  # Admission lets the parent seed create what this edge names.
  - on: ManagedSeed
    id: template-credentials
    use: write
    when: variables.managedSeedUsable
    unchecked: Gardener keeps ManagedSeeds in the namespace garden, which is the operator's.
    from:
      - { ref: spec.gardenlet.config.seedConfig.spec.backup.secretRef, kind: Secret }
      - { ref: spec.gardenlet.config.seedConfig.spec.secretRef, kind: Secret }
  - on: ManagedSeed
    id: deleted
    from: SeedOfDeletedManagedSeed:{name}
    use: write
    when:
      text: it is in garden and has a deletion timestamp
      expression: object.metadata.namespace == 'garden' && has(object.metadata.deletionTimestamp)

  - { on: Seed, id: kubeconfig, from: { ref: spec.secretRef, kind: Secret }, use: finalizers }
  - on: Seed
    id: credentials
    use: read
    from:
      - { ref: spec.backup.secretRef, kind: Secret }
      - { ref: spec.dns.provider.secretRef, kind: Secret }

  - { on: Shoot, id: cloud-profile, from: 'CloudProfile:{spec.cloudProfileName}', use: write }
  - on: Shoot
    id: references
    use: read
    from:
      - Secret:{namespace}/{spec.dns.providers[].secretName}
      - { ref: 'spec.resources[].resourceRef', kinds: [Secret], namespace: '{namespace}' }
  - on: Shoot
    id: project-objects
    use: write
    from:
      - Secret:{namespace}/{name}.kubeconfig
      - Secret:{namespace}/{name}.ca-cluster
      - Secret:{namespace}/{name}.ssh-keypair
      - Secret:{namespace}/{name}.ssh-keypair.old
      - Secret:{namespace}/{name}.monitoring

hardening:
  - id: read-only-reference
    adds: true
    limits:
      - { text: references that a gardenlet only reads, use: read, verbs: [get, list, watch, create] }
      - text: credentials on which a gardenlet keeps a finalizer
        use: finalizers
        verbs: [get, list, watch, create, patch]

  - { id: leader-election-lease, adds: true, withdraws: [Lease/leader-election] }

  - id: foreign-seed
    text: >-
      An agent may not write another Seed or its status. It may still delete the Seed of a ManagedSeed that it hosts and
      that is being deleted.
    withdraws: [Seed/always]
    exceptions:
      - { kind: Seed, id: read-or-create, verbs: [create, get, list, watch], subresources: ['', status] }
      - { kind: Seed, id: own, verbs: [update, patch, delete], subresources: ['', status], names: ['{agent}'] }
      - { kind: Seed, id: deleted-managed-seed, verbs: [delete], needs: deleted-managed-seed }
