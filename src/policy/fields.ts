import { isRecord, valueAt, type KubeObject } from '../kube/objects.js';

/** A key, or every entry of a list. */
type Step = string | typeof EACH;
type Shape = Map<Step, Shape>;

const EACH = Symbol('each');
const ILL_TYPED = 0;
// No name or certificate request comes near this, and an agent could otherwise have a megabyte kept for each object.
const LONGEST_TEXT = 16 * 1024;
const TOO_LONG = -LONGEST_TEXT;
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

const parsedPaths = new Map<string, readonly Step[]>();

/** Paths read like `spec.providers[].name`, or `metadata.labels[example.org/key]` where a key holds dots. */
function stepsOf(path: string): readonly Step[] {
  let steps = parsedPaths.get(path);
  if (!steps) {
    steps = [...path.matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([whole, key]) => (key === '' ? EACH : (key ?? whole)));
    parsedPaths.set(path, steps);
  }
  return steps;
}

/** Reads an untrusted object. A value of the wrong type is reported and then counts as absent. */
export class Fields {
  constructor(
    private readonly value: unknown,
    private readonly report: (problem: string) => void = () => undefined,
    private readonly prefix = '',
  ) {}

  get name(): string {
    return this.text('metadata.name') ?? '';
  }

  get namespace(): string {
    return this.text('metadata.namespace') ?? '';
  }

  has(path: string): boolean {
    return this.values(path).length > 0;
  }

  text(path: string): string | undefined {
    return this.texts(path)[0];
  }

  /** Empty strings are left out: Kubernetes does not tell them from absent ones. */
  texts(path: string): string[] {
    return this.typed(path, 'a string', (value) => typeof value === 'string').filter((text) => text !== '');
  }

  isTrue(path: string): boolean {
    return this.typed(path, 'a boolean', (value) => typeof value === 'boolean').includes(true);
  }

  /** Milliseconds since the epoch. */
  time(path: string): number | undefined {
    const text = this.text(path);
    if (text === undefined) return undefined;
    if (RFC_3339.test(text) && !Number.isNaN(Date.parse(text))) return Date.parse(text);
    this.warn(path, 'is not an RFC 3339 time');
    return undefined;
  }

  records(path: string): Fields[] {
    const records = this.typed(path, 'an object', isRecord);
    return records.map((record) => new Fields(record, this.report, `${this.prefix}${path}.`));
  }

  /** Like `text`, but reports an absent value too. */
  requiredText(path: string): string | undefined {
    if (this.values(path).every((value) => value === '')) this.warn(path, 'is missing');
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

  private values(path: string): unknown[] {
    const found: unknown[] = [];
    this.collect(this.value, path, stepsOf(path), 0, found);
    return found;
  }

  private collect(value: unknown, path: string, steps: readonly Step[], depth: number, found: unknown[]): void {
    if (value === undefined || value === null) return;
    const step = steps[depth];
    if (step === undefined) found.push(value);
    else if (step !== EACH && isRecord(value)) this.collect(valueAt(value, step), path, steps, depth + 1, found);
    else if (step === EACH && Array.isArray(value)) {
      for (const entry of value) this.collect(entry, path, steps, depth + 1, found);
    } else this.warn(path, `lies under a value that is not ${step === EACH ? 'a list' : 'an object'}`);
  }
}

/** Makes a function that copies an object's name and the given paths, and nothing else. */
export function trimmer(paths: readonly string[]): (object: KubeObject) => KubeObject {
  const root: Shape = new Map();
  for (const path of ['metadata.name', 'metadata.namespace', ...paths]) {
    let shape = root;
    for (const step of stepsOf(path)) {
      const inner: Shape = shape.get(step) ?? new Map<Step, Shape>();
      shape.set(step, inner);
      shape = inner;
    }
  }
  return (object) => trim(object, root) as KubeObject;
}

// A value of the wrong form is kept as a small stand-in, so that reading it still gives a warning.
function trim(value: unknown, shape: Shape): unknown {
  if (typeof value === 'string' && value.length > LONGEST_TEXT) return TOO_LONG;
  if (typeof value !== 'object' || value === null) return value;
  const entryShape = shape.get(EACH);
  if (Array.isArray(value)) return entryShape ? value.map((entry) => trim(entry, entryShape)) : ILL_TYPED;
  const kept: Record<string, unknown> = {};
  for (const [key, inner] of shape) {
    if (key === EACH) continue;
    const field = valueAt(value, key);
    if (field !== undefined && field !== null) kept[key] = trim(field, inner);
  }
  return kept;
}
