import { isDeepStrictEqual } from 'node:util';
import { AdmissionCoverage } from '../../admission/coverage.js';
import {
  ordinaryRules,
  OWN_NAMESPACE,
  ownNamespaceSelector,
  registeredRules,
  REGISTRATION_NAME,
  WEBHOOK_CONFIGURATIONS,
  webhookConfiguration,
  type RegisteredRule,
} from '../../admission/registration.js';
import type { AdmissionWebhook, FleetProfile } from '../../admission/rules.js';
import { messageOf } from '../../kube/errors.js';
import { listAt, qualifiedResource, textAt, valueAt, type KubeObject } from '../../kube/objects.js';
import { tryAdmission } from './admission-trial.js';
import type { Code } from './codes.js';
import {
  abridged,
  fault,
  limit,
  ok,
  unchecked,
  type Check,
  type Connection,
  type Examination,
  type Finding,
} from './examination.js';

const CURE = 'apply the registration.yaml of seedgate init to the hub';

export const checkAdmission: Check = async (examination) => {
  const findings: Finding[] = [];
  for (const webhook of examination.profile.admission) {
    const own = await entriesFor(examination, webhook.path);
    const flaws = registrationFlaws(examination.profile, webhook, own);
    findings.push(...flaws);
    if (flaws.some(({ status }) => status === 'fault')) continue;
    const names = own.flatMap((entry) => textAt(entry, 'name') ?? []);
    const notCalled = (why: string): Finding =>
      unchecked('admission-not-tried', `${webhook.name} is registered, but was not tried: ${why}`);
    const trial = await tryAdmission(examination, webhook, names).catch((error: unknown) =>
      notCalled(messageOf(error)),
    );
    findings.push(trial ?? ok('admission-registered', `${webhook.name} is registered for all that it judges`));
  }
  return findings.some(({ status }) => status === 'fault')
    ? findings
    : [...findings, ...(await withheldWrites(examination))];
};

/** Goes by the very test with which `serve` decides whether it can rely on admission. */
async function withheldWrites({ client, profile, serve, hardening = 'enforce' }: Examination): Promise<Finding[]> {
  if ((serve?.hardening ?? hardening) !== 'enforce') return [];
  const coverage = new AdmissionCoverage(profile);
  coverage.follow(await client.get(WEBHOOK_CONFIGURATIONS, { name: REGISTRATION_NAME }));
  if (coverage.isComplete()) return [];
  const message =
    `no entry of the ValidatingWebhookConfiguration ${REGISTRATION_NAME} fails closed on these writes, ` +
    `so seedgate does not allow them: ${abridged(coverage.uncovered())}`;
  return [fault('admission-incomplete', message, CURE)];
}

/** Whether an entry has a match condition that `init` does not write, and that may so leave out some agents. */
export function hasForeignCondition(entry: unknown, profile: FleetProfile, path: string): boolean {
  const expressionsOf = (one: unknown): unknown[] =>
    listAt(one, 'matchConditions').map((condition) => textAt(condition, 'expression'));
  const written = listAt(
    webhookConfiguration(profile, (own) => ({ service: { path: own } })),
    'webhooks',
  );
  const expected = written.filter((one) => pathOf(one) === path).flatMap(expressionsOf);
  return expressionsOf(entry).some((expression) => !expected.includes(expression));
}

/**
 * The entries that call this path, with or without a secret prefix. A product's own webhook may have the path too, so
 * those of `seedgate init` come first.
 */
export async function entriesFor({ client }: Connection, path: string): Promise<unknown[]> {
  const configurations = await client.list(WEBHOOK_CONFIGURATIONS);
  const entriesOf = (configuration: KubeObject): unknown[] =>
    listAt(configuration, 'webhooks').filter((entry) => pathOf(entry)?.endsWith(path));
  const own = configurations.filter(({ metadata }) => metadata.name === REGISTRATION_NAME).flatMap(entriesOf);
  return own.length > 0 ? own : configurations.flatMap(entriesOf);
}

function pathOf(entry: unknown): string | undefined {
  const url = textAt(entry, 'clientConfig', 'url');
  return url !== undefined && URL.canParse(url)
    ? new URL(url).pathname
    : textAt(entry, 'clientConfig', 'service', 'path');
}

function registrationFlaws(profile: FleetProfile, webhook: AdmissionWebhook, entries: readonly unknown[]): Finding[] {
  const faulty = (code: Code, problem: string, cure = CURE): Finding => fault(code, `${webhook.name} ${problem}`, cure);
  if (entries.length === 0)
    return [faulty('admission-not-registered', `is not registered: no webhook calls ${webhook.path}`)];
  const wanted = registeredRules(webhook.rules);
  const missing = uncovered(wanted, entries);
  if (missing !== '') return [faulty('admission-incomplete', `is not registered for ${missing}`)];

  const closed = entries.filter((entry) => textAt(entry, 'failurePolicy') !== 'Ignore');
  const isForEverybody =
    webhook.callers === 'agents' && entries.every((one) => listAt(one, 'matchConditions').length === 0);
  const open = uncovered(isForEverybody ? ordinaryRules(webhook) : wanted, closed);
  const split = ['In', 'NotIn'].map(ownNamespaceSelector);
  const isSplit = split.every((half) =>
    entries.some((one) => isDeepStrictEqual(half, valueAt(one, 'namespaceSelector'))),
  );
  const selectors = entries.flatMap((entry) => selectorsOf(entry, isForEverybody && isSplit ? split : []));
  const flaws = [
    ...(open === ''
      ? []
      : [
          faulty('admission-fails-open', 'has the failurePolicy Ignore, so writes are admitted while seedgate is down'),
        ]),
    ...[...new Set(selectors)].map((field) => faulty('admission-has-selector', `skips writes by its ${field}`)),
    ...(entries.some((entry) => hasForeignCondition(entry, profile, webhook.path))
      ? [faulty('admission-skips-agents', "has other match conditions than the profile's, which may skip agents")]
      : []),
  ];
  if (!isForEverybody || flaws.length > 0) return flaws;
  if (closed.length > 0 && !isSplit) {
    const problem = "takes everybody's writes and fails closed, so that while seedgate is down no admin can repair it";
    return [faulty('admission-blocks-repair', problem, `${CURE}, written with the hub's --kubernetes-version`)];
  }
  return [
    limit(
      'admission-for-everybody',
      `${webhook.name} has no match conditions: while seedgate is down nobody can make the writes on which it ` +
        `fails closed, except in the namespace ${OWN_NAMESPACE}`,
    ),
  ];
}

/** In words, what of `wanted` none of the entries is registered for. */
function uncovered(wanted: readonly RegisteredRule[], entries: readonly unknown[]): string {
  const rules = entries.flatMap((entry) => listAt(entry, 'rules'));
  const missing = wanted.flatMap((one) => {
    const operations = one.operations.filter((operation) => !rules.some((rule) => covers(rule, one, operation)));
    const resource = qualifiedResource(one.resources.join(), one.apiGroups.join());
    return operations.length > 0 ? [`${operations.join(', ')} ${resource}`] : [];
  });
  return missing.join('; ');
}

function covers(rule: unknown, wanted: RegisteredRule, operation: string): boolean {
  const hasAny = (field: string, ...values: string[]): boolean =>
    values.some((value) => listAt(rule, field).includes(value));
  const [resource = ''] = wanted.resources;
  const [plural, subresource] = resource.split('/');
  return (
    hasAny('operations', operation, '*') &&
    hasAny('apiGroups', ...wanted.apiGroups, '*') &&
    hasAny('resources', resource, `${plural ?? ''}/*`, '*/*', subresource ? `*/${subresource}` : '*')
  );
}

/** The selectors by which an entry skips writes, apart from those that are `expected`. */
export function selectorsOf(entry: unknown, expected: readonly object[] = []): string[] {
  return ['namespaceSelector', 'objectSelector'].filter(
    (field) => ![undefined, {}, ...expected].some((selector) => isDeepStrictEqual(selector, valueAt(entry, field))),
  );
}
