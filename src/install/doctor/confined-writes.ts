import { CONFINE_WRITES } from '../../admission/confine-writes.js';
import { EVERY_WRITE } from '../../admission/registration.js';
import { listAt, textAt, type ApiResource } from '../../kube/objects.js';
import { SIGNATURE } from '../../policy/probe.js';
import { entriesFor, selectorsOf } from './admission.js';
import { isFailedCall } from './admission-trial.js';
import { dryRun } from './dry-run.js';
import { fault, limit, ok, type Check, type Examination, type Finding } from './examination.js';
import { PROBE, unhinderedAgent } from './probes.js';

// No agent has a use for one.
const POD_TEMPLATES: ApiResource = {
  group: '',
  version: 'v1',
  kind: 'PodTemplate',
  plural: 'podtemplates',
  namespaced: true,
};
const TEMPLATE = {
  metadata: { generateName: `${PROBE}-` },
  template: { spec: { containers: [{ name: PROBE, image: PROBE }] } },
};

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

function coversEveryWrite(rule: unknown): boolean {
  return Object.entries(EVERY_WRITE).every(([field, wanted]) => {
    const given = listAt(rule, field);
    return wanted.every((value) => given.includes(value)) || (field === 'operations' && given.includes('*'));
  });
}

async function trial({ credentials, profile, confineWrites: mode }: Examination, name: string): Promise<Finding> {
  const caller = unhinderedAgent(profile, PROBE, CONFINE_WRITES.path);
  const refusal = await dryRun(credentials, caller, (client, options) =>
    client.create(POD_TEMPLATES, { namespace: 'default' }, TEMPLATE, options),
  );
  const cure = `start seedgate serve with --confine-writes ${mode ?? ''}, at the address of seedgate init`;
  const write = "an agent's write that the profile does not allow";
  if (refusal === undefined) return fault(`${write} was admitted in a dry run, and not marked`, cure);
  if (isFailedCall(refusal, [name])) return fault(`the API server cannot call ${name}: ${refusal}`, cure);
  if (!refusal.includes(SIGNATURE)) throw new Error(`${name} is registered, but was not tried: ${refusal}`);
  const isAdmitted = refusal.includes(`${SIGNATURE}allow`);
  if (mode === 'audit') {
    return isAdmitted
      ? limit(`--confine-writes audit refuses nothing: ${write} was only marked in a dry run`)
      : fault('seedgate refuses the writes that it should only mark', cure);
  }
  return isAdmitted
    ? fault(`${write} was admitted in a dry run`, cure)
    : ok("an agent's write that the authorizers allow and the profile does not was refused in a dry run");
}
