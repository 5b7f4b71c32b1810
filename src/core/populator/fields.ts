import type { KubeObject } from '../../kube/objects.js';
import { isRecord, valueAt } from '../../util/json.js';
import { OVERSIZED_PATH, withinLimit } from './limits.js';

/** A key, or every entry of a list. */
type Step = string | typeof EACH;
export type Shape = Map<Step, Shape>;

/** As the last key of a path to keep: the value with all that is in it. Without it, a mapping or list is kept empty. */
export const EVERYTHING = '*';

export const EACH = Symbol('each');
const ILL_TYPED = 0;
// No name or certificate request comes near this, and an agent could otherwise have a megabyte kept for each object.
const LONGEST_TEXT = 16 * 1024;
// Kubernetes takes 10,000 levels, which would overflow the stack.
const DEEPEST = 64;
/** Stands for a value that was too long or too deep to keep. */
export const TOO_LONG = -Number.MAX_VALUE;
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

const parsedPaths = new Map<string, readonly Step[]>();

/** Paths read like `spec.providers[].name`, or `metadata.labels[example.org/key]` where a key holds dots. */
export function stepsOf(path: string): readonly Step[] {
  let steps = parsedPaths.get(path);
  if (!steps) {
    steps = [...path.matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([whole, key]) => (key === '' ? EACH : (key ?? whole)));
    parsedPaths.set(path, steps);
  }
  return steps;
}

export function isFieldPath(text: string): boolean {
  return /^([\w-]+|\[[^[\]*]+\])(\.[\w-]+|\[[^[\]*]*\])*$/.test(text);
}

/** The keys along a path, without its lists. */
export function keysOf(path: string): string[] {
  return stepsOf(path).filter((step) => step !== EACH && step !== EVERYTHING) as string[];
}

/** Whether the path leads to the other's field, or into it. */
export function isWithin(path: string, other: string): boolean {
  const keys = keysOf(path);
  return keysOf(other).every((key, index) => keys[index] === key);
}

/** Milliseconds since the epoch, of an RFC 3339 time. */
export function parseTime(text: string): number | undefined {
  return RFC_3339.test(text) && !Number.isNaN(Date.parse(text)) ? Date.parse(text) : undefined;
}

/** Reads an untrusted object. A value of the wrong type is reported and then counts as absent. */
export class Fields {
  private ownName: string | undefined;
  private ownNamespace: string | undefined;

  constructor(
    readonly value: unknown,
    private readonly report: (problem: string) => void = () => undefined,
    private readonly prefix = '',
  ) {}

  get name(): string {
    return (this.ownName ??= this.text('metadata.name') ?? '');
  }

  get namespace(): string {
    return (this.ownNamespace ??= this.text('metadata.namespace') ?? '');
  }

  has(path: string): boolean {
    return this.values(path).length > 0;
  }

  /** Absent or empty, which a value of the wrong type is not. */
  isBlank(path: string): boolean {
    return this.values(path).every((value) => value === '');
  }

  text(path: string): string | undefined {
    return this.texts(path)[0];
  }

  /** Empty strings are left out: Kubernetes does not tell them from absent ones. */
  texts(path: string): string[] {
    const texts = this.typed(path, 'a string', (value) => typeof value === 'string');
    return texts.includes('') ? texts.filter((text) => text !== '') : texts;
  }

  isTrue(path: string): boolean {
    return this.typed(path, 'a boolean', (value) => typeof value === 'boolean').includes(true);
  }

  /** Milliseconds since the epoch. */
  time(path: string): number | undefined {
    const text = this.text(path);
    const time = parseTime(text ?? '');
    if (text !== undefined && time === undefined) this.warn(path, 'is not an RFC 3339 time');
    return time;
  }

  records(path: string): Fields[] {
    const records = this.typed(path, 'an object', isRecord);
    return records.map((record) => new Fields(record, this.report, `${this.prefix}${path}.`));
  }

  /** Like `text`, but reports an absent value too. */
  requiredText(path: string): string | undefined {
    if (this.isBlank(path)) this.warn(path, 'is missing');
    return this.text(path);
  }

  warn(path: string, problem: string): void {
    this.report(`${this.prefix}${path} ${problem}`);
  }

  private typed<T>(path: string, expected: string, isExpected: (value: unknown) => value is T): T[] {
    const values = this.values(path);
    if (values.every(isExpected)) return values;
    this.warn(path, values.includes(TOO_LONG) ? 'is longer than 16 KiB' : `is not ${expected}`);
    return values.filter(isExpected);
  }

  values(path: string): unknown[] {
    const found: unknown[] = [];
    this.collect(this.value, path, stepsOf(path), 0, found);
    return found;
  }

  private collect(value: unknown, path: string, steps: readonly Step[], depth: number, found: unknown[]): void {
    if (value === undefined || value === null) return;
    const step = steps[depth];
    if (step === undefined) found.push(value);
    else if (step !== EACH && isRecord(value)) {
      if (Object.hasOwn(value, step)) this.collect(value[step], path, steps, depth + 1, found);
    } else if (step === EACH && Array.isArray(value)) {
      for (const entry of value) this.collect(entry, path, steps, depth + 1, found);
    } else this.warn(path, `lies under a value that is not ${step === EACH ? 'a list' : 'an object'}`);
  }
}

/** Makes a function that copies an object's name and the given paths, and nothing else. */
export function trimmer(paths: readonly string[]): (object: KubeObject) => KubeObject {
  const shape = shapeOf(['metadata.name', 'metadata.namespace', OVERSIZED_PATH, ...paths]);
  return (object) => withinLimit(trim(object, shape) as KubeObject);
}

/** The paths as one tree. */
export function shapeOf(paths: readonly string[]): Shape {
  const root: Shape = new Map();
  for (const path of paths) {
    let shape = root;
    for (const step of stepsOf(path)) {
      const inner: Shape = shape.get(step) ?? new Map<Step, Shape>();
      shape.set(step, inner);
      shape = inner;
    }
  }
  return root;
}

function isDeep(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeep(inner, levels - 1));
}

// A value of the wrong form is kept as a small stand-in, so that reading it still gives a warning.
function trim(value: unknown, shape: Shape): unknown {
  if (typeof value === 'string' && value.length > LONGEST_TEXT) return TOO_LONG;
  if (typeof value !== 'object' || value === null) return value;
  if (shape.has(EVERYTHING))
    return isDeep(value, DEEPEST) || JSON.stringify(value).length > LONGEST_TEXT ? TOO_LONG : value;
  const entryShape = shape.get(EACH);
  if (Array.isArray(value)) return entryShape ? value.map((entry) => trim(entry, entryShape)) : ILL_TYPED;
  // An expression may loop over a mapping's keys as it does over a list.
  const kept: Record<string, unknown> = entryShape
    ? Object.fromEntries(Object.keys(value).map((key) => [key, ILL_TYPED]))
    : {};
  for (const [key, inner] of shape) {
    if (key === EACH) continue;
    const field = valueAt(value, key);
    if (field !== undefined && field !== null) kept[key] = trim(field, inner);
  }
  return kept;
}
