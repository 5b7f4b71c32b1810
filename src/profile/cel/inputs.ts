import type { HubView } from '../../core/populator/edge-rules.js';
import { EACH, EVERYTHING, shapeOf, TOO_LONG, type Shape } from '../../core/populator/fields.js';
import type { ApiResource } from '../../kube/objects.js';
import { valueAt } from '../../util/json.js';
import { Meter } from './meter.js';
import { optionalOf, type CelMap, type Optional, type Value } from './values.js';

// How JSON gets into an expression.

const WHOLE = shapeOf([EVERYTHING]);

/** A kind that an expression looks up, and the part of its objects that it reads. */
export interface LookedUp {
  readonly resource: ApiResource;
  readonly shape: Shape;
}

/** One run of an expression. */
export class Evaluation extends Meter {
  /** The values of the inputs, of the variables, and of the names that macros bring in. */
  readonly slots: (Value | undefined)[] = [];
  private converted = 0;

  /** Only the expressions of edges have a `hub`. */
  constructor(
    private readonly kinds: ReadonlyMap<string, LookedUp>,
    readonly hub: HubView | undefined,
  ) {
    super();
  }

  lookUp(kind: string, namespace: string, name: string): Optional {
    const lookedUp = this.kinds.get(kind);
    const found = lookedUp && this.hub?.object(lookedUp.resource, namespace, name);
    this.converted = 0;
    const value = found && this.convert(found.value, lookedUp.shape);
    this.spend(this.converted);
    return optionalOf(value);
  }

  /** Gives the part of a value that the shape names. Whole numbers become ints, as in Kubernetes. */
  convert(value: unknown, shape: Shape): Value {
    this.converted++;
    if (typeof value === 'number') return numberOf(value);
    if (typeof value !== 'object' || value === null) return (value ?? null) as Value;
    const whole = shape.has(EVERYTHING) ? WHOLE : undefined;
    const entryShape = whole ?? shape.get(EACH);
    if (Array.isArray(value)) return entryShape ? value.map((entry) => this.convert(entry, entryShape)) : [];
    const map: CelMap = new Map();
    for (const key of entryShape ? Object.keys(value) : (shape.keys() as Iterable<string>)) {
      const field = valueAt(value, key);
      // The graph keeps no null fields, and an edge must be the same for an object and for what is kept of it.
      if (field === undefined || (field === null && this.hub)) continue;
      const inner = whole ?? shape.get(key);
      map.set(key, inner ? this.convert(field, inner) : true);
    }
    return map;
  }
}

function numberOf(value: number): Value {
  if (Number.isSafeInteger(value)) return BigInt(value);
  if (value === TOO_LONG) throw new Error('it reads a value that is longer than 16 KiB, or deeper than 64 levels');
  // Kubernetes has this int exactly, but JSON.parse has rounded it.
  if (Number.isInteger(value) && Math.abs(value) <= 2 ** 63)
    throw new Error('it reads an integer of more than 53 bits');
  return value;
}
