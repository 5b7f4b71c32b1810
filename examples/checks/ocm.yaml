# yaml-language-server: $schema=../../profiles/check.schema.json
version: 1
profile: ocm
files: [../ocm.yaml]
checks:
  - name: an accepted cluster gets its work
    agent: east
    may:
      - list,watch manifestworks -n east
      - create serviceaccounts/logs-agent -n east --subresource token
      - list csr -l open-cluster-management.io/cluster-name=east
    mayNot:
      - list csr
      - update managedclusters/east
      - reach manifestworks -n west

  - name: one that waits for acceptance has nothing
    agent: north
    mayNot:
      - reach managedclusters
      - reach manifestworks

  - name: one that is being deleted can still release its work
    agent: west
    may:
      - patch manifestworks/web -n west
    mayNot:
      - reach leases
