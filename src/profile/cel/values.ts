import { Optional } from '@marcbachmann/cel-js';
import { isRecord, valueAt, type ApiResource } from '../../kube/objects.js';
import { EACH, EVERYTHING, parseTime, shapeOf, TOO_LONG, type Shape } from '../../policy/fields.js';
import type { World } from '../../policy/relations.js';

// How JSON gets into an expression.

const WHOLE = shapeOf([EVERYTHING]);

/** Hands one evaluation its input, and ends it when that is too large for the expression to finish quickly. */
export class Meter {
  private spent = 0;

  /** `limit` counts values, and `charactersPerValue` characters count as one more. */
  constructor(
    private readonly limit: number,
    private readonly charactersPerValue: number,
  ) {}

  /**
   * Gives the part of a value that the shape names. Whole numbers become ints and nulls are absent, as in Kubernetes.
   * In a Map, no key can pass for a method.
   */
  convert(value: unknown, shape: Shape): unknown {
    this.spent += 1 + (typeof value === 'string' ? value.length / this.charactersPerValue : 0);
    if (this.spent > this.limit) throw new Error(`its input is too large: the limit is ${this.limit} values`);
    if (value === TOO_LONG) throw new Error('it reads a value that is longer than 16 KiB, or deeper than 64 levels');
    // cel-js would take the field for absent, and so give the default of an orValue.
    const wantsFields = !shape.has(EVERYTHING) && shape.size > Number(shape.has(EACH));
    if (wantsFields && !isRecord(value ?? {})) throw new Error('it reads a field of a value that is no mapping');
    if (Number.isSafeInteger(value)) return BigInt(value as number);
    if (typeof value !== 'object' || value === null) return value ?? null;
    const whole = shape.has(EVERYTHING) ? WHOLE : undefined;
    const entryShape = whole ?? shape.get(EACH);
    if (Array.isArray(value)) return entryShape ? value.map((entry) => this.convert(entry, entryShape)) : [];
    const map = new Map<unknown, unknown>();
    for (const key of entryShape ? Object.keys(value) : shape.keys()) {
      const [field, inner] = [valueAt(value, key as string), whole ?? shape.get(key)];
      if (field !== undefined && field !== null)
        map.set(this.convert(key, WHOLE), inner ? this.convert(field, inner) : true);
    }
    return map;
  }
}

/** A kind that an expression looks up, and the part of its objects that it reads. */
export interface LookedUp {
  readonly resource: ApiResource;
  readonly shape: Shape;
}

/** The `hub` of an edge's expression. */
export class HubValue {
  constructor(
    private readonly world: World,
    private readonly kinds: ReadonlyMap<string, LookedUp>,
    private readonly meter: Meter,
  ) {}

  get(kind: string, namespace: string, name: string): Optional {
    const lookedUp = this.kinds.get(kind);
    const found = lookedUp && this.world.object(lookedUp.resource, namespace, name);
    return found ? Optional.of(this.meter.convert(found.value, lookedUp.shape)) : Optional.none();
  }

  isPast(text: string): boolean {
    const time = parseTime(text);
    if (time === undefined) throw new Error('isPast was given text that is not an RFC 3339 time');
    return this.world.isPast(time);
  }
}
