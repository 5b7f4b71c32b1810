# yaml-language-server: $schema=profile.schema.json
version: 1
name: ocm
plugin: ocm
agentKind: ManagedCluster

options:
  self-check:
    text: >-
      How to meet the klusterlet operator's self-check. pass allows its reviews but not the requests that they ask
      about. grant allows both, which a hub whose API server sends no selectors needs. fail allows neither.
    choices: [pass, grant, fail]
    default: pass
  addon-subjects:
    text: >-
      Which subjects an agent may ask the client signer for on an add-on's behalf. standard is the add-on's default user
      and groups. custom also admits names that belong neither to Kubernetes nor to OCM, as other signers do.
    choices: [standard, custom]
    default: standard

kinds:
  ManagedCluster: { apiVersion: cluster.open-cluster-management.io/v1, plural: managedclusters, scope: Cluster }
  ManagedClusterAddOn:
    { apiVersion: addon.open-cluster-management.io/v1alpha1, plural: managedclusteraddons, scope: Namespaced }
  ManifestWork: { apiVersion: work.open-cluster-management.io/v1, plural: manifestworks, scope: Namespaced }
  # Nothing is served in this group. It exists only in reviews.
  ClusterRegistration:
    kind: ManagedCluster
    apiVersion: register.open-cluster-management.io/v1
    plural: managedclusters
    scope: Cluster

# The stages of a cluster's life. Each leads to the ManagedCluster while the cluster is in that stage.
virtualKinds: [AcceptedCluster, OnceAcceptedCluster, ClusterWithWorkLeft]

identities:
  - id: klusterlet
    user: system:open-cluster-management:{agent}:{any}
    groups: ['system:open-cluster-management:{agent}']
    usualGroups: [system:open-cluster-management:managed-clusters]
    # The group of all agents has the form of a cluster's group.
    when: agent != 'managed-clusters'
    text: >-
      An agent is a user system:open-cluster-management:{agent}:<any id> in the group
      system:open-cluster-management:{agent}. Add-ons are not agents.

stockBindings:
  - { kind: ClusterRoleBinding, name: 'open-cluster-management:managedcluster:*' }
  - { kind: RoleBinding, name: 'open-cluster-management:managedcluster:*:registration' }
  - { kind: RoleBinding, name: 'open-cluster-management:managedcluster:*:work' }
  - kind: RoleBinding
    name: '*-token-role'
    labels: { addon.open-cluster-management.io/token-infrastructure: 'true' }

needs:
  accepted:
    graph: path
    of: AcceptedCluster:{agent}
    refusal:
      id: not-accepted
      message: the ManagedCluster {agent} is absent, not accepted or being deleted
  once-accepted:
    graph: path
    of: OnceAcceptedCluster:{agent}
    refusal:
      id: not-accepted
      message: the ManagedCluster {agent} is absent, not accepted or being deleted
  work-left:
    graph: path
    of: ClusterWithWorkLeft:{agent}
    refusal:
      id: no-work-left
      message: >-
        the ManagedCluster {agent} is absent, not accepted or being deleted, and has no ManifestWork left to release
  own-request:
    graph: path
    refusal:
      id: not-own
      message: >-
        seedgate knows no request of this name by an agent of {agent}, or the ManagedCluster {agent} is absent, not
        accepted or being deleted
  addon:
    graph: path
    refusal:
      id: no-addon
      message: >-
        the hub made no such ServiceAccount for an add-on of {agent}, or the ManagedCluster {agent} is absent, not
        accepted or being deleted

variables:
  notDeleting:
    text: it is not being deleted
    expression: '!has(object.metadata.deletionTimestamp)'
  # An agent can set its finalizer only while it has rights on ManifestWorks, so this never gives it the first.
  takenUp:
    text: it has the agent's finalizer
    expression: "'cluster.open-cluster-management.io/manifest-work-cleanup' in object.metadata.?finalizers.orValue([])"
  cluster:
    expression: hub.get('ManagedCluster', object.metadata.namespace)
  clusterAccepts:
    expression: variables.cluster.?spec.?hubAcceptsClient.orValue(false) == true
  # The API server sets spec.username, whereas anybody can set the cluster's label.
  requester:
    text: cluster of spec.username
    expression: hub.agentOf(object.?spec.?username.orValue(''))

# The klusterlet operator reviews the agent's rights, and reports it degraded if one that upstream grants is missing.
# The grants called self-check are what it asks about beyond what the agent ever sends. A review that names no API
# version arrives with the version *. A real request can name that too, but no such path is served.
grants:
  - { kind: CertificateSigningRequest, id: create, verbs: [create], needs: accepted }
  - kind: CertificateSigningRequest
    id: own-label
    verbs: [list, watch]
    labelSelector: open-cluster-management.io/cluster-name={agent}
    needs: accepted
  - { kind: CertificateSigningRequest, id: own, verbs: [get], needs: own-request }
  - kind: CertificateSigningRequest
    id: self-check
    if: { self-check: [pass, grant] }
    verbs: [get, list, watch]
    names: none
    when:
      waivedIf: { self-check: grant }
      text: in a review that names no API version, so never in a real request
      expression: request.version == '*'
    needs: accepted

  - kind: CoreEvent
    id: self-check
    if: { self-check: [pass, grant] }
    verbs: [create, patch, update]
    names: none
    namespaces: ['{agent}']
    when:
      waivedIf: { self-check: grant }
      text: in a review that names no API version, so never in a real request
      expression: request.version == '*'
    needs: accepted
    unchecked: An Event opens nothing.
  - kind: Event
    id: own
    verbs: [create, patch]
    namespaces: ['{agent}']
    needs: accepted
    unchecked: An Event opens nothing.
  - kind: Event
    id: self-check
    if: { self-check: [pass, grant] }
    verbs: [update]
    names: none
    namespaces: ['{agent}']
    when:
      waivedIf: { self-check: grant }
      text: in a review that names no API version, so never in a real request
      expression: request.version == '*'
    needs: accepted

  - { kind: Lease, id: heartbeat, verbs: [get, update], names: ['{agent}/managed-cluster-lease'], needs: accepted }

  - { kind: ManagedClusterAddOn, id: own, verbs: [list, watch], namespaces: ['{agent}'], needs: accepted }
  - kind: ManagedClusterAddOn
    id: own-status
    verbs: [patch]
    subresources: [status]
    namespaces: ['{agent}']
    needs: accepted

  - { kind: ManagedCluster, id: own, verbs: [get, list, watch], names: ['{agent}'], needs: once-accepted }
  - kind: ManagedCluster
    id: own-status
    verbs: [patch]
    subresources: [status]
    names: ['{agent}']
    needs: accepted
  - kind: ManagedCluster
    id: self-check
    if: { self-check: [pass, grant] }
    verbs: [update]
    subresources: ['', status]
    names: ['{agent}']
    when:
      waivedIf: { self-check: grant }
      text: in a review that names no API version, so never in a real request
      expression: request.version == '*'
    needs: accepted
  - kind: ClusterRegistration
    id: renew
    verbs: [renew]
    unchecked: renew is a verb of OCM's own.
    subresources: [clientcertificates]
    when: { text: 'without a name, or named {agent}', expression: "request.name in ['', agent]" }
    needs: accepted

  # Once its cluster is out, the agent must still release the ManifestWorks that it took up, or their deletion hangs.
  - { kind: ManifestWork, id: own, verbs: [list, watch, patch], namespaces: ['{agent}'], needs: accepted }
  - { kind: ManifestWork, id: work-left, verbs: [list, watch, patch], namespaces: ['{agent}'], needs: work-left }
  - kind: ManifestWork
    id: own-status
    verbs: [patch]
    subresources: [status]
    namespaces: ['{agent}']
    needs: accepted
  - kind: ManifestWork
    id: work-left-status
    verbs: [patch]
    subresources: [status]
    namespaces: ['{agent}']
    needs: work-left
  - kind: ManifestWork
    id: self-check
    if: { self-check: [pass, grant] }
    verbs: [get, update]
    subresources: ['', status]
    names: none
    namespaces: ['{agent}']
    when:
      - text: but for a get of the status
        expression: request.verb != 'get' || request.subresource == ''
      - waivedIf: { self-check: grant }
        text: in a review that names no API version, so never in a real request
        expression: request.version == '*'
    needs: accepted

  - kind: ServiceAccount
    id: addon-token
    verbs: [create]
    subresources: [token]
    namespaces: ['{agent}']
    needs: addon

watch:
  ServiceAccount: { names: ['*-agent'] }

edges:
  # Acceptance is read from the spec and never from a condition, since an agent writes its own status.
  - on: ManagedCluster
    id: accepted
    from: AcceptedCluster:{name}
    use: write
    where: { spec.hubAcceptsClient: true }
    when: variables.notDeleting
    field: spec.hubAcceptsClient
  # The hub labels a cluster's namespace on acceptance. The label outlives the cluster, so no right to work rests on it.
  - on: ManagedCluster
    id: once-accepted
    from: OnceAcceptedCluster:{name}
    use: write
    when:
      - text: >-
          spec.hubAcceptsClient is true, or its namespace has its name in the label
          open-cluster-management.io/cluster-name
        expression: >-
          object.?spec.?hubAcceptsClient.orValue(false) == true ||
          hub.get('Namespace', object.metadata.name).?metadata.?labels[?'open-cluster-management.io/cluster-name']
            .orValue('') == object.metadata.name
      - variables.notDeleting
  - on: ManagedCluster
    id: heartbeat
    from: Lease:{name}/managed-cluster-lease
    to: AcceptedCluster:{name}
    use: write

  - on: ManifestWork
    id: work-left
    from: ClusterWithWorkLeft:{metadata.namespace}
    use: write
    when:
      - variables.takenUp
      - text: the cluster named like its namespace is absent, not accepted or being deleted
        expression: '!variables.clusterAccepts || variables.cluster.?metadata.?deletionTimestamp.hasValue()'
    unchecked: The finalizer keeps only the rights that the agent had when it set it.
  - on: ManifestWork
    id: cluster
    to: ManagedCluster:{metadata.namespace}
    use: write
    when:
      text: the cluster named like its namespace is accepted, or it has the agent's finalizer
      expression: variables.takenUp || variables.clusterAccepts
    unchecked: The finalizer keeps only the rights that the agent had when it set it.

  - { on: ManagedClusterAddOn, id: cluster, to: 'AcceptedCluster:{metadata.namespace}', use: write }
  - on: ServiceAccount
    id: addon
    to: ManagedClusterAddOn:{namespace}/{metadata.labels[addon.open-cluster-management.io/name]}
    use: write
    where:
      metadata.labels[addon.open-cluster-management.io/token-infrastructure]: 'true'
    when:
      text: it is named <add-on>-agent
      expression: >-
        object.metadata.name == object.metadata.?labels[?'addon.open-cluster-management.io/name'].orValue('') + '-agent'
  - { on: CertificateSigningRequest, id: requester, to: 'AcceptedCluster:{variables.requester}', use: write }

admission:
  - kind: ManagedCluster
    id: status-only
    operations: [UPDATE]
    mayChange: []
    message: an agent may change only the status of a ManagedCluster
    text: Nothing changes, so that an agent cannot attract placements by its labels, taints or URLs.
  - kind: ManifestWork
    id: finalizers-only
    operations: [UPDATE]
    mayChange: [metadata.finalizers]
    message: an agent may change only the finalizers and status of a ManifestWork
    text: Nothing changes but its finalizers.
