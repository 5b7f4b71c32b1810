# yaml-language-server: $schema=../../profiles/check.schema.json
version: 1
profile: ../profiles/node-agents.yaml
objects:
  - apiVersion: v1
    kind: Pod
    metadata: { namespace: shop, name: web }
    spec: { nodeName: n1, volumes: [{ name: tls, secret: { secretName: web-tls } }] }
  - apiVersion: v1
    kind: Pod
    metadata: { namespace: shop, name: db }
    spec: { nodeName: n2, containers: [{ name: db, envFrom: [{ secretRef: { name: db-password } }] }] }
checks:
  - agent: n1
    may:
      - list,watch pods --field-selector spec.nodeName=n1
      - get secrets/web-tls -n shop
    mayNot:
      - list,watch pods
      - update,delete secrets/web-tls -n shop
      - reach pods/db -n shop
      - reach secrets/db-password -n shop
