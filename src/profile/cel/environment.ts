import { createRequire } from 'node:module';
import { Environment, evaluate } from '@marcbachmann/cel-js';
import type * as Re2 from 're2js';
import { isDnsLabel } from '../../kube/dns-label.js';
import { HubValue } from './values.js';

/** CEL functions by signature, such as `tokenName(string): string`. */
export type Functions = Readonly<Record<string, (...texts: string[]) => string | boolean>>;

/** cel-js runs these two on JavaScript's backtracking regular expressions, so calls of them go to stand-ins. */
export const STAND_INS: ReadonlyMap<string, string> = new Map([
  ['matches', 'matchesRe2'],
  ['duration', 'shortDuration'],
]);

const MAX_DURATION_LENGTH = 32;

const patterns = new Map<string, Re2.RE2JS>();

/** Throws if RE2 does not take the pattern. The library is loaded only for a profile that has one. */
export function patternOf(source: string): Re2.RE2JS {
  const pattern = patterns.get(source) ?? (createRequire(import.meta.url)('re2js') as typeof Re2).RE2JS.compile(source);
  patterns.set(source, pattern);
  return pattern;
}

export function environmentWith(functions: Functions, agentOf: (user: string) => string): Environment {
  const limits = { maxAstNodes: 2_000, maxDepth: 64 };
  const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false, limits });
  environment.registerType('Hub', HubValue).registerVariable('hub', 'Hub');
  for (const name of ['agent', 'role']) environment.registerVariable(name, 'string');
  for (const name of ['object', 'oldObject', 'request', 'user', 'from', 'to'])
    environment.registerVariable(name, 'dyn');
  const all = {
    'Hub.get(string, string): optional<dyn>': (hub: HubValue, kind: string, name: string) => hub.get(kind, '', name),
    'Hub.get(string, string, string): optional<dyn>': (hub: HubValue, kind: string, namespace: string, name: string) =>
      hub.get(kind, namespace, name),
    'Hub.isPast(string): bool': (hub: HubValue, time: string) => hub.isPast(time),
    'Hub.agentOf(string): string': (_: HubValue, user: string) => agentOf(user),
    'isDnsLabel(string): bool': (text: string) => isDnsLabel(text),
    'string.matchesRe2(string): bool': (text: string, source: string) => patternOf(source).matcher(text).find(),
    'shortDuration(string): google.protobuf.Duration': (text: string): unknown => {
      if (text.length > MAX_DURATION_LENGTH) throw new Error('the text is too long for a duration');
      return evaluate('duration(text)', { text });
    },
    ...functions,
  };
  for (const [signature, handler] of Object.entries(all)) environment.registerFunction(signature, handler);
  return environment;
}
