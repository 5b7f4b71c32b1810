import { Command } from 'commander';
import { isAgentName, isReference, type Approval } from '../../core/authorizer/approved-references.js';
import { editApproval, listApprovals } from '../../install/approvals.js';
import { KubeClient } from '../../kube/client/client.js';
import { contextFlag, kubeconfigFlag, type ClusterFlags } from '../flags.js';
import { outputFlag, printAnswer } from '../print/output.js';
import { table } from '../print/tables.js';

interface ApproveFlags extends ClusterFlags {
  readonly revoke?: boolean;
  readonly output: string;
}

export const command = new Command('approve-references')
  .argument('[agent]', "the name of the agent's cluster")
  .argument('[objects...]', 'each as Kind:namespace/name or Kind:name; without any, the approvals are listed')
  .option('--revoke', 'take these approvals back; references that have been written stay')
  .addOption(kubeconfigFlag())
  .addOption(contextFlag())
  .addOption(outputFlag('text', 'json'))
  .addHelpText(
    'after',
    `
Once the agent has written the reference, it can use the object as the profile's edge says.

Examples:
  seedgate approve-references aws Secret:garden/backup-aws Secret:garden/dns-aws
  seedgate approve-references
  seedgate approve-references aws Secret:garden/dns-aws --revoke`,
  )
  .action(async (agent: string | undefined, objects: string[], flags: ApproveFlags) => {
    if (agent !== undefined && (!isAgentName(agent) || isReference(agent)))
      throw new Error(`${JSON.stringify(agent)} is not the name of one cluster`);
    const invalid = objects.find((object) => !isReference(object));
    if (invalid !== undefined)
      throw new Error(`${JSON.stringify(invalid)} is not an object such as Secret:garden/backup-aws`);
    if (flags.revoke && objects.length === 0) throw new Error('name the agent, and the objects to revoke');

    const edit = (known: readonly string[]): string[] => {
      const unknown = flags.revoke ? objects.find((object) => !known.includes(object)) : undefined;
      if (unknown !== undefined) throw new Error(`${unknown} is not approved for that agent; nothing was revoked`);
      return flags.revoke ? known.filter((object) => !objects.includes(object)) : [...known, ...objects];
    };
    const client = await KubeClient.connect(flags.kubeconfig, flags.context);
    const work =
      agent !== undefined && objects.length > 0
        ? editApproval(client, agent, edit).then((approval) => [approval])
        : listApprovals(client).then((all) => all.filter((approval) => (agent ?? approval.agent) === approval.agent));
    const approvals = await work.finally(() => client.close());
    await printAnswer(flags.output, { approvals }, { text: () => linesOf(approvals) });
  });

function linesOf(approvals: readonly Approval[]): string[] {
  const rows = approvals.flatMap(({ agent, references = ['(none that this release can read)'] }) =>
    references.map((object) => ({ agent, object })),
  );
  return rows.length > 0 ? table(rows) : ['No reference is approved'];
}
