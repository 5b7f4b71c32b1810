import { Command } from 'commander';
import { Counter } from 'prom-client';
import { approvalEntry } from '../../audit/decision-log/records.js';
import { Approver } from '../../certificates/approver/approver.js';
import type { ApprovalDecision } from '../../certificates/approver/judge.js';
import { KubeClient } from '../../kube/client/client.js';
import type { KubeObject } from '../../kube/objects.js';
import { configure } from '../../profile/options.js';
import { unlessQuarantined } from '../../quarantine/certificate-requests.js';
import { serveHealth } from '../../server/health.js';
import { baseRegistry } from '../../server/sampled-metrics.js';
import { exitSoon, openDecisionLog, operationalLog, terminationSignal } from '../daemon.js';
import {
  bindAddressFlag,
  contextFlag,
  decisionLogFlag,
  healthPortFlag,
  kubeconfigFlag,
  logLevelFlag,
  type ClusterFlags,
} from '../flags.js';
import {
  certificateOptionsHelp,
  certificatesOf,
  chosenDefinition,
  profileFlag,
  profileOptionFlag,
  type ProfileFlags,
} from '../profile-flags.js';

interface ApproveFlags extends ProfileFlags, ClusterFlags {
  readonly dryRun?: boolean;
  readonly bindAddress: string;
  readonly healthPort: number;
  readonly decisionLog: string;
  readonly logLevel: string;
}

export const command = new Command('approve')
  .addOption(profileFlag())
  .addOption(profileOptionFlag('they are listed below'))
  .addOption(kubeconfigFlag())
  .addOption(contextFlag())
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

export async function approve(flags: ApproveFlags): Promise<void> {
  const { dryRun = false } = flags;
  const profile = chosenDefinition(flags);
  const policy = configure(certificatesOf(profile).approver, flags.profileOption);
  const log = operationalLog(flags.logLevel);
  const client = await KubeClient.connect(flags.kubeconfig, flags.context);
  const decisionLog = openDecisionLog(flags.decisionLog, { profile: profile.name, log });

  const registry = baseRegistry(decisionLog, () => [approver.informer.status()]);
  const decisions = new Counter({
    name: 'seedgate_decisions_total',
    help: 'Decisions made.',
    labelNames: ['type', 'decision', 'rule'],
    registers: [registry],
  });
  const report = (object: KubeObject, decision: ApprovalDecision): void => {
    const entry = approvalEntry(object, decision, dryRun);
    decisionLog.record(entry);
    decisions.inc({ type: entry.type, decision: entry.decision, rule: entry.rule });
    if (entry.decision !== 'unavailable') return;
    log.warn({ request: entry.request.name, error: entry.reason }, 'cannot decide on a request; trying again');
  };
  const reconsider = unlessQuarantined(client);
  const approver: Approver = new Approver({ client, policy, dryRun, log, report, reconsider });

  const terminated = terminationSignal();
  const problems = (): string[] =>
    [terminated.aborted ? 'shutting down' : undefined, approver.informer.status().notReady].flatMap(
      (text) => text ?? [],
    );
  try {
    const health = await serveHealth({ host: flags.bindAddress, port: flags.healthPort }, registry, problems);
    log.info({ profile: profile.name, dryRun, health: `http://${health.address}` }, 'listening');
    await approver.run(terminated);
    health.close();
  } finally {
    client.close();
    if (!(await decisionLog.close())) process.exitCode = 2;
    exitSoon();
  }
}
