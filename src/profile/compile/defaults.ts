import type { WatchedKind } from '../../core/populator/edge-rules.js';
import { keysOf } from '../../core/populator/fields.js';
import { isRecord, textAt } from '../../util/json.js';
import type { Location } from '../location.js';
import type { Context } from './context.js';
import { checkedPath, fill, parseNamePart } from './templates.js';

type Defaults = Readonly<Record<string, string | Readonly<Record<string, string>>>>;
type Maker = (object: unknown) => unknown;

/** Each fills an empty field of a mapping that is there. Objects are copied, as YAML's aliases share their parts. */
export function compileDefaults(defaults: Defaults, context: Context, location: Location): WatchedKind['withDefaults'] {
  const makerOf = (value: Defaults[string], at: Location): Maker => {
    if (typeof value === 'string') {
      const template = parseNamePart(value, context, at, ['name', 'namespace']);
      return (object) => fill(template, (part) => textAt(object, 'metadata', part) ?? '');
    }
    const members = Object.entries(value).map(([key, text]) => [key, makerOf(text, at.at(key))] as const);
    return (object) => Object.fromEntries(members.map(([key, make]) => [key, make(object)]));
  };
  const entries = Object.entries(defaults).map(([path, value]) => {
    if (path.includes('[]')) throw location.at(path).error('must not lead through a list');
    return { keys: keysOf(checkedPath(path, location.at(path))), make: makerOf(value, location.at(path)) };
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
