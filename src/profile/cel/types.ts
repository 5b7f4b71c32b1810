// The types that an expression is checked with at load. `dyn` fits any, and a capital letter stands for one type.

export interface Type {
  readonly name: string;
  readonly params: readonly Type[];
}

export const typeOf = (name: string, ...params: Type[]): Type => ({ name, params });

export const DYN = typeOf('dyn');
export const BOOL = typeOf('bool');
export const STRING = typeOf('string');

/** Reads a list such as `string, map<A, list<int>>`. */
export function parseTypes(text: string): Type[] {
  const tokens = text.match(/\w+|[<>]/g) ?? [];
  const list = (): Type[] => {
    const types: Type[] = [];
    for (let name = tokens.shift(); name !== undefined && name !== '>'; name = tokens.shift())
      types.push(tokens[0] === '<' && tokens.shift() ? typeOf(name, ...list()) : typeOf(name));
    return types;
  };
  return list();
}

export function nameOf({ name, params }: Type): string {
  return params.every((param) => param.name === 'dyn') ? name : `${name}<${params.map(nameOf).join(', ')}>`;
}

/** Whether values of any type fit. */
export function isOpen({ name }: Type): boolean {
  return name === 'dyn' || name.length === 1;
}

/** The type of a value that has one of the two. Undefined if they cannot be the same. */
export function commonType(a: Type, b: Type): Type | undefined {
  if (a === b) return a;
  if (a.name === 'dyn' || b.name === 'dyn') return DYN;
  if (a.name !== b.name) return undefined;
  const params = a.params.map((param, index) => commonType(param, b.params[index] ?? DYN));
  return params.every((param) => param !== undefined) ? typeOf(a.name, ...params) : undefined;
}

/** The type of a value that has any of these. */
export function widestOf([first = DYN, ...rest]: readonly Type[]): Type {
  return rest.reduce((widest, type) => commonType(widest, type) ?? DYN, first);
}

/** The type that a function gives for these arguments. Undefined if it does not take them. */
export function resultOf(params: readonly Type[], result: Type, args: readonly Type[]): Type | undefined {
  const letters = new Map<string, Type>();
  const fits = (param: Type, arg: Type = DYN): boolean => {
    if (param.name.length === 1) {
      const common = commonType(letters.get(param.name) ?? arg, arg);
      if (common) letters.set(param.name, common);
      return common !== undefined;
    }
    if (param.name !== arg.name && param.name !== 'dyn' && arg.name !== 'dyn') return false;
    return param.params.every((inner, index) => fits(inner, arg.params[index]));
  };
  const filled = (type: Type): Type =>
    isOpen(type) ? (letters.get(type.name) ?? DYN) : typeOf(type.name, ...type.params.map(filled));
  const takes = params.length === args.length && params.every((param, index) => fits(param, args[index]));
  return takes ? filled(result) : undefined;
}
