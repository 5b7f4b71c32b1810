import { isFieldPath } from '../../core/populator/fields.js';
import type { Location } from '../location.js';
import type { Kinds, VertexKind } from './kinds.js';

// Text with placeholders in braces. It is taken apart before any is filled in, so no value can add a `/` or a kind.

/** Literal text at even positions, and between each two the name of a placeholder. Options are literal by now. */
export type Template = readonly string[];

export interface NameTemplate {
  readonly namespace: Template | undefined;
  readonly name: Template;
}

interface Options {
  readonly options: ReadonlyMap<string, string>;
}

/** Without `allowed`, any placeholder is taken. */
export function parseTemplate(
  text: string,
  { options }: Options,
  location: Location,
  allowed?: readonly string[],
): Template {
  const pieces: string[] = [];
  let literal = '';
  if (text.includes('${')) throw location.error('a placeholder is written without $, as {NAME}');
  for (const [index, piece] of text.split(/\{([^{}]*)\}/).entries()) {
    if (index % 2 === 0) {
      if (/[{}]/.test(piece)) throw location.error('has a brace without its partner');
      literal += piece;
    } else if (piece.startsWith('options.'))
      literal += location.find(options, piece.slice('options.'.length), 'option');
    else if (allowed?.includes(piece) === false) {
      throw location.error(
        `{${piece}} is not known here; use ${[...allowed, 'options.NAME'].map((name) => `{${name}}`).join(', ')}`,
      );
    } else {
      pieces.push(literal, piece);
      literal = '';
    }
  }
  return [...pieces, literal];
}

/** `NAMESPACE/NAME` or `NAME`, as the kind's scope demands. */
export function parseName(
  text: string,
  { kind, resource }: VertexKind,
  context: Options,
  location: Location,
  allowed?: readonly string[],
): NameTemplate {
  const parts = text.split(/\/(?![^{]*\})/);
  const [name, namespace] = parts.map((part) => parseNamePart(part, context, location, allowed)).reverse();
  if (name && parts.length <= 2 && (resource?.namespaced ?? !!namespace) === !!namespace) return { namespace, name };
  throw location.error(
    `a ${kind} is named as ${resource?.namespaced ? 'NAMESPACE/NAME' : 'NAME, without a namespace'}`,
  );
}

export function parseNamePart(
  text: string,
  context: Options,
  location: Location,
  allowed?: readonly string[],
): Template {
  if (text === '' || /[*<>\s]/.test(text)) {
    throw location.error('must be an exact name, with placeholders in braces; match patterns in "when"');
  }
  return parseTemplate(text, context, location, allowed);
}

/** `Kind:NAMESPACE/NAME` or `Kind:NAME`. */
export function parseVertex(
  text: string,
  context: Options & { readonly kinds: Kinds },
  location: Location,
  allowed?: readonly string[],
): NameTemplate & VertexKind {
  const [, name, rest = ''] = /^(\w+):(.+)$/.exec(text) ?? [];
  if (name === undefined) throw location.error('must be Kind:NAMESPACE/NAME or Kind:NAME');
  const kind = context.kinds.vertexKind(name, location);
  return { ...kind, ...parseName(rest, kind, context, location, allowed) };
}

export function checkedPath(path: string, location: Location): string {
  // A path written as in CEL or JSONPath would name a field that no object has, which would then count as absent.
  if (isFieldPath(path) && !/^(object|self)\.|\[(['"]|-?\d+\])/.test(path)) return path;
  throw location.error(`${path} is not a path such as spec.items[].name or metadata.labels[example.org/key]`);
}

export function placeholdersOf(template: Template = []): string[] {
  return template.filter((_, index) => index % 2 === 1);
}

export function fill(template: Template | undefined, valueOf: (placeholder: string) => string): string {
  let text = template?.[0] ?? '';
  for (let at = 1; template && at < template.length; at += 2)
    text += valueOf(template[at] ?? '') + (template[at + 1] ?? '');
  return text;
}

/** For a template whose only placeholder is `{agent}`. */
export function withAgent(template: Template, agent: string): string {
  return template.length === 1 ? (template[0] ?? '') : fill(template, () => agent);
}

/** As people are shown it. */
export function display(
  { namespace, name }: Partial<NameTemplate>,
  textOf = (placeholder: string) => placeholder,
): string {
  return [namespace, name]
    .flatMap((part) => (part ? fill(part, (placeholder) => `<${textOf(placeholder)}>`) : []))
    .join('/');
}

/** Prose for the reference or a refusal. */
export function wordsOf(text: string, context: Options, location: Location): string {
  return display({ name: parseTemplate(text, context, location, ['agent']) });
}
