import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isNode, isScalar, LineCounter, parseAllDocuments, visit, type Document } from 'yaml';
import { messageOf } from './errors.js';
import { isRecord, textAt } from './objects.js';
import { parseJson } from './transport.js';

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly object: Readonly<Record<string, unknown>>;
  /** `file:line`. Worked out on demand, as that means parsing a JSON file a second time. */
  readonly origin: () => string;
}

/** One document of a file, and the way to the line of any value in it. */
export interface SourceDocument {
  readonly value: unknown;
  locate(keys: readonly (string | number)[]): string;
}

const MANIFEST_FILE = /\.(ya?ml|json)$/i;
const MAX_MANIFEST_MIB = 256;

/** Every object in the given files and folders, with lists unpacked. Errors name the file and line. */
export function* readManifests(paths: readonly string[]): Generator<Manifest> {
  for (const path of paths) {
    const files = filesAt(path, new Set());
    if (files.length === 0) throw new Error(`${path} holds no .yaml, .yml or .json file`);
    for (const file of files) {
      for (const document of readDocuments(file)) yield* unpack(document, document.value, []);
    }
  }
}

/** The documents of a YAML or JSON file, without the empty ones. */
export function readDocuments(file: string): SourceDocument[] {
  const text = readText(file, MAX_MANIFEST_MIB);
  // The YAML parser reads JSON too, but takes a hundred times as long over a large dump.
  const json = parseJson(text);
  if (!isRecord(json)) return parseYaml(file, text);
  return [{ value: json, locate: (keys) => parseYaml(file, text)[0]?.locate(keys) ?? file }];
}

function filesAt(path: string, foldersSeen: Set<string>): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${path} does not exist`);
  if (!stats.isDirectory()) return [path];
  if (foldersSeen.has(realpathSync(path))) return [];
  foldersSeen.add(realpathSync(path));
  // Hidden entries are editors' files, version control and the inner folders of a mounted ConfigMap.
  return readdirSync(path)
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => join(path, name))
    .filter((entry) => MANIFEST_FILE.test(entry) || statSync(entry, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((entry) => filesAt(entry, foldersSeen));
}

export function readText(file: string, maxMiB: number): string {
  try {
    if (statSync(file).size > maxMiB * 1024 * 1024) throw new Error(`it is larger than ${maxMiB} MiB`);
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    throw new Error(`cannot read ${file}: ${messageOf(error)}`, { cause: error });
  }
}

export function parseYaml(file: string, text: string, maxAliases = Infinity): SourceDocument[] {
  const lineCounter = new LineCounter();
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  // Pretty errors quote the text, which may be a Secret.
  const options = { lineCounter, prettyErrors: false, merge: true, uniqueKeys: false, logLevel: 'error' } as const;
  // The parser does not end a comment at a lone CR, as YAML does, and would pass over the rest of the file.
  return parseAllDocuments(text.replace(/\r(?!\n)/g, '\n'), options).flatMap((document: Document) => {
    const [error] = document.errors;
    if (error) throw new Error(`${at(error.pos[0])}: ${error.message}`);
    checkKeysAndAliases(document, maxAliases, at);
    const locate = (keys: readonly (string | number)[]): string => {
      const node = document.getIn(keys, true);
      return isNode(node) || keys.length === 0 ? at(startOf(node)) : locate(keys.slice(0, -1));
    };
    try {
      const value: unknown = document.toJS();
      return value === null ? [] : [{ value, locate }];
    } catch (cause) {
      throw new Error(`${locate([])}: ${messageOf(cause)}`, { cause });
    }
  });
}

/** The parser's own check of keys, and its search for anchors, take time that grows with the square of their number. */
function checkKeysAndAliases(document: Document, maxAliases: number, at: (offset: number) => string): void {
  let aliases = 0;
  visit(document, {
    Alias(_, alias) {
      if (++aliases > maxAliases) throw new Error(`${at(startOf(alias))}: more than ${maxAliases} aliases`);
    },
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((item) => item.key).filter(isScalar)) {
        if (seen.has(key.value)) throw new Error(`${at(startOf(key))}: Map keys must be unique`);
        seen.add(key.value);
      }
    },
  });
}

function startOf(node: unknown): number {
  return (isNode(node) ? node.range?.[0] : undefined) ?? 0;
}

export function* unpack(
  document: SourceDocument,
  value: unknown,
  keys: readonly (string | number)[],
  implied: { apiVersion?: string; kind?: string } = {},
): Generator<Manifest> {
  const origin = (): string => document.locate(keys);
  const apiVersion = textAt(value, 'apiVersion') ?? implied.apiVersion;
  const kind = textAt(value, 'kind') ?? implied.kind;
  if (!isRecord(value) || !apiVersion || !kind) {
    throw new Error(`${origin()}: not a Kubernetes object: it needs an apiVersion and a kind`);
  }
  if (!kind.endsWith('List') || !('items' in value)) {
    yield { apiVersion, kind, object: value, origin };
    return;
  }
  const items = value.items ?? [];
  if (!Array.isArray(items)) throw new Error(`${origin()}: the items of this ${kind} are not a list`);
  if (textAt(value, 'metadata', 'continue')) throw new Error(`${origin()}: this ${kind} is only one page of a list`);
  // The items of a typed list, such as the API server returns, may leave out their type.
  const itemType = { apiVersion, kind: kind.slice(0, -'List'.length) };
  for (const [index, item] of items.entries()) yield* unpack(document, item, [...keys, 'items', index], itemType);
}
