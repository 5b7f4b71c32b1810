import { Command } from 'commander';
import { approve } from '../approve.js';
import { bindAddressFlag, decisionLogFlag, healthPortFlag, kubeconfigFlag, logLevelFlag } from '../flags.js';
import { certificateOptionsHelp, profileFlag, profileOptionFlag } from '../profile-flags.js';

export const command = new Command('approve')
  .description("approve the certificate requests of a fleet's agents, on the hub")
  .addOption(profileFlag())
  .addOption(profileOptionFlag('they are listed below'))
  .addOption(kubeconfigFlag())
  .option('--dry-run', 'record what would be approved, and approve nothing')
  .addOption(bindAddressFlag())
  .addOption(healthPortFlag())
  .addOption(decisionLogFlag())
  .addOption(logLevelFlag())
  .addHelpText('after', () => certificateOptionsHelp('approver'))
  .addHelpText(
    'after',
    `
Examples:
  seedgate approve --profile karmada --kubeconfig hub.kubeconfig --dry-run
  seedgate approve --profile ocm --profile-option bootstrap-groups=system:bootstrappers:managedcluster`,
  )
  .action(approve);
