import { Command, Option } from 'commander';
import { AgentBindings } from '../../inquiry/bindings.js';
import { unknownAgentNotes } from '../../inquiry/explain.js';
import { blindAccounts, isSeen } from '../../install/quarantine/sight.js';
import {
  liftQuarantine,
  placeQuarantine,
  registerEveryWrite,
  unregisterEveryWrite,
} from '../../install/quarantine/store.js';
import { KubeClient } from '../../kube/client.js';
import { messageOf } from '../../kube/errors.js';
import { authenticated } from '../../kube/reviews.js';
import { LONGEST_REASON, quarantineOf, QUARANTINES } from '../../policy/quarantines.js';
import { Rbac } from '../../rbac/rbac.js';
import { listRbac } from '../../rbac/read.js';
import { contextFlag, kubeconfigFlag, serveUserFlag, type ClusterFlags } from '../flags.js';
import { bindingLines } from '../print/answers.js';
import { outputFlag, printJson, printLines, warn } from '../print/output.js';
import { section, table } from '../print/tables.js';
import { chosenProfile, profileFlag, profileOptionFlag, type ProfileFlags } from '../profile-flags.js';
import { readFleet } from '../read-fleet.js';

interface QuarantineFlags extends ProfileFlags, ClusterFlags {
  readonly reason?: string;
  readonly lift?: boolean;
  readonly serveUser: string;
  readonly output: string;
}

const AGENT_NAME = /^[^\s/%*\p{C}]{1,253}$/u;
const CURE = 'apply the RBAC of this release';

export const command = new Command('quarantine')
  .argument('[agent]', "the name of the agent's cluster; without it, the quarantines are listed")
  .option('--reason <text>', 'why it is cut off; the agent is not told')
  .addOption(new Option('--lift', 'end the quarantine').conflicts('reason'))
  .addOption(profileFlag())
  .addOption(profileOptionFlag())
  .addOption(kubeconfigFlag())
  .addOption(contextFlag())
  .addOption(serveUserFlag())
  .addOption(outputFlag('text', 'json'))
  .addHelpText(
    'after',
    `
Exits with 1 if a quarantine is stored but would not be seen, or if there is none to lift.

Examples:
  seedgate quarantine aws --reason 'stolen kubeconfig' --profile gardener-1.149 --kubeconfig admin.kubeconfig
  seedgate quarantine
  seedgate quarantine aws --lift`,
  )
  .action(async (agent: string | undefined, flags: QuarantineFlags) => {
    const { reason, lift } = flags;
    if (agent === undefined && (lift || reason !== undefined)) throw new Error('name the agent');
    if (agent !== undefined && !AGENT_NAME.test(agent))
      throw new Error(`${JSON.stringify(agent)} is not the name of one cluster`);
    if (agent !== undefined && !lift && !reason?.trim()) throw new Error('say why with --reason, or pass --lift');
    if (reason && reason.length > LONGEST_REASON)
      throw new Error(`--reason is longer than ${LONGEST_REASON} characters`);

    const client = await KubeClient.connect(flags.kubeconfig, flags.context);
    const work = agent === undefined ? list(client, flags) : (lift ? end : place)(client, flags, agent);
    const [answer, lines] = await work.finally(() => client.close());
    await (flags.output === 'json' ? printJson(answer) : printLines(lines));
  });

type Result = Promise<[answer: object, lines: string[]]>;

async function list(client: KubeClient, flags: QuarantineFlags): Result {
  const roles = await client.list(QUARANTINES.resource, { metadataOnly: true });
  const quarantines = roles.flatMap((role) => quarantineOf(role) ?? []);
  (await blindness(client, new Rbac(await listRbac(client)), flags).catch(() => [])).forEach(warn);
  const rows = quarantines.map(({ agent, since = '', reason }) => ({ agent, since, reason }));
  return [{ quarantines }, rows.length > 0 ? table(rows) : ['No agent is quarantined']];
}

async function end(client: KubeClient, _: QuarantineFlags, agent: string): Result {
  const lifted = await liftQuarantine(client, agent);
  await unregisterEveryWrite(client, agent).catch(failed("remove the quarantine's webhook"));
  if (!lifted) process.exitCode = 1;
  return [{ agent, lifted }, [lifted ? `The quarantine of ${agent} is lifted` : `${agent} is not quarantined`]];
}

async function place(client: KubeClient, flags: QuarantineFlags, agent: string): Result {
  const profile = chosenProfile(flags);
  const { identity } = profile;
  if (identity.identify(identity.userOf(agent))?.name !== agent)
    throw new Error(`no agent can be called ${agent}. ${identity.text}`);
  await placeQuarantine(client, agent, flags.reason ?? '');

  // It is stored, so nothing that fails from here on may hide that.
  const unregistered = await registerEveryWrite(client, identity, agent).catch(messageOf);
  const seen = await isSeen(client, identity.userOf(agent)).catch(failed('ask seedgate'));
  const fleet = await readFleet(profile, { ...flags, hardening: 'off' }).catch(failed('read the fleet'));
  const blind =
    (fleet?.rbac && (await blindness(client, fleet.rbac, flags).catch(failed("check seedgate's rights")))) ?? [];
  const bindings = fleet && new AgentBindings(fleet);
  const rbac = bindings?.answer(bindings.ofCluster(agent)) ?? {
    bindings: [],
    incomplete: 'bindings could not be read',
  };

  const problems = [
    ...(seen === false ? [`seedgate has not seen the quarantine; ${CURE}, or see its log`] : []),
    ...blind,
  ];
  if (problems.length > 0) process.exitCode = 1;
  const unconfirmed =
    'the API server did not put a test question to seedgate, so nothing confirms that it sees the quarantine; seedgate_quarantines tells';
  const notes = [...(seen === undefined ? [unconfirmed] : []), ...(fleet ? unknownAgentNotes(fleet, agent) : [])];
  const unstopped = [
    'Open watches, which go on until they end or the API servers are restarted',
    'Credentials that it has read, and tokens that it has made: rotate what `seedgate access` lists',
    unregistered
      ? `Reads that remaining bindings allow, and those of their writes that seedgate is not registered for: ${unregistered}`
      : 'Reads that remaining bindings allow, and their writes to admission configurations, which no webhook is shown',
  ];
  return [
    { agent, reason: flags.reason, seen, problems, unstopped, rbac, notes },
    [
      problems.length > 0
        ? `The quarantine of ${agent} is stored, but is NOT fully in force`
        : `${agent} is quarantined`,
      ...problems.map((problem) => `  ${problem}`),
      ...section('It cannot stop:', unstopped),
      ...bindingLines('Remaining bindings:', rbac, notes),
    ],
  ];
}

async function blindness(client: KubeClient, rbac: Rbac, { serveUser }: QuarantineFlags): Promise<string[]> {
  const accounts = await blindAccounts(client, rbac, authenticated(serveUser));
  return accounts.map((user) => `a quarantine would not be seen by ${user}, who may not read clusterroles; ${CURE}`);
}

function failed(what: string): (error: unknown) => undefined {
  return (error) => {
    warn(`cannot ${what}: ${messageOf(error)}`);
  };
}
