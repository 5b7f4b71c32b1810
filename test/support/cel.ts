import { BINDINGS, POLICIES } from '../../src/guard/render.js';
import { celString } from '../../src/kube/cel.js';
import { environmentWith } from '../../src/profile/cel/environment.js';
import { Expressions } from '../../src/profile/cel/expressions.js';
import { Location } from '../../src/profile/location.js';
import type { Hub } from './hub.js';
import { eventually } from './processes.js';

const SAMPLES = { group: 'cel.example', version: 'v1', kind: 'Sample', plural: 'samples', namespaced: false };

class Nowhere extends Location {
  override at = () => this;
  override says = (message) => message;
}

/** An expression over `object` and `oldObject`, as a profile's admission rule has them. */
export function compiled(source: string, variables: Record<string, string> = {}) {
  const location = new Nowhere(undefined);
  const named = new Map(Object.entries(variables).map(([name, expression]) => [name, { expression, location }]));
  const expressions = new Expressions(environmentWith({}, String), named, new Map(), () => SAMPLES);
  return expressions.compile(`dyn(${source}\n)`, { object: 'any', oldObject: 'any' }, location);
}

/** CEL that gives this value. */
function written(value): string {
  if (typeof value === 'string') return celString(value);
  if (typeof value === 'number') return `double('${value}')`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Buffer) return `b'${value.toString('hex').replaceAll(/../g, '\\x$&')}'`;
  if (Array.isArray(value)) return `[${value.map((entry) => `dyn(${written(entry)})`).join()}]`;
  if (value instanceof Map)
    return `{${[...value].map((pair) => pair.map((part) => `dyn(${written(part)})`).join(':'))}}`;
  if (value.kind === 'type') return value.name;
  if (value.kind === 'duration') return `duration('${value.nanos}ns')`;
  if (value.kind === 'timestamp')
    return `timestamp(${value.nanos / 10n ** 9n}) + duration('${value.nanos % 10n ** 9n}ns')`;
  return value.value === undefined ? 'optional.none()' : `optional.of(${written(value.value)})`;
}

export interface Comparison {
  source: string;
  outcome: 'same' | 'different' | 'both fail' | 'only seedgate fails' | 'only Kubernetes fails';
  detail: string;
}

/** Evaluates each expression here, and has a ValidatingAdmissionPolicy say whether it gives the same. */
export async function compareWithHub(hub: Hub, sources: string[], spec: object, variables = {}, name = 'cel') {
  const object = { apiVersion: 'cel.example/v1', kind: 'Sample', spec };
  const ours = sources.map((source) => {
    try {
      return { value: written(compiled(source, variables).evaluate({ object })) };
    } catch (error) {
      return { error: error.message };
    }
  });
  const tests = sources.map((source, index) => {
    const { value = 'null' } = ours[index];
    const isSame = value === "double('NaN')" ? 'v != v' : `v == dyn(${value}) && type(v) == type(dyn(${value}))`;
    return `[dyn(${source}\n)].all(v, ${isSame})`;
  });
  const refusalRules = await applyPolicy(hub, name, [...tests, 'false'], variables);
  const ask = (index: number) =>
    hub.admin
      .create(
        SAMPLES,
        {},
        { ...object, metadata: { name: `case-${index}`, labels: { name } } },
        { query: { dryRun: 'All' } },
      )
      .then(() => '', String);
  await eventually(async () => {
    if (!(await ask(tests.length)).endsWith('differs')) throw new Error('the policy is not in force yet');
  });

  const comparisons: Comparison[] = [];
  for (const [index, source] of sources.entries()) {
    const theirs = refusalRules.get(index) ?? (await ask(index));
    const hasValue = theirs === '' || theirs.endsWith('differs');
    const { value, error } = ours[index];
    const ofValue = hasValue ? (theirs === '' ? 'same' : 'different') : 'only Kubernetes fails';
    const ofError = hasValue ? 'only seedgate fails' : 'both fail';
    comparisons.push({ source, outcome: error ? ofError : ofValue, detail: `${value ?? error}; ${theirs}` });
  }
  return comparisons;
}

/** An object named `case-N` is held to test N. Returns why the hub does not compile some of them. */
async function applyPolicy(hub: Hub, name: string, tests: string[], variables: Record<string, string>) {
  const refusalRules = new Map<number, string>();
  const rule = { apiGroups: [SAMPLES.group], apiVersions: ['v1'], resources: ['samples'], operations: ['CREATE'] };
  const create = (resource, spec) => hub.admin.create(resource, {}, { metadata: { name }, spec });
  const createPolicy = () =>
    create(POLICIES, {
      matchConstraints: { resourceRules: [rule], objectSelector: { matchLabels: { name } } },
      variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })),
      validations: tests.map((test, index) => ({
        expression: refusalRules.has(index) ? 'true' : `object.metadata.name != 'case-${index}' || ${test}`,
        message: 'differs',
      })),
    });
  await hub.install([SAMPLES]);
  await createPolicy().catch((error) => {
    for (const [, index, why] of error.message.matchAll(/spec\.validations\[(\d+)\]\.expression: (?=(.{0,600}))/g))
      refusalRules.set(Number(index), why);
    return createPolicy();
  });
  await create(BINDINGS, { policyName: name, validationActions: ['Deny'] });
  return refusalRules;
}
