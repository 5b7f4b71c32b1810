# yaml-language-server: $schema=../../profiles/profile.schema.json
# Gardener with one more CRD: an AuditSink tells an extension where to send a Shoot's audit log, and with which Secret.
version: 1
name: gardener-audit-sinks
extends: gardener-1.149

kinds:
  AuditSink: { apiVersion: audit.acme.example/v1, plural: auditsinks, scope: Namespaced }

edges:
  - { on: AuditSink, id: shoot, to: 'Shoot:{namespace}/{spec.shootName}', use: write }
  - { on: AuditSink, id: token, from: 'Secret:{namespace}/{spec.secretName}', use: read }

# Gardener's own grant Secret/path follows the new edges.
grants:
  - { kind: AuditSink, id: path, verbs: [get, list, watch], needs: path }
  - { kind: AuditSink, id: status, verbs: [patch], subresources: [status], needs: path }
