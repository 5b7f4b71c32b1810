# For an API server that has no client certificate, because its flags cannot be set.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment, name: seedgate }
    patch: |
      - { op: test, path: /spec/template/spec/containers/0/args/3, value: --client-ca-file=/etc/seedgate/tls/ca.crt }
      - { op: replace, path: /spec/template/spec/containers/0/args/3, value: --allow-anonymous-callers }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --admission-only }
  # Callers are anonymous, so the port is shut until you put the control plane's addresses in place of this example range.
  - target: { kind: NetworkPolicy, name: seedgate }
    patch: |
      - { op: add, path: /spec/ingress/0/from, value: [{ ipBlock: { cidr: 192.0.2.0/24 } }] }
