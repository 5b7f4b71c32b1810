import { CONFINE_WRITES } from '../../admission/confine-writes.js';
import { EVERY_WRITE } from '../../admission/registration.js';
import { listAt, textAt } from '../../kube/objects.js';
import { NOT_JUDGED } from '../../policy/probe.js';
import { entriesFor, selectorsOf } from './admission.js';
import { isFailedCall } from './admission-trial.js';
import { ungrantedWrite } from './dry-run.js';
import { fault, limit, ok, type Check, type Connection, type Examination, type Finding } from './examination.js';
import { PROBE } from './probes.js';

export const checkConfinedWrites: Check = async (examination) => {
  const { confineWrites: mode = 'off' } = examination;
  const entries = await entriesFor(examination, CONFINE_WRITES.path);
  if (mode === 'off')
    return entries.length === 0
      ? []
      : [limit('--confine-writes is registered; give doctor its mode to have it checked')];

  const cure = `apply the registration.yaml of seedgate init --confine-writes ${mode} to the hub`;
  const entry = entries.find((one) => listAt(one, 'rules').some(coversEveryWrite) && selectorsOf(one).length === 0);
  if (!entry) return [fault(`no webhook brings every write of an agent to ${CONFINE_WRITES.path}`, cure)];
  const isForAgents = listAt(entry, 'matchConditions').length > 0;
  const failsOpen = textAt(entry, 'failurePolicy') === 'Ignore';
  const findings = [await trial(examination, textAt(entry, 'name') ?? '')];
  if (failsOpen && mode === 'enforce') {
    const message = 'every write is admitted while seedgate is down or slow';
    findings.push(isForAgents ? fault(message, cure) : limit(`${message}, as the hub has no match conditions`));
  }
  if (!failsOpen && !isForAgents) findings.push(fault('nobody can write anything while seedgate is down', cure));
  return [...findings, limit('reads are not confined by --confine-writes: admission sees no get, list or watch')];
};

/** The entry that brings seedgate every write of an agent. */
export async function everyWriteEntry(connection: Connection): Promise<unknown> {
  const entries = await entriesFor(connection, CONFINE_WRITES.path);
  return entries.find((one) => listAt(one, 'rules').some(coversEveryWrite) && selectorsOf(one).length === 0);
}

function coversEveryWrite(rule: unknown): boolean {
  return Object.entries(EVERY_WRITE).every(([field, wanted]) => {
    const given = listAt(rule, field);
    return wanted.every((value) => given.includes(value)) || (field === 'operations' && given.includes('*'));
  });
}

async function trial(examination: Examination, name: string): Promise<Finding> {
  const mode = examination.confineWrites;
  const { refusal, answer } = await ungrantedWrite(examination, PROBE);
  const cure = `start seedgate serve with --confine-writes ${mode ?? ''}, at the address of seedgate init`;
  const write = "an agent's write that the profile does not allow";
  if (refusal === undefined || answer?.words === NOT_JUDGED)
    return fault(`${write} was admitted in a dry run, and not marked`, cure);
  if (isFailedCall(refusal, [name])) return fault(`the API server cannot call ${name}: ${refusal}`, cure);
  if (!answer) throw new Error(`${name} is registered, but was not tried: ${refusal}`);
  const isAdmitted = answer.words.startsWith('allow');
  if (mode === 'audit') {
    return isAdmitted
      ? limit(`--confine-writes audit refuses nothing: ${write} was only marked in a dry run`)
      : fault('seedgate refuses the writes that it should only mark', cure);
  }
  return isAdmitted
    ? fault(`${write} was admitted in a dry run`, cure)
    : ok("an agent's write that the authorizers allow and the profile does not was refused in a dry run");
}
