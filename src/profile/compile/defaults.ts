import { isRecord, textAt } from '../../kube/objects.js';
import { keysOf } from '../../policy/fields.js';
import type { WatchedKind } from '../../policy/relations.js';
import type { Place } from '../place.js';
import type { Context } from './context.js';
import { checkedPath, fill, parseNamePart } from './templates.js';

type Defaults = Readonly<Record<string, string | Readonly<Record<string, string>>>>;
type Maker = (object: unknown) => unknown;

/** Each fills an empty field of a mapping that is there. Objects are copied, as YAML's aliases share their parts. */
export function compileDefaults(defaults: Defaults, context: Context, place: Place): WatchedKind['withDefaults'] {
  const makerOf = (value: Defaults[string], at: Place): Maker => {
    if (typeof value === 'string') {
      const template = parseNamePart(value, context, at, ['name', 'namespace']);
      return (object) => fill(template, (part) => textAt(object, 'metadata', part) ?? '');
    }
    const members = Object.entries(value).map(([key, text]) => [key, makerOf(text, at.at(key))] as const);
    return (object) => Object.fromEntries(members.map(([key, make]) => [key, make(object)]));
  };
  const entries = Object.entries(defaults).map(([path, value]) => {
    if (path.includes('[]')) throw place.at(path).error('must not lead through a list');
    return { keys: keysOf(checkedPath(path, place.at(path))), make: makerOf(value, place.at(path)) };
  });
  return (object) => entries.reduce((result, { keys, make }) => filled(result, keys, make(object)), object);
}

function filled<T>(value: T, [key = '', ...rest]: readonly string[], content: unknown): T {
  if (!isRecord(value)) return value;
  const old = value[key];
  if (rest.length > 0) return isRecord(old) ? { ...value, [key]: filled(old, rest, content) } : value;
  const isEmpty = (isRecord(old) ? Object.values(old) : [old]).every((part) => (part ?? '') === '');
  return isEmpty ? { ...value, [key]: content } : value;
}
