import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { checkFields } from '../../src/core/populator/field-reads.js';
import { profileNamed } from '../../src/products/index.js';
import { PROJECT_ROOT } from './binaries.js';
import { scratchFolder } from './processes.js';

export const exampleProfile = (name: string) => join(PROJECT_ROOT, 'examples/profiles', `${name}.yaml`);

export const PROFILE_FILE = join(scratchFolder(), 'profile.yaml');

export const ACME = {
  version: 1,
  name: 'acme',
  agentKind: 'Site',
  kinds: {
    Site: { apiVersion: 'acme.example/v1', plural: 'sites', scope: 'Cluster' },
    Backup: { apiVersion: 'acme.example/v1', plural: 'backups', scope: 'Namespaced' },
  },
  identities: [{ id: 'agent', user: 'acme:agent:{agent}', groups: ['acme:agents'] }],
};
export const TO_SITE = { on: 'Backup', id: 'site', to: 'Site:{spec.site}', use: 'write' };
export const TO_SECRET = { on: 'Backup', id: 'secret', from: 'Secret:{namespace}/{spec.secretName}', use: 'read' };

export function profileOf(document: object | string, options = {}) {
  writeFileSync(PROFILE_FILE, typeof document === 'string' ? document : stringify(document));
  return profileNamed(PROFILE_FILE, new Map(Object.entries(options)));
}

/** A small profile with these sections. */
export function acme(sections: object, options?) {
  return profileOf({ ...ACME, ...sections }, options);
}

export function backup(spec: object, metadata = {}) {
  return {
    apiVersion: 'acme.example/v1',
    kind: 'Backup',
    metadata: { namespace: 'ops', name: 'db', ...metadata },
    spec,
  };
}

export const onSecret = (verb: string, name = 'key') => ({ verb, resource: 'secrets', namespace: 'ops', name });

/** For each path, what the schema makes of an edge that takes a name from there: known, unchecked, or the error. */
export function checkedPaths(paths: string[], schemaOf, on = 'Backup', sections = {}) {
  const outcomeOf = (path) => {
    const { fieldReads } = acme({ ...sections, edges: [{ ...TO_SECRET, on, from: `Secret:keys/{${path}}` }] });
    const { errors, unchecked } = checkFields(fieldReads, schemaOf);
    return errors[0]?.replace(/^\S+yaml:\d+: edges\[0\]\.from: /, '') ?? (unchecked.length > 0 ? 'unchecked' : 'known');
  };
  return Object.fromEntries(paths.map((path) => [path, outcomeOf(path)]));
}
