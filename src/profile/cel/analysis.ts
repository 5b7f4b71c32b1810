import type { ASTNode } from '@marcbachmann/cel-js';
import { EVERYTHING } from '../../policy/fields.js';

// What can be told of an expression without running it: the fields that it reads, and how its cost grows.

/** A path into one input, or into the objects of a kind that `hub.get` looks up. */
export interface Read {
  readonly root: string;
  readonly path: string;
}

type Origins = readonly Read[];

const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];
/** Their work is the size of the receiver times that of the argument. */
const SEARCHES = ['contains', 'indexOf', 'lastIndexOf', 'join', 'split'];

export function descendantsOf(node: ASTNode): ASTNode[] {
  const nodes = [node];
  for (const one of nodes) nodes.push(...childrenOf(one));
  return nodes;
}

/** The kind in `hub.get('Kind', ...)`; empty if it is not written out, and undefined for any other node. */
export function lookedUpBy(node: ASTNode): string | undefined {
  if (node.op !== 'rcall' || node.args[0] !== 'get') return undefined;
  return literalOf(node.args[2][0]) ?? '';
}

export function literalOf(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

/** What gives the result comes first. A value that is used in any way not known here is read whole. */
export function readsOf(ast: ASTNode, inputs: readonly string[]): Read[] {
  const [used, touched]: [Read[], Read[]] = [[], []];
  const under = (origins: Origins, step: string): Origins =>
    origins.map(({ root, path }) => ({ root, path: path === '' ? step.replace(/^\./, '') : path + step }));
  const use = (origins: Origins): Origins => (used.push(...under(origins, `.${EVERYTHING}`)), []);
  const touch = (origins: Origins): Origins => (touched.push(...origins), []);
  const member = (origins: Origins, key: string): Origins => {
    if (/^\w+$/.test(key)) return under(origins, `.${key}`);
    return /^[^[\]{}*]+$/.test(key) ? under(origins, `[${key}]`) : use(origins);
  };

  function walk(node: ASTNode, scope: ReadonlyMap<string, Origins>): Origins {
    const of = (inner: ASTNode): Origins => walk(inner, scope);
    const useAll = (): Origins => childrenOf(node).flatMap((child) => use(of(child)));
    if (node.op === 'id') return scope.get(node.args) ?? [];
    if (node.op === '.' || node.op === '.?') return member(of(node.args[0]), node.args[1]);
    if (node.op === '?:') return [...use(of(node.args[0])), ...of(node.args[1]), ...of(node.args[2])];
    if (node.op === 'call' && node.args[0] === 'has') return touch(node.args[1].flatMap(of));
    if (node.op === 'call' && node.args[0] === 'size') return touch(under(node.args[1].flatMap(of), '[]'));
    if (node.op === 'in') return [...use(of(node.args[0])), ...use(under(of(node.args[1]), '[]'))];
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
    const binding = bindingOf(node);
    if (!binding) return useAll();
    const source = of(binding.source);
    const bound = method === 'bind' ? source : under(source, '[]');
    touch(bound);
    const results = binding.bodies.flatMap((body) => walk(body, new Map(scope).set(binding.name, bound)));
    if (method === 'bind') return results;
    use(results);
    return method === 'filter' ? source : [];
  }

  const result = walk(ast, new Map(inputs.map((root) => [root, [{ root, path: '' }]])));
  return [...under(result, `.${EVERYTHING}`), ...used, ...touched];
}

/** The work is at most the size of the inputs to this power. `scope` has it for each name that stands for input. */
export function degreeOf(node: ASTNode, scope: ReadonlyMap<string, number>): number {
  if (node.op === 'id') return scope.get(node.args) ?? 0;
  const binding = bindingOf(node);
  if (binding) {
    const source = degreeOf(binding.source, scope);
    const body = Math.max(...binding.bodies.map((part) => degreeOf(part, new Map(scope).set(binding.name, source))));
    // A loop that looks only at its own entry goes over each part of the input once.
    const looksOutside = binding.bodies.flatMap(descendantsOf).some((part) => part.op === 'id' && scope.get(part.args));
    return isLoop(node) && looksOutside ? source + body : Math.max(source, body);
  }
  const degrees = childrenOf(node).map((child) => degreeOf(child, scope));
  const isSearch = node.op === 'rcall' && SEARCHES.includes(node.args[0]);
  return isSearch ? degrees.reduce((sum, degree) => sum + degree) : Math.max(0, ...degrees);
}

export function isLoop(node: ASTNode): boolean {
  return node.op === 'rcall' && LOOPS.includes(node.args[0]);
}

/** The name that a loop or `cel.bind` brings in, where its values come from, and where it holds. */
export function bindingOf(node: ASTNode): { name: string; source: ASTNode; bodies: ASTNode[] } | undefined {
  if (node.op !== 'rcall') return undefined;
  const [method, receiver, [variable, second, ...rest]] = node.args;
  if (variable?.op !== 'id' || !second) return undefined;
  if (method === 'bind') return { name: variable.args, source: second, bodies: rest };
  return isLoop(node) ? { name: variable.args, source: receiver, bodies: [second, ...rest] } : undefined;
}

function childrenOf({ op, args }: ASTNode): ASTNode[] {
  if (op === 'value' || op === 'id') return [];
  if (op === '.' || op === '.?') return [args[0]];
  if (op === 'rcall') return [args[1], ...args[2]];
  return [args].flat(3).filter((part) => typeof part !== 'string');
}
