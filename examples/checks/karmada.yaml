# yaml-language-server: $schema=../../profiles/check.schema.json
version: 1
profile: karmada
files: [../karmada.yaml]
unknown: [newcomer, karmada-scheduler]
checks:
  - name: an agent keeps to its own cluster
    agent: east
    may:
      - get,update leases/east -n karmada-cluster
      - update clusters/east --subresource status
      - list,watch works -n karmada-es-east
      - create events -n shop
      - get csr/east-x7k2p
    mayNot:
      - update,delete clusters/east
      - reach secrets/west* -n karmada-cluster
      - reach works -n karmada-es-west

  - name: no agent seizes the hub's scheduler, or creates a Cluster
    agent: '*'
    mayNot:
      - reach leases/karmada-scheduler -n karmada-system
      - create clusters

  - name: an agent waits for the hub to create its Cluster
    agent: newcomer
    may:
      - get clusters/newcomer
    mayNot:
      - create clusters
      - update leases/newcomer -n karmada-cluster
