import type { EdgeRule } from '../../core/populator/edge-rules.js';
import { NAMESPACES } from '../../kube/resources.js';
import { pathsUnder } from '../cel/expressions.js';
import type { Located, Location } from '../location.js';
import type { EntryOf } from '../schema.js';
import { PLACEHOLDER_TYPES, type EdgeContext } from './ends.js';
import { parseVertex, placeholdersOf } from './templates.js';

type EdgeEntry = Located<EntryOf<'edges'>>;

/** The fields of an object that whoever may write in its namespace cannot choose. */
const GIVEN = ['metadata.namespace', 'metadata.uid'];

/**
 * Sorts the reasons under `unchecked` by the check that they waive. Throws if the edge can name any namespace and does not
 * say why. One reason waives one check, so that answering that error never also lets agents widen their reach.
 */
export function waiversOf(entry: EdgeEntry, context: EdgeContext): Pick<EdgeRule, 'unchecked' | 'anyNamespace'> {
  const { unchecked = {} } = entry;
  const error = namespaceError(entry, context);
  const { namespaces, widening } =
    typeof unchecked !== 'string' ? unchecked : error ? { namespaces: unchecked } : { widening: unchecked };
  if (error && namespaces === undefined) throw error;
  return { unchecked: widening, anyNamespace: namespaces };
}

function namespaceError(entry: EdgeEntry, context: EdgeContext): Error | undefined {
  const { on, location, where = {} } = entry;
  if (!context.owner.namespaced) return undefined;
  const isListed = (path: string): boolean => Object.hasOwn(where, path) && !path.includes('[]');
  for (const [end, at] of [...location.at('from').each(entry.from), ...location.at('to').each(entry.to)]) {
    const field = namespaceFieldsOf(end, context, at).find((path) => !GIVEN.includes(path) && !isListed(path));
    if (field === undefined) continue;
    const cure = typeof end === 'string' ? 'write {namespace} in its place' : `add "namespace: '{namespace}'"`;
    return at.error(
      `lets whoever writes a ${on} name any other namespace, by ${field}; ${cure}, or say why this is safe in "unchecked"`,
    );
  }
  return undefined;
}

/** The fields that decide which namespace an end leads into. */
function namespaceFieldsOf(end: NonNullable<EdgeEntry['to']>, context: EdgeContext, location: Location): string[] {
  if (typeof end !== 'string') {
    const { ref = '', kind, kinds = kind ? [kind] : [], namespace } = end;
    if (kinds.includes(NAMESPACES.kind)) return [`${ref}.name`];
    const isNamespaced = kinds.some((name) => context.kinds.resource(name, location).namespaced);
    return isNamespaced && namespace === undefined ? [`${ref}.namespace`] : [];
  }
  const { kind, namespace, name } = parseVertex(end, context, location);
  return placeholdersOf(kind === NAMESPACES.kind ? name : namespace).flatMap((placeholder) => {
    if (placeholder === 'name' || placeholder === 'namespace') return `metadata.${placeholder}`;
    if (!placeholder.startsWith('variables.')) return placeholder;
    const { reads, looksUp } = context.expression(placeholder, location, PLACEHOLDER_TYPES);
    return [
      ...pathsUnder('object', reads),
      ...looksUp.flatMap(({ kind, namespaced }) => (namespaced ? pathsUnder(kind, reads) : [])),
    ].map((path) => path.replace(/(\[\])?(\.\*)?$/, ''));
  });
}
