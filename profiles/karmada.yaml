# yaml-language-server: $schema=profile.schema.json
version: 1
name: karmada
plugin: karmada
agentKind: Cluster

options:
  cluster-namespace:
    text: The agents' --cluster-namespace, which holds their Secrets.
    type: namespace
    default: karmada-cluster
  leader-election-namespace:
    text: The agents' --leader-elect-resource-namespace, a namespace on the hub.
    type: namespace
    default: karmada-system
    except:
      karmada-cluster: the leader Lease of cluster x would be the heartbeat of cluster karmada-agent-x
  cluster-create:
    text: >-
      Whether an agent may create a Cluster while its own does not exist. Under refuse the hub creates Clusters, and an
      agent without one may do nothing but look for it.
    choices: [allow, refuse]
    default: allow
  cluster-update:
    text: >-
      Whether an agent may update its Cluster, as it does at start when its flags have changed. Karmada's RBAC lacks
      this right, with which an agent can have another cluster's token sent to it.
    choices: [allow, refuse]
    default: refuse
  cluster-delete:
    text: Whether an agent may delete its Cluster, as karmadactl unregister does with the agent's kubeconfig.
    choices: [allow, refuse]
    default: allow

kinds:
  Cluster: { apiVersion: cluster.karmada.io/v1alpha1, plural: clusters, scope: Cluster }
  ResourceInterpreterCustomization:
    { apiVersion: config.karmada.io/v1alpha1, plural: resourceinterpretercustomizations, scope: Cluster }
  ResourceInterpreterWebhookConfiguration:
    { apiVersion: config.karmada.io/v1alpha1, plural: resourceinterpreterwebhookconfigurations, scope: Cluster }
  Service: { apiVersion: v1, plural: services, scope: Namespaced }
  Work: { apiVersion: work.karmada.io/v1alpha1, plural: works, scope: Namespaced }

virtualKinds:
  # Exists only while the Cluster does. The Cluster's own vertex cannot tell, as certificate requests lead to it too.
  - RegisteredCluster
  # The Events of a namespace that a Work deploys to.
  - WorkloadEvents

identities:
  - id: karmada-agent
    user: system:karmada:agent:{agent}
    groups: [system:karmada:agents]
    # karmadactl register acts as rbac-generator, and the Secret of a cluster x-impersonator would be that of x.
    when: isDnsLabel(agent) && size(agent) <= 48 && agent != 'rbac-generator' && !agent.endsWith('-impersonator')
    text: >-
      An agent is the user system:karmada:agent:{agent} in the group system:karmada:agents, where {agent} is a valid
      cluster name that is not rbac-generator and does not end in -impersonator.

stockBindings:
  - { kind: ClusterRoleBinding, name: 'system:karmada:*:agent' }
  - { kind: RoleBinding, name: 'system:karmada:*:agent-secret' }
  - { kind: RoleBinding, name: 'system:karmada:*:agent-work' }
  # It lets the agent of a removed cluster renew its certificate.
  - { kind: ClusterRoleBinding, name: 'system:karmada:agent-autoapprove-certificate-rotation' }

needs:
  registered: &registered
    graph: path
    of: RegisteredCluster:{agent}
    refusal: { id: not-registered, message: 'the Cluster {agent} does not exist' }
  # An agent that registers itself works before its Cluster exists, and at once after creating it. A 403 then ends its
  # start-up, so its rights follow from names and wait for the graph only where the hub creates Clusters.
  admitted: { <<: *registered, if: { cluster-create: refuse } }
  unregistered:
    graph: absence
    of: RegisteredCluster:{agent}
    refusal: { id: already-registered, message: 'the Cluster {agent} exists already' }
  own-request:
    graph: path
    refusal: { id: not-own, message: 'seedgate knows no request of this name that the agent of {agent} made' }
  workload:
    graph: path
    of: WorkloadEvents:{namespace}
    refusal: { id: no-workload, message: 'no Work of the Cluster {agent} deploys to this namespace' }

grants:
  - { kind: CertificateSigningRequest, id: create, verbs: [create], needs: admitted }
  - { kind: CertificateSigningRequest, id: own, verbs: [get], needs: own-request }
  - { kind: CertificateSigningRequest, id: renew, verbs: [create], subresources: [selfclusteragent], needs: registered }

  - { kind: Cluster, id: own, verbs: [get], names: ['{agent}'] }
  - { kind: Cluster, id: all, verbs: [list, watch], needs: admitted }
  - { kind: Cluster, id: own-status, verbs: [update], subresources: [status], names: ['{agent}'], needs: admitted }
  - { kind: Cluster, id: update, verbs: [update], names: ['{agent}'], needs: admitted, if: { cluster-update: allow } }
  - { kind: Cluster, id: delete, verbs: [delete], names: ['{agent}'], needs: admitted, if: { cluster-delete: allow } }
  - kind: Cluster
    id: register
    if: { cluster-create: allow }
    verbs: [create]
    names: ['{agent}']
    orUnnamed: true
    needs: unregistered
    unchecked: The aggregated API server that serves Clusters calls no admission webhook.

  - kind: CoreEvent
    id: own-namespaces
    verbs: [create, patch]
    namespaces: ['karmada-es-{agent}', '{options.leader-election-namespace}']
    needs: admitted
    unchecked: &event An Event opens nothing.
  - { kind: CoreEvent, id: workload, verbs: [create, patch], needs: workload, unchecked: *event }

  - kind: Lease
    id: own
    verbs: [get, update]
    # The heartbeat's namespace is fixed, whatever the agent's --cluster-namespace.
    names: &leases ['karmada-cluster/{agent}', '{options.leader-election-namespace}/karmada-agent-{agent}']
    needs: admitted
  - { kind: Lease, id: create, verbs: [create], names: *leases, orUnnamed: true, needs: admitted }

  - { kind: Namespace, id: cluster-namespace, verbs: [get], names: ['{options.cluster-namespace}'], needs: admitted }
  - { kind: ResourceInterpreterCustomization, id: all, verbs: [list, watch], needs: admitted }
  - { kind: ResourceInterpreterWebhookConfiguration, id: all, verbs: [list, watch], needs: admitted }

  - kind: Secret
    id: own
    verbs: [get, patch]
    names: &secrets ['{options.cluster-namespace}/{agent}', '{options.cluster-namespace}/{agent}-impersonator']
    needs: admitted
  - { kind: Secret, id: create, verbs: [create], names: *secrets, orUnnamed: true, needs: admitted }

  - { kind: Service, id: all, verbs: [list, watch], needs: admitted }

  - kind: Work
    id: own
    verbs: [get, list, watch, create, update, delete]
    namespaces: ['karmada-es-{agent}']
    needs: admitted
    unchecked: A Work in an agent's own namespace deploys only to that agent's cluster.
  - kind: Work
    id: own-status
    verbs: [update]
    subresources: [status]
    namespaces: ['karmada-es-{agent}']
    needs: admitted

variables:
  workloadNamespaces:
    text: namespace of each manifest, or default; never an execution namespace
    expression: >-
      object.?spec.?workload.?manifests.orValue([])
        .map(manifest, manifest.?metadata.?namespace.orValue(''))
        .map(name, !name.startsWith('karmada-es-'), name == '' ? 'default' : name)
  requester:
    text: cluster of spec.username
    expression: hub.agentOf(object.?spec.?username.orValue(''))

edges:
  - { on: Cluster, id: registered, from: 'RegisteredCluster:{name}', use: write }
  - { on: Cluster, id: namespace, from: 'Namespace:karmada-es-{name}', use: write }
  # By name, never by spec.secretRef: the agent writes that field, and could point it at any Secret.
  - on: Cluster
    id: own-objects
    use: write
    from:
      - Secret:{options.cluster-namespace}/{name}
      - Secret:{options.cluster-namespace}/{name}-impersonator
      - Lease:karmada-cluster/{name}
      - Lease:{options.leader-election-namespace}/karmada-agent-{name}
  - { on: Work, id: namespace, to: 'Namespace:{metadata.namespace}', use: write }
  - on: Work
    id: events
    from: WorkloadEvents:{variables.workloadNamespaces}
    use: write
    unchecked: An agent writes its own Works, so nothing but Events rests on this.
  - { on: CertificateSigningRequest, id: requester, to: 'Cluster:{variables.requester}', use: write }

admission:
  - { kind: Lease, id: own-name, operations: [CREATE], names: *leases }
  - { kind: Secret, id: own-name, operations: [CREATE], names: *secrets }
  - kind: Secret
    id: opaque
    operations: [CREATE]
    requires: object.?type.orValue('') in ['', 'Opaque']
    message: an agent may create only Secrets of type Opaque
    text: Its type is Opaque, so that the hub never fills it with a ServiceAccount's token.
