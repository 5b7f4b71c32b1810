import { vertex } from '../../graph/vertex.js';
import { apiVersionOf, type ApiResource } from '../../kube/objects.js';
import type { End } from '../../policy/relations.js';

export const OWN_NAMESPACE = '<namespace>';

export interface TypedOptions {
  /** A fixed namespace, or OWN_NAMESPACE. Without it the reference names its own. */
  readonly namespace?: string;
  /** Warn about references to other types, where Gardener expects none. */
  readonly exhaustive?: boolean;
}

/** Objects named by references that carry an `apiVersion` and `kind`. Other types than these give no vertex. */
export function typedReferences(path: string, types: readonly ApiResource[], options: TypedOptions = {}): End {
  const { namespace, exhaustive = false } = options;
  const kinds = types.map(({ kind }) => kind).join(' or ');
  const members = ['name', 'apiVersion', 'kind', ...(namespace === undefined ? ['namespace'] : [])];
  return {
    text: namespace === undefined ? `${kinds}:<${path}>` : `${kinds}:${namespace}/<${path}.name>`,
    kinds: types.map(({ kind }) => kind),
    reads: [...(namespace === undefined ? [path] : []), ...members.map((member) => `${path}.${member}`)],
    vertices: (object) =>
      object.records(path).flatMap((reference) => {
        const [apiVersion, kind] = [reference.text('apiVersion'), reference.text('kind')];
        const type = types.find((candidate) => candidate.kind === kind && apiVersionOf(candidate) === apiVersion);
        if (!type && exhaustive) object.warn(path, `does not refer to a ${kinds}`);
        const name = type && reference.requiredText('name');
        if (!type || name === undefined) return [];
        const home =
          namespace === OWN_NAMESPACE ? object.namespace : (namespace ?? reference.requiredText('namespace'));
        return [vertex(type.kind, home ?? '', name)];
      }),
  };
}
