import { stringify } from 'yaml';

/** kubectl reads YAML 1.1, where a bare `no` or `on` is not text. */
export function toYaml(document: object): string {
  return stringify(document, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false });
}
