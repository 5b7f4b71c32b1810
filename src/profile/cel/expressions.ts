import { EvaluationError, type ASTNode, type Environment, type ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from '../../kube/errors.js';
import { textAt, type ApiResource } from '../../kube/objects.js';
import { shapeOf, type Shape } from '../../policy/fields.js';
import { FailedExpression, type World } from '../../policy/relations.js';
import type { Place } from '../place.js';
import type { Sections } from '../sections.js';
import { bindingOf, degreeOf, descendantsOf, isLoop, literalOf, lookedUpBy, readsOf, type Read } from './analysis.js';
import { patternOf, STAND_INS } from './environment.js';
import { HubValue, Meter } from './values.js';

/** The names that an expression may use in one sort of place, each with its keys where those are fixed. */
export type Inputs = Readonly<Record<string, readonly string[] | 'any'>>;

export interface Expression {
  readonly reads: readonly Read[];
  readonly looksUp: readonly ApiResource[];
  /** Throws FailedExpression. */
  evaluate(values: Readonly<Record<string, unknown>>, world?: World): unknown;
}

const ALL_INPUTS = ['object', 'oldObject', 'request', 'user', 'from', 'to', 'hub', 'agent', 'role'];
const SHORT_INPUTS = ['agent', 'role', 'options'];
const MAX_SOURCE_LENGTH = 16_384;
const MAX_LOOP_VALUES = 50_000;
const MAX_STEPS = 1_000_000;
const CHARACTERS_PER_VALUE = 8;

/** Turns the CEL of one profile into functions that finish quickly, whatever they are given. */
export class Expressions {
  private readonly compiled = new Map<string, Expression>();

  constructor(
    private readonly environment: Environment,
    private readonly variables: Sections['variables'],
    private readonly options: ReadonlyMap<string, string>,
    private readonly resourceOf: (kind: string, place: Place) => ApiResource,
  ) {
    environment.registerConstant('options', 'map<string, string>', options);
  }

  /** `types` are those that the result may have, beside dyn. */
  compile(source: string, inputs: Inputs, place: Place, types = ['bool']): Expression {
    const key = JSON.stringify([source, inputs, types]);
    const expression = this.compiled.get(key) ?? this.compileAnew(source, inputs, place, types);
    this.compiled.set(key, expression);
    return expression;
  }

  private compileAnew(source: string, inputs: Inputs, place: Place, types: readonly string[]): Expression {
    const run = this.parse(this.inline(source, place, []), place);
    const nodes = descendantsOf(run.ast);
    const used = [
      ...new Set(nodes.flatMap((node) => (node.op === 'id' && ALL_INPUTS.includes(node.args) ? node.args : []))),
    ];
    const reads = readsOf(run.ast, [...used, 'options']);
    this.checkNames(used, reads, { ...inputs, options: [...this.options.keys()] }, place);
    const kinds = [...new Set(nodes.flatMap((node) => this.prepare(node, place) ?? []))];
    const { valid, type = '', error } = run.check();
    if (!valid) throw place.error(summaryOf(error));
    if (![...types, 'dyn'].includes(type)) throw place.error(`gives ${type}, where ${types[0] ?? ''} is needed`);

    const shapeUnder = (root: string): Shape => shapeOf(pathsUnder(root, reads));
    const lookedUp = new Map(kinds.map((resource) => [resource.kind, { resource, shape: shapeUnder(resource.kind) }]));
    const shapes = used.filter((name) => name !== 'hub').map((name) => [name, shapeUnder(name)] as const);
    const degree = degreeOf(run.ast, new Map(used.map((name) => [name, SHORT_INPUTS.includes(name) ? 0 : 1])));
    const limit = Math.floor(degree > 1 ? MAX_STEPS ** (1 / degree) : nodes.some(isLoop) ? MAX_LOOP_VALUES : Infinity);
    const splits = nodes.some((node) => node.op === 'rcall' && node.args[0] === 'split');
    return {
      reads,
      looksUp: kinds,
      evaluate(values, world) {
        try {
          const meter = new Meter(limit, splits ? 1 : CHARACTERS_PER_VALUE);
          const context: Record<string, unknown> = { hub: world && new HubValue(world, lookedUp, meter) };
          for (const [name, shape] of shapes) context[name] = meter.convert(values[name], shape);
          return run(context) as unknown;
        } catch (cause) {
          // cel-js quotes values in its messages, and a value may be a Secret's.
          throw new FailedExpression(cause instanceof EvaluationError ? failureOf(cause) : messageOf(cause), { cause });
        }
      },
    };
  }

  /** Writes each `variables.name` out, so that it is checked and measured where it is used. */
  private inline(source: string, place: Place, within: readonly string[]): string {
    if (within.length === 0 && !source.includes('variables')) return source;
    const uses = descendantsOf(this.parse(source, place).ast).filter(
      ({ op, args }) => op === 'id' && args === 'variables',
    );
    return uses
      .sort((a, b) => b.start - a.start)
      .reduce((text, { start }) => {
        const [whole, name = ''] = /^variables\s*\.\s*(\w+)/.exec(text.slice(start)) ?? [];
        if (whole === undefined) throw place.error('a variable is written as variables.name');
        if (within.includes(name)) throw place.error(`the variable ${name} uses itself`);
        const variable = place.find(this.variables, name, 'variable');
        const inner = this.inline(variable.expression, variable.place.at('expression'), [...within, name]);
        if (text.length + inner.length > MAX_SOURCE_LENGTH) throw place.error('is too long with its variables');
        return `${text.slice(0, start)}(${inner}\n)${text.slice(start + whole.length)}`;
      }, source);
  }

  private parse(source: string, place: Place): ParseResult {
    try {
      return this.environment.parse(source);
    } catch (error) {
      throw place.error(summaryOf(error));
    }
  }

  private checkNames(used: readonly string[], reads: readonly Read[], inputs: Inputs, place: Place): void {
    const stranger = used.find((name) => !(name in inputs));
    if (stranger) throw place.error(`${stranger} is not known here; use ${Object.keys(inputs).join(', ')}`);
    for (const { root, path } of reads) {
      const [keys = 'any', [key]] = [inputs[root], /[^.[\]*]+/.exec(path) ?? []];
      if (keys !== 'any' && key !== undefined && !keys.includes(key)) {
        throw place.error(`${root} has no key ${key}; it has: ${keys.join(', ') || 'none'}`);
      }
    }
  }

  /** Checks one node and sends it to its stand-in. Returns the kind that it looks up, if any. */
  private prepare(node: ASTNode, place: Place): ApiResource | undefined {
    const bound = bindingOf(node)?.name ?? '';
    if ([...ALL_INPUTS, 'options'].includes(bound)) throw place.error(`the name ${bound} is taken`);
    if (node.op === 'call' || node.op === 'rcall') node.args[0] = STAND_INS.get(node.args[0]) ?? node.args[0];
    if (node.op !== 'rcall') return undefined;
    const [method, , args] = node.args;
    if (method === STAND_INS.get('matches')) {
      const pattern = literalOf(args[0]);
      if (pattern === undefined) throw place.error('the pattern of matches must be written out');
      try {
        patternOf(pattern);
      } catch (error) {
        throw place.error(messageOf(error));
      }
    }
    const kind = lookedUpBy(node);
    if (kind === undefined) return undefined;
    const resource = kind === '' ? undefined : this.resourceOf(kind, place);
    if (resource && args.length === (resource.namespaced ? 3 : 2)) return resource;
    throw place.error("write hub.get('Kind', namespace, name), or hub.get('Kind', name) for a cluster-scoped kind");
  }
}

export function pathsUnder(root: string, reads: readonly Read[]): string[] {
  return [...new Set(reads.flatMap((read) => (read.root === root && read.path !== '' ? read.path : [])))];
}

/** Throws FailedExpression for anything but true and false. */
export function holds(expression: Expression, values: Readonly<Record<string, unknown>>, world?: World): boolean {
  const result = expression.evaluate(values, world);
  if (typeof result !== 'boolean') throw new FailedExpression('it gives neither true nor false');
  return result;
}

/** Undefined where the expression fails. */
export function outcomeOf(expression: Expression, values: Readonly<Record<string, unknown>>): boolean | undefined {
  try {
    return holds(expression, values);
  } catch {
    return undefined;
  }
}

function summaryOf(error: unknown): string {
  return textAt(error, 'summary') ?? messageOf(error);
}

function failureOf({ code, node }: EvaluationError): string {
  const part = node?.input.slice(node.start, node.end).replaceAll(/\s+/g, ' ');
  return `${code.replaceAll('_', ' ')}${part ? ` at ${part}` : ''}`;
}
