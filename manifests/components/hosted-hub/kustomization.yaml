# For a hub whose API server is hosted by the cluster that runs seedgate. List it last.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # The RBAC and the flow control belong on the hub. The host must grant nothing.
  - target:
      kind: ClusterRole|ClusterRoleBinding|FlowSchema|PriorityLevelConfiguration
      name: seedgate|seedgate-approver
    patch: |
      $patch: delete
      kind: any
      metadata:
        name: any
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/name=seedgate
    path: kubeconfig.yaml
  - target:
      kind: Deployment
      labelSelector: app.kubernetes.io/name=seedgate,app.kubernetes.io/component=approver
    patch: |
      kind: Deployment
      apiVersion: apps/v1
      metadata:
        name: any
      spec:
        template:
          spec:
            volumes:
              - name: hub
                secret:
                  secretName: seedgate-approver-hub
