/**
 * `Kind:namespace/name`, or `Kind:name` without a namespace. `/` and `%` inside a part are
 * percent-encoded and a kind holds no colon, so two objects never share a key.
 */
export type Vertex = string & { readonly brand: 'Vertex' };

export interface VertexParts {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

export function vertex(kind: string, namespace: string, name: string): Vertex {
  // Joining gives one flat string, where `+` would keep every part alive behind it.
  const parts = namespace === '' ? [kind, ':', escape(name)] : [kind, ':', escape(namespace), '/', escape(name)];
  return parts.join('') as Vertex;
}

export function partsOf(key: Vertex): VertexParts {
  const kind = kindOf(key);
  const slash = key.indexOf('/');
  return {
    kind,
    namespace: slash < 0 ? '' : unescape(key.slice(kind.length + 1, slash)),
    name: unescape(key.slice(Math.max(slash, kind.length) + 1)),
  };
}

export function kindOf(key: Vertex): string {
  return key.slice(0, key.indexOf(':'));
}

function escape(part: string): string {
  return part.includes('/') || part.includes('%') ? part.replaceAll('%', '%25').replaceAll('/', '%2F') : part;
}

function unescape(part: string): string {
  return part.replaceAll('%2F', '/').replaceAll('%25', '%');
}
