import type { ASTNode } from '@marcbachmann/cel-js';
import { EVERYTHING } from '../../core/populator/fields.js';
import { bindingOf, childrenOf, isName, literalOf, variableOf } from './syntax.js';

// What can be told of an expression without running it: the fields that it reads.

/** A path into one input, or into the objects of a kind that `hub.get` looks up. */
export interface Read {
  readonly root: string;
  readonly path: string;
  /** The text that `in` seeks among the entries, or the keys, at the end of the path. */
  readonly sought?: string | undefined;
}

type Origins = readonly Read[];

/** The kind in `hub.get('Kind', ...)`; empty if it is not written out, and undefined for any other node. */
export function lookedUpBy(node: ASTNode): string | undefined {
  if (node.op !== 'rcall' || node.args[0] !== 'get' || !isName(node.args[1], 'hub')) return undefined;
  return literalOf(node.args[2][0]) ?? '';
}

/** What gives the result comes first. A value that is used in any way not known here is read whole. */
export function readsOf(ast: ASTNode, inputs: readonly string[], variables: ReadonlyMap<string, ASTNode>): Read[] {
  const [used, touched]: [Read[], Read[]] = [[], []];
  const under = (origins: Origins, step: string): Origins =>
    origins.map(({ root, path }) => ({ root, path: path === '' ? step.replace(/^\./, '') : path + step }));
  const use = (origins: Origins): Origins => (used.push(...under(origins, `.${EVERYTHING}`)), []);
  const touch = (origins: Origins): Origins => (touched.push(...origins), []);
  const member = (origins: Origins, key: string): Origins => {
    if (/^\w+$/.test(key)) return under(origins, `.${key}`);
    return /^[^[\]{}*]+$/.test(key) ? under(origins, `[${key}]`) : use(origins);
  };
  const roots = new Map(inputs.map((root) => [root, [{ root, path: '' }]]));
  const walked = new Map<ASTNode, Origins>();

  function walk(node: ASTNode, scope: ReadonlyMap<string, Origins>): Origins {
    const of = (inner: ASTNode): Origins => walk(inner, scope);
    const useAll = (): Origins => childrenOf(node).flatMap((child) => use(of(child)));
    /** For a result whose entries are those of the operands, so that their fields are named too. */
    const passOn = (operands: readonly ASTNode[]): Origins => {
      const origins = distinct(operands.flatMap(of));
      return (use(origins), origins);
    };
    const variable = variables.get(variableOf(node) ?? '');
    if (variable) {
      const origins = walked.get(variable) ?? distinct(walk(variable, roots));
      return (walked.set(variable, origins), origins);
    }
    if (node.op === '+' || (node.op === 'call' && node.args[0] === 'dyn')) return passOn(childrenOf(node));
    if (node.op === 'id') return scope.get(node.args) ?? [];
    if (node.op === '.' || node.op === '.?') return member(of(node.args[0]), node.args[1]);
    if (node.op === '?:') return [...use(of(node.args[0])), ...of(node.args[1]), ...of(node.args[2])];
    if (node.op === 'call' && node.args[0] === 'has') return touch(node.args[1].flatMap(of));
    if (node.op === 'call' && node.args[0] === 'size') return touch(under(node.args[1].flatMap(of), '[]'));
    if (node.op === 'in') {
      use(of(node.args[0]));
      const entries = under(of(node.args[1]), `[].${EVERYTHING}`);
      return (used.push(...entries.map((read) => ({ ...read, sought: literalOf(node.args[0]) }))), []);
    }
    if (node.op === '[]' || node.op === '[?]') {
      const [base, index] = node.args;
      const key = literalOf(index);
      if (index.op !== 'value') return useAll();
      return key === undefined ? under(of(base), '[]') : member(of(base), key);
    }
    if (node.op !== 'rcall') return useAll();

    const [method, receiver, args] = node.args;
    const kind = lookedUpBy(node);
    if (kind !== undefined) return [...useAll(), { root: kind, path: '' }];
    if (method === 'size') return touch(under(of(receiver), '[]'));
    if (method === 'hasValue') return touch(of(receiver));
    if (['or', 'orValue', 'value'].includes(method)) return [receiver, ...args].flatMap(of);
    if (method === 'first' || method === 'last') return under(passOn([receiver]), '[]');
    const binding = bindingOf(node);
    if (!binding) return useAll();
    const { names, bodies } = binding;
    // With two names, a loop may read the values of a mapping, which no path can name.
    const source = names.length > 1 ? passOn([binding.source]) : distinct(of(binding.source));
    const isLoop = !['bind', 'optMap', 'optFlatMap'].includes(method);
    const bound = isLoop ? under(source, '[]') : source;
    touch(bound);
    const inner = new Map([...scope, ...names.map((name) => [name, name === names.at(-1) ? bound : []] as const)]);
    const results = bodies.flatMap((body) => walk(body, inner));
    if (!isLoop) return results;
    use(results);
    return method === 'filter' ? source : [];
  }

  const result = walk(ast, roots);
  return distinct([...under(result, `.${EVERYTHING}`), ...used, ...touched]);
}

function distinct(reads: readonly Read[]): Read[] {
  return [...new Map(reads.map((read) => [`${read.root} ${read.path} ${read.sought ?? ''}`, read])).values()];
}
