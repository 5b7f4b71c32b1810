import { Command, Option } from 'commander';
import type { Profile } from '../../profile/profile.js';
import { KubeClient } from '../../kube/client/client.js';
import { loadCredentials } from '../../kube/client/credentials.js';
import { authenticated } from '../../kube/reviews.js';
import type { Connection } from '../../probes/connection.js';
import { askServeStatus } from '../../probes/serve-status.js';
import { PROFILE_NAMES, profileNamed } from '../../products/index.js';
import { LONGEST_REASON } from '../../quarantine/record.js';
import {
  describeFinalizers,
  isBeingDeleted,
  liftQuarantine,
  listQuarantines,
  placeQuarantine,
  storedQuarantine,
} from '../../quarantine/store.js';
import { verifyQuarantine } from '../../quarantine/verify.js';
import { AgentBindings } from '../../query/bindings.js';
import { knownAgents, type QueryContext } from '../../query/context.js';
import { messageOf } from '../../util/errors.js';
import { contextFlag, kubeconfigFlag, serveUserFlag, type ClusterFlags } from '../flags.js';
import { loadRuntime } from '../load-runtime.js';
import { bindingLines } from '../print/answers.js';
import { outputFlag, printJson, printLines } from '../print/output.js';
import { indented, section, table } from '../print/tables.js';
import { chosenProfile, profileFlag, profileOptionFlag, type ProfileFlags } from '../profile-flags.js';

interface QuarantineFlags extends ProfileFlags, ClusterFlags {
  readonly reason?: string;
  readonly lift?: boolean;
  readonly force?: boolean;
  readonly serveUser: string;
  readonly output: string;
}

const AGENT_NAME = /^[^\s/%*\p{C}]{1,253}$/u;
const UNSTOPPED = [
  'Open watches, which go on until they end or the API servers are restarted',
  'Credentials that it has read, and tokens that it has made: rotate what `seedgate access` lists',
  'What RBAC gives every user',
];

export const command = new Command('quarantine')
  .argument('[agent]', "the name of the agent's cluster; without it, the quarantines are listed")
  .option('--reason <text>', 'why it is cut off; the agent is not told')
  .addOption(new Option('--lift', 'end the quarantine').conflicts('reason'))
  .option('--force', 'quarantine a name that the hub does not know as an agent')
  .addOption(profileFlag('required unless seedgate serves a built-in one'))
  .addOption(profileOptionFlag())
  .addOption(kubeconfigFlag())
  .addOption(contextFlag())
  .addOption(serveUserFlag())
  .addOption(outputFlag('text', 'json'))
  .addHelpText(
    'after',
    `
Exits with 0 only if the agent was seen to be cut off, or the quarantine to be gone.

Examples:
  seedgate quarantine aws --reason 'stolen kubeconfig' --kubeconfig admin.kubeconfig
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

    const credentials = await loadCredentials(flags.kubeconfig, flags.context);
    const client = new KubeClient(credentials);
    const work =
      agent === undefined ? list(client) : lift ? end(client, agent) : place({ credentials, client }, flags, agent);
    const [answer, lines] = await work.finally(() => client.close());
    await (flags.output === 'json' ? printJson(answer) : printLines(lines));
  });

type Result = Promise<[answer: object, lines: string[]]>;
type Hub = Omit<Connection, 'profile'>;

async function list(client: KubeClient): Result {
  const quarantines = await listQuarantines(client);
  const rows = quarantines.map(({ agent, since = '', reason }) => ({ agent, since, reason }));
  return [{ quarantines }, rows.length > 0 ? table(rows) : ['No agent is quarantined']];
}

async function end(client: KubeClient, agent: string): Result {
  const { existed, left } = await liftQuarantine(client, agent);
  const lifted = existed && !left;
  if (!lifted) process.exitCode = 1;
  if (!left)
    return [{ agent, lifted }, [lifted ? `The quarantine of ${agent} is lifted` : `${agent} is not quarantined`]];
  const problem = isBeingDeleted(left) ? describeFinalizers(left) : 'somebody has placed it again meanwhile';
  return [{ agent, lifted, problems: [problem] }, [`${agent} is still quarantined: ${problem}`]];
}

async function place(hub: Hub, flags: QuarantineFlags, agent: string): Result {
  const profile = flags.profile === undefined ? await servedProfile(hub, flags) : chosenProfile(flags);
  const connection = { ...hub, profile };
  const { identity } = profile;
  if (identity.identify(identity.userOf(agent))?.name !== agent)
    throw new Error(`no agent can be called ${agent}. ${identity.text}`);
  const runtime = (): Promise<QueryContext> => loadRuntime(profile, { ...flags, hardening: 'off' });
  if (!flags.force) await requireAgent(connection, agent, runtime);

  await placeQuarantine(hub.client, agent, flags.reason ?? '');
  let bindings: AgentBindings | undefined;
  const { seen, problems, remaining } = await verifyQuarantine(connection, agent, {
    serveUser: authenticated(flags.serveUser),
    async readBindings() {
      const read = await runtime();
      if (read.rbac?.source.unread) throw new Error(read.rbac.source.unread);
      bindings = new AgentBindings(read);
      return bindings.ofCluster(agent);
    },
  });
  const rbac = bindings?.answer(remaining) ?? { bindings: [], incomplete: 'bindings could not be read' };
  if (problems.length > 0) process.exitCode = 1;
  return [
    { agent, reason: flags.reason, seen, problems, unstopped: UNSTOPPED, rbac, notes: [] },
    [
      problems.length > 0
        ? `${agent} was NOT seen to be cut off, although its quarantine was stored`
        : `${agent} is quarantined`,
      ...indented(problems),
      ...section('A quarantine cannot stop:', UNSTOPPED),
      ...bindingLines('Remaining bindings:', rbac, []),
    ],
  ];
}

/** In an emergency nobody should have to look up which profile the hub runs with. */
async function servedProfile(hub: Hub, flags: QuarantineFlags): Promise<Profile> {
  for (const name of PROFILE_NAMES) {
    const served = (await askServeStatus({ ...hub, profile: profileNamed(name) }))?.profile;
    if (served !== undefined && PROFILE_NAMES.includes(served)) return chosenProfile({ ...flags, profile: served });
  }
  throw new Error('nothing is stored: pass --profile, since no seedgate with a built-in profile answers on this hub');
}

/** A misspelt name would be quarantined with success, while the agent that was meant goes on. */
async function requireAgent(
  { client, profile }: Connection,
  agent: string,
  runtime: () => Promise<QueryContext>,
): Promise<void> {
  const cure = 'nothing is stored; pass --force to quarantine that name anyway';
  const isKnown = async (): Promise<boolean> =>
    (await storedQuarantine(client, agent)) !== undefined ||
    (profile.agentResource && (await client.get(profile.agentResource, { name: agent }))) !== undefined ||
    knownAgents(await runtime()).includes(agent);
  const known = await isKnown().catch((cause: unknown) => {
    throw new Error(`cannot tell whether ${agent} is an agent: ${messageOf(cause)}; ${cure}`, { cause });
  });
  if (!known) throw new Error(`the hub has no ${profile.agentKind} ${agent}, and nothing refers to one; ${cure}`);
}
