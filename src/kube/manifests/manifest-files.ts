import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../util/errors.js';
import { isRecord, textAt, valueAt } from '../../util/json.js';
import { MIB, parseYaml, pathOf, readText, type Keys, type SourceDocument } from '../../util/source-document.js';

export interface Manifest {
  /** This and the kind are empty for a document in a folder that is no Kubernetes object. */
  readonly apiVersion: string;
  readonly kind: string;
  readonly object: Readonly<Record<string, unknown>>;
  /** `file:line`, and within a JSON list also the item. Worked out on demand, as that means counting lines. */
  readonly origin: () => string;
}

const MANIFEST_FILE = /\.(ya?ml|json)$/i;
const MAX_MANIFEST_MIB = 256;
const MAX_LIST_DEPTH = 16;

/** It can be read only once, and `check` may need it for several files. */
let standardInput: string | undefined;

/** Every object in the given files and folders, with lists unpacked. `-` is standard input. Errors name the line. */
export function* readManifests(paths: readonly string[]): Generator<Manifest> {
  for (const path of paths) {
    const files = path === '-' ? [path] : filesAt(path, new Set());
    if (files.length === 0) throw new Error(`${path} holds no .yaml, .yml or .json file`);
    for (const file of files) {
      for (const document of readDocuments(file)) {
        if (file === path || isMeantAsObject(document.value)) yield* unpack(document, document.value, []);
        else yield { apiVersion: '', kind: '', object: {}, origin: () => document.locate([]) };
      }
    }
  }
}

/** Tells an object that lacks something from a chart's values or a kustomization. */
function isMeantAsObject(value: unknown): boolean {
  const signs = [['apiVersion'], ['kind'], ['metadata', 'name'], ['items']];
  return [value].flat().some((entry) => signs.filter((keys) => valueAt(entry, ...keys) !== undefined).length > 1);
}

/** The documents of a YAML or JSON file, without the empty ones. */
function readDocuments(path: string): SourceDocument[] {
  const file = path === '-' ? 'standard input' : path;
  const text =
    path === '-' ? (standardInput ??= readText(file, MAX_MANIFEST_MIB, 0)) : readText(file, MAX_MANIFEST_MIB);
  // What should have filled the pipe has failed.
  if (path === '-' && text.trim() === '') throw new Error('standard input is empty');
  if (!/^\s*(\[\s*)?\{\s*"/.test(text)) return parseYaml(file, text);
  try {
    return parseJsonValues(file, text);
  } catch (error) {
    // It may be YAML after all, but a large dump would keep that parser busy for minutes.
    if (text.length > MIB && !text.includes('\n---')) throw error;
    return parseYaml(file, text);
  }
}

/** One value, or several in a row, as from several runs of kubectl. */
function parseJsonValues(file: string, text: string): SourceDocument[] {
  const lineAt = (offset: number): string => `${file}:${1 + (text.slice(0, offset).match(/\n/g)?.length ?? 0)}`;
  const documents: SourceDocument[] = [];
  // JSON.parse knows no lines, and the YAML parser needs a hundred times its time and memory to find them.
  const add = (start: number, end: number): void => {
    const locate = (keys: Keys): string => lineAt(start) + (keys.length > 0 ? `: ${pathOf(keys)}` : '');
    documents.push({ value: JSON.parse(text.slice(start, end)), locate });
  };
  for (let start = text.search(/\S/); ;) {
    try {
      add(start, text.length);
      return documents;
    } catch (cause) {
      // The parser's own message may quote a Secret, so only its position is used.
      const [, where, position] = /(in|after) JSON at position (\d+)/.exec(messageOf(cause)) ?? [];
      const offset = messageOf(cause).includes('end of JSON') ? text.length : start + Number(position);
      if (where !== 'after') {
        const problem = offset === text.length ? 'the JSON is cut off' : 'this is not valid JSON';
        throw new Error(`${Number.isNaN(offset) ? file : lineAt(offset)}: ${problem}`, { cause });
      }
      add(start, offset);
      start = offset;
    }
  }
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

export function* unpack(
  document: SourceDocument,
  value: unknown,
  keys: Keys,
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
  if (keys.length > 2 * MAX_LIST_DEPTH)
    throw new Error(`${origin()}: lists are nested more than ${MAX_LIST_DEPTH} deep`);
  if (textAt(value, 'metadata', 'continue')) throw new Error(`${origin()}: this ${kind} is only one page of a list`);
  // The items of a typed list, such as the API server returns, may leave out their type.
  const itemType = { apiVersion, kind: kind.slice(0, -'List'.length) };
  for (const [index, item] of items.entries()) yield* unpack(document, item, [...keys, 'items', index], itemType);
}
