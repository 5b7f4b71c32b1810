# yaml-language-server: $schema=../../profiles/check.schema.json
version: 1
profile: ../profiles/gardener-audit-sinks.yaml
objects:
  - { apiVersion: core.gardener.cloud/v1beta1, kind: Seed, metadata: { name: gcp } }
  - apiVersion: core.gardener.cloud/v1beta1
    kind: Shoot
    metadata: { namespace: garden-dev, name: web }
    spec: { seedName: aws }
  - apiVersion: audit.acme.example/v1
    kind: AuditSink
    metadata: { namespace: garden-dev, name: siem }
    spec: { shootName: web, secretName: siem-token }
checks:
  - name: the extension on the Shoot's seed serves the sink
    as: system:serviceaccount:seed-aws:extension-audit
    may:
      - get auditsinks/siem -n garden-dev
      - patch auditsinks/siem/status -n garden-dev
      - get secrets/siem-token -n garden-dev
    mayNot:
      - patch auditsinks/siem -n garden-dev
      - update,delete secrets/siem-token -n garden-dev

  - name: no other seed does
    agent: '*'
    except: [aws]
    mayNot:
      - reach auditsinks -n garden-dev
      - reach secrets/siem-token -n garden-dev
