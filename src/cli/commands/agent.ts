import { Command, InvalidArgumentError, Option } from 'commander';
import { runAgent, type AgentSettings } from '../../certificates/agent/run.js';
import type { ObjectName } from '../../kube/objects.js';
import { configure } from '../../profile/options.js';
import { bindAddressFlag, contextFlag, kubeconfigFlag, logLevelFlag } from '../flags.js';
import {
  certificateOptionsHelp,
  chosenCertificates,
  profileFlag,
  profileOptionFlag,
  type ProfileFlags,
} from '../profile-flags.js';
import { parseDuration, parsePort } from '../values.js';

export const command = new Command('agent')
  .addOption(profileFlag())
  .addOption(profileOptionFlag('they are listed below'))
  .requiredOption('--cluster-name <name>', 'required; the name of this cluster, or seed, on the hub')
  .option('--bootstrap-kubeconfig <file>', 'the hub, and credentials for the first certificate')
  .addOption(
    new Option('--hub-kubeconfig <file>', "for an add-on: the cluster agent's kubeconfig").conflicts(
      'bootstrapKubeconfig',
    ),
  )
  .addOption(new Option('--folder <path>', 'store the credentials in this folder').conflicts('secret'))
  .option('--secret <namespace/name>', 'store them in this Secret; ocm has a default', parseSecretName)
  .addOption(kubeconfigFlag('the cluster that holds the Secret'))
  .addOption(contextFlag())
  .option('--expiration <duration>', 'the lifetime to ask for; without it, the hub decides', parseDuration)
  .option('--once', 'exit as soon as the stored credentials are current')
  .addOption(
    new Option('--timeout <duration>', 'with --once, when to give up: exit code 1 unless the old ones are still valid')
      .argParser(parseDuration)
      .default(parseDuration('5m'), '5m'),
  )
  .addOption(bindAddressFlag())
  .option('--health-port <port>', 'plain HTTP for /healthz, /readyz and /metrics; without it, none', parsePort)
  .addOption(logLevelFlag())
  .addHelpText('after', () => certificateOptionsHelp('agent'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate agent --profile karmada --cluster-name member1 \\
    --bootstrap-kubeconfig bootstrap.kubeconfig --folder hub --once
  seedgate agent --profile ocm --cluster-name member1 --profile-option addon=search \\
    --hub-kubeconfig hub/kubeconfig --secret search/hub-kubeconfig`,
  )
  .action(agent);

export async function agent(flags: AgentSettings & ProfileFlags & { readonly clusterName: string }): Promise<void> {
  const identityFor = configure(chosenCertificates(flags).agent, flags.profileOption);
  await runAgent((remembered) => identityFor({ cluster: flags.clusterName, remembered }), flags);
}

function parseSecretName(text: string): ObjectName {
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9.-]+)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Expected namespace/name.');
  return { namespace, name };
}
