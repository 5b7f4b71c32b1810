import { vertex, type Vertex } from '../../core/graph/vertex.js';
import { FailedExpression, type Endpoint, type HubView } from '../../core/populator/edge-rules.js';
import type { Fields } from '../../core/populator/fields.js';
import { apiVersionOf, type ApiResource } from '../../kube/objects.js';
import { pathsUnder, type Expression } from '../cel/expressions.js';
import type { Location } from '../location.js';
import type { EntryOf } from '../schema.js';
import type { Context } from './context.js';
import { checkedPath, display, fill, parseNamePart, parseVertex, placeholdersOf, wordsOf } from './templates.js';

type EndEntry = NonNullable<EntryOf<'edges'>['to']>;

export const PLACEHOLDER_TYPES = ['string', 'list', 'list<string>'];

/** What the ends and conditions of one edge are compiled in. */
export interface EdgeContext extends Context {
  readonly owner: ApiResource;
  /** Compiles CEL over the declaring object, and notes what it looks up. */
  expression(source: string, location: Location, types?: string[]): Expression;
}

/** What fills one placeholder: no value gives no vertex, and a list one for each entry. */
interface Filler {
  readonly text: string;
  readonly reads: readonly string[];
  values(object: Fields, hub: HubView): readonly string[];
}

// No object has a longer one, and it would be copied into the vertex of every entry of a list.
const LONGEST_NAME = 512;

export function compileEnd(entry: EndEntry, context: EdgeContext, location: Location): Endpoint {
  if (typeof entry === 'string') return templateEnd(entry, context, location);
  const { plugin, ...reference } = entry;
  if (plugin === undefined) return referenceEnd(reference, context, location);
  if (Object.keys(reference).length > 0) throw location.error('plugin goes with no other key');
  const at = location.at('plugin');
  const end = at.find(context.plugin.ends ?? new Map<string, Endpoint>(), plugin, 'end in the plug-in called');
  for (const kind of end.kinds) context.kinds.vertexKind(kind, at);
  return end;
}

function templateEnd(text: string, context: EdgeContext, location: Location): Endpoint {
  const template = parseVertex(text, context, location);
  const { kind } = template;
  const placeholders = [template.namespace, template.name].flatMap(placeholdersOf);
  if (placeholders.filter((name) => name.includes('[]')).length > 1) {
    throw location.error('would pair every entry of one list with every entry of another; use { ref, kind }');
  }
  const fillers = new Map(placeholders.map((name) => [name, fillerOf(name, context, location)]));
  // The name is filled first, since it is the part that is most often absent.
  const inTurn = [...fillers].reverse();
  return {
    text: `${kind}:${display(template, (name) => fillers.get(name)?.text ?? name)}`,
    kinds: [kind],
    reads: [...fillers.values()].flatMap(({ reads }) => reads),
    vertices(object, hub) {
      const lists: (readonly string[])[] = [];
      let count = 1;
      for (const [, filler] of inTurn) {
        const values = filler.values(object, hub).filter(({ length }) => length <= LONGEST_NAME);
        if (values.length === 0) return [];
        if (values.length > 1 && count > 1) throw new FailedExpression('two placeholders are lists');
        count *= values.length;
        lists.push(values);
      }
      const found: Vertex[] = [];
      const valueOf = (placeholder: string): string => {
        const values = lists[inTurn.findIndex(([name]) => name === placeholder)];
        return values?.[found.length] ?? values?.[0] ?? '';
      };
      while (found.length < count)
        found.push(vertex(kind, fill(template.namespace, valueOf), fill(template.name, valueOf)));
      return found;
    },
  };
}

function fillerOf(placeholder: string, context: EdgeContext, location: Location): Filler {
  if (placeholder === 'agent') throw location.error('an edge belongs to no agent; name a field in place of {agent}');
  if (placeholder === 'namespace' && !context.owner.namespaced)
    throw location.error(`a ${context.owner.kind} has no namespace`);
  if (placeholder === 'name' || placeholder === 'namespace') {
    return {
      text: placeholder,
      reads: [],
      values: (object) => (object[placeholder] === '' ? [] : [object[placeholder]]),
    };
  }
  if (!placeholder.startsWith('variables.')) {
    const path = checkedPath(placeholder, location);
    return { text: path, reads: [path], values: (object) => object.texts(path) };
  }
  const expression = context.expression(placeholder, location, PLACEHOLDER_TYPES);
  const text = context.sections.variables.get(placeholder.slice('variables.'.length))?.text;
  return {
    text: text === undefined ? placeholder : wordsOf(text, context, location),
    // The name and namespace are kept of every object, and are not its writer's to choose.
    reads: pathsUnder('object', expression.reads).filter((path) => !/^metadata\.name(space)?\b/.test(path)),
    values(object, hub) {
      const values = [expression.evaluate({ object: object.value }, hub)].flat();
      if (values.every((value) => typeof value === 'string')) return values.filter((value) => value !== '');
      throw new FailedExpression(`${placeholder} is neither text nor a list of texts`);
    },
  };
}

/** Objects named by mappings with a `name`, a `namespace` unless one is given, and a type where there is a choice. */
function referenceEnd(entry: Exclude<EndEntry, string>, context: EdgeContext, location: Location): Endpoint {
  const { ref, kind, kinds, by = 'apiVersion', warnOfOthers } = entry;
  if (ref === undefined || !kind === !kinds) throw location.error('needs ref, and either kind or kinds');
  const path = checkedPath(ref, location.at('ref'));
  const types = location
    .at(kind ? 'kind' : 'kinds')
    .each(kind ?? kinds)
    .map(([name, at]) => context.kinds.resourceInGraph(name, at));
  const home =
    entry.namespace === undefined
      ? undefined
      : parseNamePart(entry.namespace, context, location.at('namespace'), ['namespace']);
  if (placeholdersOf(home).length > 0) fillerOf('namespace', context, location.at('namespace'));

  const anyKind = types.map((type) => type.kind).join(' or ');
  const isMeant = (reference: Fields, type: ApiResource): boolean =>
    !kinds ||
    (reference.text('kind') === type.kind && (by === 'kind' || reference.text('apiVersion') === apiVersionOf(type)));
  return {
    text: home ? `${anyKind}:${display({ name: home })}/<${path}.name>` : `${anyKind}:<${path}>`,
    kinds: types.map((type) => type.kind),
    reads: [...(home ? [] : [path]), ...referenceFieldsOf(entry, context, location)],
    vertices: (object) =>
      object.records(path).flatMap((reference) => {
        const type = types.find((candidate) => isMeant(reference, candidate));
        if (!type && warnOfOthers) object.warn(path, `does not refer to a ${anyKind}`);
        const name = type && reference.requiredText('name');
        if (!type || name === undefined) return [];
        if (!type.namespaced) return vertex(type.kind, '', name);
        // Without a namespace, the vertex would be that of a list of this name across all namespaces.
        const namespace = home ? fill(home, () => object.namespace) : reference.requiredText('namespace');
        return namespace ? vertex(type.kind, namespace, name) : [];
      }),
  };
}

/** The fields of the mapping under `ref` that say which object it means. */
export function referenceFieldsOf(entry: Exclude<EndEntry, string>, context: Context, location: Location): string[] {
  const { ref, kind, kinds, by = 'apiVersion', namespace } = entry;
  if (ref === undefined) return [];
  const isNamespaced = (kinds ?? [kind ?? '']).some((name) => context.kinds.resource(name, location).namespaced);
  const members = [
    'name',
    ...(kinds ? new Set([by, 'kind']) : []),
    ...(isNamespaced && !namespace ? ['namespace'] : []),
  ];
  return members.map((member) => `${ref}.${member}`);
}
