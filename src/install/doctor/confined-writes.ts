import { CONFINE_WRITES } from '../../admission/confine-writes.js';
import { EVERY_WRITE } from '../../admission/registration.js';
import { listAt, textAt } from '../../kube/objects.js';
import { entriesFor, hasForeignCondition, selectorsOf } from './admission.js';
import { isFailedCall } from './admission-trial.js';
import { ungrantedWrite } from './dry-run.js';
import { fault, limit, ok, type Check, type Connection, type Finding } from './examination.js';
import { PROBE } from './probes.js';

const CURE = 'apply the registration.yaml of seedgate init to the hub';

/** The webhook for all writes is needed in every mode, as it also refuses those of a quarantined agent. */
export const checkConfinedWrites: Check = async (examination) => {
  const entry = await everyWriteEntry(examination);
  if (!entry)
    return [
      fault('writes-not-registered', `no webhook brings every write of an agent to ${CONFINE_WRITES.path}`, CURE),
    ];
  const isForAgents = listAt(entry, 'matchConditions').length > 0;
  const findings = [await trial(examination, textAt(entry, 'name') ?? '')];
  if (failsOpen(entry) && examination.serve?.confineWrites === 'enforce') {
    const message = 'a write that a binding allows is admitted while seedgate is down or slow';
    findings.push(
      isForAgents
        ? fault('writes-fail-open', message, `${CURE}, written without --confine-writes`)
        : limit('writes-fail-open', `${message}, as the registration has no match conditions`),
    );
  }
  if (!failsOpen(entry) && !isForAgents) {
    const cure = `${CURE}, written with the hub's --kubernetes-version`;
    findings.push(fault('writes-block-everybody', 'nobody can write anything while seedgate is down', cure));
  }
  return findings;
};

/** The entry that brings seedgate every write of an agent. */
export async function everyWriteEntry(connection: Connection): Promise<unknown> {
  const entries = await entriesFor(connection, CONFINE_WRITES.path);
  return entries.find(
    (one) =>
      listAt(one, 'rules').some(coversEveryWrite) &&
      selectorsOf(one).length === 0 &&
      !hasForeignCondition(one, connection.profile, CONFINE_WRITES.path),
  );
}

export function failsOpen(entry: unknown): boolean {
  return textAt(entry, 'failurePolicy') === 'Ignore';
}

function coversEveryWrite(rule: unknown): boolean {
  return (
    (textAt(rule, 'scope') ?? '*') === '*' &&
    Object.entries(EVERY_WRITE).every(([field, wanted]) => {
      const given = listAt(rule, field);
      return wanted.every((value) => given.includes(value)) || (field === 'operations' && given.includes('*'));
    })
  );
}

async function trial(connection: Connection, name: string): Promise<Finding> {
  const { refusal, answer } = await ungrantedWrite(connection, PROBE);
  const cure = 'start seedgate serve with this --profile, at the address of seedgate init';
  const write = "an agent's write that the profile does not allow";
  if (refusal !== undefined && !answer) {
    if (isFailedCall(refusal, [name]))
      return fault('writes-call-fails', `the API server cannot call ${name}: ${refusal}`, cure);
    throw new Error(`${name} is registered, but was not tried: ${refusal}`);
  }
  const isEnforced = answer?.serve?.confineWrites === 'enforce';
  if (!answer || (isEnforced && !/^(deny|unavailable) /.test(answer.words)))
    return fault('writes-skip-seedgate', `${write} was admitted in a dry run`, cure);
  return ok('writes-reach-seedgate', `${write} ${isEnforced ? 'was refused' : 'came to seedgate'} in a dry run`);
}
