import { isDnsLabel } from '../kube/dns-label.js';

/** Something about a hub that seedgate cannot find out by itself. Set with `--profile-option name=value`. */
export interface ProfileOption {
  readonly text: string;
  readonly default: string;
  /** Without choices any non-empty value of the type is taken. */
  readonly choices?: readonly string[] | undefined;
  readonly type?: 'text' | 'namespace' | undefined;
  /** Values that are refused, each with the reason. */
  readonly except?: Readonly<Record<string, string>> | undefined;
}

/** Something that is built from `--profile-option` settings. */
export interface Configurable<T> {
  readonly options: Readonly<Record<string, ProfileOption>>;
  build(option: (name: string) => string): T;
}

export function configure<T>(configurable: Configurable<T>, given: ReadonlyMap<string, string> = new Map()): T {
  const declared = new Map(Object.entries(configurable.options));
  const optionNamed = (name: string): ProfileOption => {
    const option = declared.get(name);
    if (option) return option;
    const known = [...declared.keys()].join(', ') || 'none';
    throw new Error(`this command has no profile option ${JSON.stringify(name)}; its options: ${known}`);
  };
  for (const [name, value] of given) {
    const problem = valueProblem(optionNamed(name), value);
    if (problem) throw new Error(`profile option ${name} ${problem}`);
  }
  return configurable.build((name) => given.get(name) ?? optionNamed(name).default);
}

export function valueProblem({ choices, type, except = {} }: ProfileOption, value: string): string | undefined {
  if (choices && !choices.includes(value)) return `takes ${choices.join(' or ')}`;
  if (type === 'namespace' && !isDnsLabel(value)) return 'must be the name of a namespace';
  return Object.hasOwn(except, value) ? `cannot be ${value}: ${except[value] ?? ''}` : undefined;
}
