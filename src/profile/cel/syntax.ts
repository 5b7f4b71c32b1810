import { Environment, type ASTNode } from '@marcbachmann/cel-js';
import { messageOf } from '../../util/errors.js';

// cel-js only parses. Its evaluator often differs from that of Kubernetes, and cannot count its steps.

/** An expression that is refused at load. */
export class InvalidExpression extends Error {}

/** A macro that gives names to values, such as `list.all(entry, ...)`. */
export interface Binding {
  readonly macro: string;
  readonly names: readonly string[];
  /** Where the values come from. */
  readonly source: ASTNode;
  /** Where the names hold. */
  readonly bodies: readonly ASTNode[];
}

/** How many of a macro's arguments are names, by the macro and the number of its arguments. */
const NAMES_OF_MACROS = new Map(
  [
    'all/2 exists/2 exists_one/2 filter/2 map/2 map/3 optMap/2 optFlatMap/2 bind/3',
    'all/3 exists/3 exists_one/3 existsOne/3 transformList/3 transformList/4 transformMap/3 transformMap/4',
  ].flatMap((macros, index) => macros.split(' ').map((macro) => [macro, index + 1])),
);

const parser = new Environment({ enableOptionalTypes: true, limits: { maxAstNodes: 2_000, maxDepth: 64 } });

/** Throws InvalidExpression, also for text that cel-js would read otherwise than Kubernetes. */
export function parse(source: string): ASTNode {
  const ast = astOf(source);
  const nodes = descendantsOf(ast);
  const misread = nodes.find(isMisread);
  if (misread) throw new InvalidExpression(`Kubernetes would read this otherwise: ${textOf(misread)}`);
  // In CEL, `==` binds as tightly as `<=` and `in`. In cel-js it binds less.
  if (nodes.some(({ op }) => op === '==' || op === '!=') && nodes.some(({ op }) => /^([<>]|in$)/.test(op))) {
    const levelled = descendantsOf(astOf(source.replaceAll(/[=!]=/g, '<=')));
    if (nodes.some(({ start, end }, index) => start !== levelled[index]?.start || end !== levelled[index].end))
      throw new InvalidExpression('a comparison to the right of == or != needs parentheses');
  }
  return ast;
}

/** A carriage return in a string, a raw string that would end early, `0X`, or a comma after the last argument. */
function isMisread(node: ASTNode): boolean {
  const source = sourceOf(node);
  if (node.op === 'value') return /\r|^0X/.test(source) || /^r(['"])(?!\1).*\\\1./i.test(source);
  return (node.op === 'call' || node.op === 'rcall') && /,\s*\)$/.test(source);
}

function astOf(source: string): ASTNode {
  try {
    return parser.parse(source).ast;
  } catch (error) {
    throw new InvalidExpression(messageOf(error));
  }
}

/** The value of a bytes literal. cel-js keeps one byte of each character, so it is given UTF-8 as escapes. */
export function bytesOf(literal: ASTNode): Buffer {
  const escaped = sourceOf(literal).replaceAll(/[^\0-\x7f]+/g, (text) =>
    Buffer.from(text).toString('hex').replaceAll(/../g, '\\x$&'),
  );
  return Buffer.from(astOf(escaped).args as Uint8Array);
}

function sourceOf(node: ASTNode): string {
  return node.input.slice(node.start, node.end);
}

/** The node as it was written, on one line. */
export function textOf(node: ASTNode): string {
  return sourceOf(node).replaceAll(/\s+/g, ' ');
}

export function literalOf(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

export function isName(node: ASTNode, name: string): boolean {
  return node.op === 'id' && node.args === name;
}

/** The name in `variables.name`. */
export function variableOf(node: ASTNode): string | undefined {
  return node.op === '.' && isName(node.args[0], 'variables') ? node.args[1] : undefined;
}

export function bindingOf(node: ASTNode): Binding | undefined {
  if (node.op !== 'rcall') return undefined;
  const [macro, receiver, args] = node.args;
  const count = NAMES_OF_MACROS.get(`${macro}/${args.length}`) ?? 0;
  const names = args.slice(0, count).flatMap((name) => (name.op === 'id' ? name.args : []));
  const isBind = macro === 'bind';
  const [source, ...bodies] = isBind ? args.slice(count) : [receiver, ...args.slice(count)];
  if (!source || count === 0 || new Set(names).size < count || (isBind && !isName(receiver, 'cel'))) return undefined;
  return { macro, names, source, bodies };
}

export function descendantsOf(node: ASTNode): ASTNode[] {
  const nodes = [node];
  for (const one of nodes) nodes.push(...childrenOf(one));
  return nodes;
}

export function childrenOf({ op, args }: ASTNode): ASTNode[] {
  if (op === 'value' || op === 'id') return [];
  if (op === '.' || op === '.?') return [args[0]];
  if (op === 'rcall') return [args[1], ...args[2]];
  return [args].flat(3).filter((part) => typeof part !== 'string');
}
