import { isDeepStrictEqual } from 'node:util';
import { AdmissionCoverage } from '../core/admission/coverage.js';
import {
  ordinaryRules,
  OWN_NAMESPACE,
  ownNamespaceSelector,
  registeredRules,
  REGISTRATION_NAME,
  WEBHOOK_CONFIGURATIONS,
  type RegisteredRule,
} from '../core/admission/registration.js';
import type { AdmissionWebhook } from '../core/admission/rules.js';
import type { Profile } from '../profile/profile.js';
import { qualifiedResource } from '../kube/objects.js';
import { entriesFor, hasForeignCondition, selectorsOf } from '../probes/registration.js';
import { messageOf } from '../util/errors.js';
import { listAt, textAt, valueAt } from '../util/json.js';
import { abridged } from '../util/words.js';
import { tryAdmission } from './admission-trial.js';
import { fault, limit, ok, unchecked, type Check, type CheckContext, type Finding } from './check.js';
import type { Code } from './codes.js';

const CURE = 'apply the registration.yaml of seedgate init to the hub';

export const checkAdmission: Check = async (context) => {
  const findings: Finding[] = [];
  for (const webhook of context.profile.admission) {
    const own = await entriesFor(context, webhook.path);
    const problems = registrationProblems(context.profile, webhook, own);
    findings.push(...problems);
    if (problems.some(({ status }) => status === 'fault')) continue;
    const names = own.flatMap((entry) => textAt(entry, 'name') ?? []);
    const notCalled = (why: string): Finding =>
      unchecked('admission-not-tried', `${webhook.name} is registered, but was not tried: ${why}`);
    const trial = await tryAdmission(context, webhook, names).catch((error: unknown) => notCalled(messageOf(error)));
    findings.push(trial ?? ok('admission-registered', `${webhook.name} is registered for all that it judges`));
  }
  return findings.some(({ status }) => status === 'fault')
    ? findings
    : [...findings, ...(await withheldWrites(context))];
};

/** Finds the writes that `serve` withholds because admission does not cover them. It uses the same test as `serve`. */
async function withheldWrites({ client, profile, serve, hardening = 'enforce' }: CheckContext): Promise<Finding[]> {
  if ((serve?.hardening ?? hardening) !== 'enforce') return [];
  const coverage = new AdmissionCoverage(profile);
  coverage.follow(await client.get(WEBHOOK_CONFIGURATIONS, { name: REGISTRATION_NAME }));
  if (coverage.isComplete()) return [];
  const message =
    `no entry of the ValidatingWebhookConfiguration ${REGISTRATION_NAME} fails closed on these writes, ` +
    `so seedgate does not allow them: ${abridged(coverage.uncovered())}`;
  return [fault('admission-incomplete', message, CURE)];
}

function registrationProblems(profile: Profile, webhook: AdmissionWebhook, entries: readonly unknown[]): Finding[] {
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
  const problems = [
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
  if (!isForEverybody || problems.length > 0) return problems;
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

/** Describes the wanted rules that none of the entries is registered for. */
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
