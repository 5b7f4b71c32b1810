import { isDeepStrictEqual } from 'node:util';
import {
  ordinaryRules,
  OWN_NAMESPACE,
  ownNamespaceSelector,
  registeredRules,
  WEBHOOK_CONFIGURATIONS,
  type RegisteredRule,
} from '../../admission/registration.js';
import type { AdmissionWebhook } from '../../admission/rules.js';
import { messageOf } from '../../kube/errors.js';
import { listAt, qualifiedResource, textAt, valueAt, type KubeObject } from '../../kube/objects.js';
import { INSTALLATION_NAME } from '../api-server-files.js';
import { tryAdmission } from './admission-trial.js';
import type { Code } from './codes.js';
import { fault, limit, ok, unchecked, type Check, type Connection, type Finding } from './examination.js';

const CURE = 'apply the registration.yaml of seedgate init to the hub';

export const checkAdmission: Check = async (examination) => {
  const findings: Finding[] = [];
  for (const webhook of examination.profile.admission) {
    const own = await entriesFor(examination, webhook.path);
    const flaws = registrationFlaws(webhook, own);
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
  return findings;
};

/**
 * The entries that call this path, with or without a secret prefix. A product's own webhook may have the path too, so
 * those of `seedgate init` come first.
 */
export async function entriesFor({ client }: Connection, path: string): Promise<unknown[]> {
  const configurations = await client.list(WEBHOOK_CONFIGURATIONS);
  const entriesOf = (configuration: KubeObject): unknown[] =>
    listAt(configuration, 'webhooks').filter((entry) => pathOf(entry)?.endsWith(path));
  const own = configurations.filter(({ metadata }) => metadata.name === INSTALLATION_NAME).flatMap(entriesOf);
  return own.length > 0 ? own : configurations.flatMap(entriesOf);
}

function pathOf(entry: unknown): string | undefined {
  const url = textAt(entry, 'clientConfig', 'url');
  return url !== undefined && URL.canParse(url)
    ? new URL(url).pathname
    : textAt(entry, 'clientConfig', 'service', 'path');
}

function registrationFlaws(webhook: AdmissionWebhook, entries: readonly unknown[]): Finding[] {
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
  ];
  if (!isForEverybody || flaws.length > 0) return flaws;
  const takesOnlyOrdinary = uncovered(wanted, closed) === uncovered(wanted, [{ rules: ordinaryRules(webhook) }]);
  if (closed.length > 0 && !(takesOnlyOrdinary && isSplit)) {
    const problem = "takes everybody's writes and fails closed, so that while seedgate is down no admin can repair it";
    return [faulty('admission-blocks-repair', problem, `${CURE}, written with the hub's --kubernetes-version`)];
  }
  return [
    limit(
      'admission-for-everybody',
      `${webhook.name} has no match conditions: while seedgate is down nobody can make the writes that the product's ` +
        `own webhook takes, and those that only hardening judges, or in the namespace ${OWN_NAMESPACE}, are admitted`,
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
