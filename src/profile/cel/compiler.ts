import type { ASTNode } from '@marcbachmann/cel-js';
import { messageOf } from '../../util/errors.js';
import { compileCall, compileSelection } from './calls.js';
import { NAMESPACES, type Environment } from './environment.js';
import { patternOf, TAKE_PATTERNS } from './library/strings.js';
import { compileDefault, compileMacro } from './macros.js';
import { asCondition, attempt, failAt, refuse, type Step } from './steps.js';
import { bindingOf, bytesOf, childrenOf, literalOf, variableOf } from './syntax.js';
import { BOOL, commonType, nameOf, typeOf, widestOf, type Type } from './types.js';
import { isOptional, keyOf, kindOf, type CelMap, type Value } from './values.js';

type Scope = ReadonlyMap<string, Step>;

const TYPE_NAMES = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type'];

/** Checks the types of one expression, and turns it into a function. Throws InvalidExpression. */
export class Compiler {
  private slots = 0;
  private readonly inputs: Scope;
  private readonly compiledVariables = new Map<string, Step>();

  /** The values of the inputs go into the first slots of an Evaluation, in their order. */
  constructor(
    private readonly environment: Environment,
    inputs: readonly (readonly [string, Type])[],
    private readonly variables: ReadonlyMap<string, ASTNode>,
    private readonly usesHub: boolean,
  ) {
    this.inputs = new Map(inputs.map(([name, type]) => [name, slotStep(this.slots++, type)]));
  }

  compile(node: ASTNode, scope = this.inputs): Step {
    const of = (inner: ASTNode): Step => this.compile(inner, scope);
    const variable = this.variable(node);
    if (variable) return variable;
    switch (node.op) {
      case 'value':
        return literal(node, node.args);
      case 'id':
        if (TYPE_NAMES.includes(node.args) && !scope.has(node.args)) return constant({ kind: 'type', name: node.args });
        return scope.get(node.args) ?? refuse(node, 'unknown name');
      case '.':
      case '.?':
        return compileSelection(
          node,
          this.base(node.args[0], scope),
          constant(node.args[1]),
          node.op === '.' ? 'plain' : 'optional',
        );
      case '[]':
      case '[?]':
        return compileSelection(
          node,
          this.base(node.args[0], scope),
          of(node.args[1]),
          node.op === '[]' ? 'plain' : 'optional',
        );
      case 'list':
        return list(node.args.map(of));
      case 'map':
        return map(
          node,
          node.args.map(([key, value]) => [of(key), of(value)]),
        );
      case '?:':
        return choice(node, of(node.args[0]), of(node.args[1]), of(node.args[2]));
      case '&&':
      case '||':
        return logical(node, of(node.args[0]), of(node.args[1]));
      case 'call':
        return node.args[0] === 'has' ? this.has(node, scope) : this.call(node, node.args[0], node.args[1], scope);
      case 'rcall':
        return this.method(node, ...node.args, scope);
      default:
        // The least int has no positive twin, so a sign belongs to its literal.
        if (node.op === '-_' && node.args.op === 'value' && typeof node.args.args === 'bigint')
          return literal(node, -node.args.args);
        return this.call(node, node.op.replace('_', ''), childrenOf(node), scope);
    }
  }

  /** A variable is evaluated when it is first needed, and once. It sees no name of the place that uses it. */
  private variable(node: ASTNode): Step | undefined {
    const name = variableOf(node) ?? '';
    const ast = this.variables.get(name);
    if (!ast || this.compiledVariables.has(name)) return this.compiledVariables.get(name);
    const [{ type, run }, slot] = [this.compile(ast), this.slots++];
    const step: Step = { type, run: (evaluation) => (evaluation.slots[slot] ??= run(evaluation)) };
    this.compiledVariables.set(name, step);
    return step;
  }

  /**
   * What a field or entry is selected from. Kubernetes finds none in a variable that holds an optional, whatever is in
   * it. Only an expression that uses the hub, and so cannot be one of Kubernetes', may select there.
   */
  private base(node: ASTNode, scope: Scope): Step {
    const step = this.compile(node, scope);
    if (this.usesHub || !isVariable(node)) return step;
    const problem = 'write orValue({}) before selecting from the optional';
    if (step.type.name === 'optional') refuse(node, problem);
    return {
      type: step.type,
      run(evaluation) {
        const value = step.run(evaluation);
        return isOptional(value) ? failAt(node, problem) : value;
      },
    };
  }

  private has(node: ASTNode, scope: Scope): Step {
    const [field, ...rest] = childrenOf(node);
    if (field?.op !== '.' || rest.length > 0) refuse(node, 'has takes one field, as in has(object.spec),');
    const variable = this.variable(field);
    if (variable) return { type: BOOL, run: (evaluation) => (variable.run(evaluation), true) };
    return compileSelection(field, this.base(field.args[0], scope), constant(field.args[1]), 'has');
  }

  private method(node: ASTNode, name: string, receiver: ASTNode, args: readonly ASTNode[], scope: Scope): Step {
    const binding = bindingOf(node);
    if (binding) {
      return compileMacro(node, binding, this.compile(binding.source, scope), (types) => {
        const inner = new Map(scope);
        const slots = types.map((type, index) => {
          inner.set(binding.names[index] ?? '', slotStep(this.slots, type));
          return this.slots++;
        });
        return { slots, bodies: binding.bodies.map((body) => this.compile(body, inner)) };
      });
    }
    if ((name === 'or' || name === 'orValue') && args[0] && args.length === 1)
      return compileDefault(node, name, this.compile(receiver, scope), this.compile(args[0], scope));
    const qualified = receiver.op === 'id' && NAMESPACES.includes(receiver.args) ? `${receiver.args}.${name}` : '';
    if (this.environment.has(qualified)) return this.call(node, qualified, args, scope);
    return this.call(node, `.${name}`, [receiver, ...args], scope);
  }

  private call(node: ASTNode, name: string, args: readonly ASTNode[], scope: Scope): Step {
    const bareName = name.replace(/^\./, '');
    const overloads = this.environment.get(name) ?? refuse(node, `the function ${bareName} is not supported`);
    const steps = args.map((arg) => this.compile(arg, scope));
    const step = compileCall(node, overloads, steps);
    if (TAKE_PATTERNS.includes(bareName)) {
      const pattern = literalOf(args[1]) ?? refuse(node, `the pattern of ${bareName} must be written out`);
      try {
        patternOf(pattern);
      } catch (error) {
        refuse(node, messageOf(error));
      }
    }
    return step;
  }
}

function isVariable(node: ASTNode): boolean {
  return node.op === '?:' ? node.args.slice(1).some(isVariable) : variableOf(node) !== undefined;
}

function slotStep(slot: number, type: Type): Step {
  return { type, run: ({ slots }) => slots[slot] ?? null };
}

function constant(value: Value): Step {
  return { type: typeOf(kindOf(value)), run: () => value };
}

function literal(node: ASTNode, value: unknown): Step {
  if (value instanceof Uint8Array) return constant(bytesOf(node));
  if (typeof value === 'object' && value !== null) refuse(node, 'unsigned integers are not supported');
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) !== value) refuse(node, 'integer overflow');
  return constant(value as Value);
}

function list(entries: readonly Step[]): Step {
  return {
    type: typeOf('list', widestOf(entries.map(({ type }) => type))),
    run(evaluation) {
      evaluation.spend(1 + entries.length);
      return entries.map(({ run }) => run(evaluation));
    },
  };
}

function map(node: ASTNode, entries: readonly (readonly [Step, Step])[]): Step {
  const keyTypes = entries.map(([{ type }]) => type);
  if (keyTypes.some(({ name }) => !['string', 'int', 'bool', 'dyn'].includes(name))) refuse(node, 'unsupported key');
  return {
    type: typeOf('map', widestOf(keyTypes), widestOf(entries.map(([, { type }]) => type))),
    run(evaluation) {
      evaluation.spend(1 + 2 * entries.length);
      const result: CelMap = new Map();
      for (const [key, value] of entries) {
        const given = key.run(evaluation);
        if (typeof given === 'string') evaluation.spendOnText(given.length);
        if (typeof given === 'number') failAt(node, 'unsupported key');
        result.set(keyOf(given), value.run(evaluation));
      }
      return result.size === entries.length ? result : failAt(node, 'a key is repeated');
    },
  };
}

function choice(node: ASTNode, condition: Step, yes: Step, no: Step): Step {
  const holds = asCondition(condition, node);
  return {
    type: commonType(yes.type, no.type) ?? refuse(node, `the branches give ${nameOf(yes.type)} and ${nameOf(no.type)}`),
    run(evaluation) {
      evaluation.spend(1);
      return (holds(evaluation) ? yes : no).run(evaluation);
    },
  };
}

function logical(node: ASTNode, left: Step, right: Step): Step {
  const [first, second] = [asCondition(left, node), asCondition(right, node)];
  const decisive = node.op === '||';
  return {
    type: BOOL,
    run(evaluation) {
      evaluation.spend(1);
      const outcome = attempt(first, evaluation);
      if (typeof outcome === 'boolean') return outcome === decisive ? decisive : second(evaluation);
      if (attempt(second, evaluation) === decisive) return decisive;
      throw outcome;
    },
  };
}
