# yaml-language-server: $schema=../../profiles/profile.schema.json
# Confines a DaemonSet's Pods to their nodes, as Kubernetes confines kubelets.
version: 1
name: node-agents
agentKind: Node

kinds:
  Node: { apiVersion: v1, plural: nodes, scope: Cluster }
  Pod: { apiVersion: v1, plural: pods, scope: Namespaced }
  PersistentVolumeClaim: { apiVersion: v1, plural: persistentvolumeclaims, scope: Namespaced }

identities:
  # The API server adds the node's name to a token that is bound to a Pod.
  - id: node-agent
    user: system:serviceaccount:kube-system:node-agent
    extra: { authentication.kubernetes.io/node-name: '{agent}' }

grants:
  - { kind: Pod, id: path, verbs: [get, list, watch], needs: path }
  - { kind: Pod, id: own-node, verbs: [list, watch], fieldSelector: 'spec.nodeName={agent}' }
  - { kind: Secret, id: path, verbs: [get, list, watch], needs: path }
  - { kind: ConfigMap, id: path, verbs: [get, list, watch], needs: path }
  - { kind: PersistentVolumeClaim, id: path, verbs: [get], needs: path }

variables:
  ephemeralVolume:
    text: name of each ephemeral volume
    expression: object.spec.?volumes.orValue([]).filter(volume, has(volume.ephemeral)).map(volume, volume.name)
  # A kubelet makes mirror Pods itself, so what they name proves nothing.
  notMirrored:
    text: it is no mirror Pod
    expression: "!object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()"

edges:
  - { on: Pod, id: node, to: 'Node:{spec.nodeName}', use: read }
  - on: Pod
    id: uses
    use: read
    when: variables.notMirrored
    from:
      - Secret:{namespace}/{spec.imagePullSecrets[].name}
      - Secret:{namespace}/{spec.containers[].env[].valueFrom.secretKeyRef.name}
      - Secret:{namespace}/{spec.containers[].envFrom[].secretRef.name}
      - Secret:{namespace}/{spec.initContainers[].env[].valueFrom.secretKeyRef.name}
      - Secret:{namespace}/{spec.initContainers[].envFrom[].secretRef.name}
      - Secret:{namespace}/{spec.ephemeralContainers[].env[].valueFrom.secretKeyRef.name}
      - Secret:{namespace}/{spec.ephemeralContainers[].envFrom[].secretRef.name}
      - Secret:{namespace}/{spec.volumes[].secret.secretName}
      - Secret:{namespace}/{spec.volumes[].projected.sources[].secret.name}
      - Secret:{namespace}/{spec.volumes[].csi.nodePublishSecretRef.name}
      - Secret:{namespace}/{spec.volumes[].azureFile.secretName}
      - Secret:{namespace}/{spec.volumes[].cephfs.secretRef.name}
      - Secret:{namespace}/{spec.volumes[].cinder.secretRef.name}
      - Secret:{namespace}/{spec.volumes[].flexVolume.secretRef.name}
      - Secret:{namespace}/{spec.volumes[].iscsi.secretRef.name}
      - Secret:{namespace}/{spec.volumes[].rbd.secretRef.name}
      - Secret:{namespace}/{spec.volumes[].scaleIO.secretRef.name}
      - Secret:{namespace}/{spec.volumes[].storageos.secretRef.name}
      - ConfigMap:{namespace}/{spec.containers[].env[].valueFrom.configMapKeyRef.name}
      - ConfigMap:{namespace}/{spec.containers[].envFrom[].configMapRef.name}
      - ConfigMap:{namespace}/{spec.initContainers[].env[].valueFrom.configMapKeyRef.name}
      - ConfigMap:{namespace}/{spec.initContainers[].envFrom[].configMapRef.name}
      - ConfigMap:{namespace}/{spec.ephemeralContainers[].env[].valueFrom.configMapKeyRef.name}
      - ConfigMap:{namespace}/{spec.ephemeralContainers[].envFrom[].configMapRef.name}
      - ConfigMap:{namespace}/{spec.volumes[].configMap.name}
      - ConfigMap:{namespace}/{spec.volumes[].projected.sources[].configMap.name}
      - PersistentVolumeClaim:{namespace}/{spec.volumes[].persistentVolumeClaim.claimName}
      - PersistentVolumeClaim:{namespace}/{name}-{variables.ephemeralVolume}
