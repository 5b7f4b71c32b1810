export const TEXT = { type: 'string' };
export const mapping = (properties: object, more = {}) => ({ type: 'object', properties, ...more });

export function crd(kind: string, scope: string, spec: object, group = 'acme.example') {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: mapping({ spec }) };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [{ name: 'v1', served: true, storage: true, schema }] },
  };
}

export const SITE_CRD = crd('Site', 'Cluster', mapping({ approved: { type: 'boolean' } }));

/** It has a field of each sort that a schema can describe. */
export const BACKUP_CRD = crd(
  'Backup',
  'Namespaced',
  mapping({
    site: TEXT,
    secretName: TEXT,
    revokedAt: TEXT,
    suspended: { type: 'boolean' },
    port: { 'x-kubernetes-int-or-string': true },
    key: mapping({ name: TEXT }),
    keys: { type: 'array', items: mapping({ name: TEXT }) },
    targets: { type: 'object', additionalProperties: mapping({ key: TEXT }) },
    empty: { type: 'object' },
    config: mapping({ known: mapping({ name: TEXT }) }, { 'x-kubernetes-preserve-unknown-fields': true }),
    template: mapping({ spec: mapping({ name: TEXT }) }, { 'x-kubernetes-embedded-resource': true }),
  }),
);

/** What a check of each path of a Backup comes to, whether by that CRD or by what a hub publishes for it. */
export const BACKUP_PATHS = {
  'spec.secretName': 'known',
  'spec.port': 'known',
  'spec.keys[].name': 'known',
  'spec.targets[a.example/b].key': 'known',
  'spec.config.known.name': 'known',
  'spec.template.kind': 'known',
  'spec.template.metadata.labels[app]': 'known',
  'spec.template.spec.name': 'known',
  'spec.config.other.name': 'unchecked',
  'spce.secretName': 'Backup has no field spce; it has: apiVersion, kind, metadata, spec',
  'spec.key.nmae': 'Backup has no field spec.key.nmae; spec.key has: name',
  'spec.keys[].nmae': 'Backup has no field spec.keys[].nmae; spec.keys[] has: name',
  'spec.keys.name': 'Backup has no field spec.keys.name; spec.keys is a list',
  'spec.key[].name': 'Backup has no field spec.key[]; spec.key is a mapping',
  'spec.site.name': 'Backup has no field spec.site.name; spec.site is text',
  'spec.targets.a.kye': 'Backup has no field spec.targets.a.kye; spec.targets.a has: key',
  'spec.empty.name': 'Backup has no field spec.empty.name; spec.empty has: none',
  'spec.config.known.nmae': 'Backup has no field spec.config.known.nmae; spec.config.known has: name',
  'spec.template.sepc': 'Backup has no field spec.template.sepc; spec.template has: apiVersion, kind, metadata, spec',
  'spec.key': 'spec.key of Backup is a mapping, where text is needed',
  'spec.suspended': 'spec.suspended of Backup is true or false, where text is needed',
};
