import { randomUUID } from 'node:crypto';
import { Command } from 'commander';
import { Counter } from 'prom-client';
import type { ApprovalEntry } from '../../audit/records.js';
import { Approver } from '../../certificates/approver/approver.js';
import type { Assessment } from '../../certificates/approver/judge.js';
import { requesterOf } from '../../certificates/signing-requests.js';
import { KubeClient } from '../../kube/client.js';
import { textAt, type KubeObject } from '../../kube/objects.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../kube/resources.js';
import { resourceAttributes } from '../../kube/reviews.js';
import { configure } from '../../profile/options.js';
import { serveHealth } from '../../server/health.js';
import { baseRegistry } from '../../server/sampled-metrics.js';
import { exitSoon, openDecisionLog, operationalLog, terminationSignal } from '../daemon.js';
import { bindAddressFlag, decisionLogFlag, healthPortFlag, kubeconfigFlag, logLevelFlag } from '../flags.js';
import {
  certificateOptionsHelp,
  certificatesOf,
  chosenDefinition,
  profileFlag,
  profileOptionFlag,
  type ProfileFlags,
} from '../profile-flags.js';

interface ApproveFlags extends ProfileFlags {
  readonly kubeconfig?: string;
  readonly dryRun?: boolean;
  readonly bindAddress: string;
  readonly healthPort: number;
  readonly decisionLog: string;
  readonly logLevel: string;
}

const DECISIONS = {
  approve: 'allow',
  never: 'no-opinion',
  'not-yet': 'no-opinion',
  unavailable: 'unavailable',
} as const;

export const command = new Command('approve')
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

export async function approve(flags: ApproveFlags): Promise<void> {
  const { dryRun = false } = flags;
  const profile = chosenDefinition(flags);
  const policy = configure(certificatesOf(profile).approver, flags.profileOption);
  const log = operationalLog(flags.logLevel);
  const client = await KubeClient.connect(flags.kubeconfig);
  const decisionLog = openDecisionLog(flags.decisionLog, { profile: profile.name, log });

  const registry = baseRegistry(decisionLog, () => [approver.informer.status()]);
  const decisions = new Counter({
    name: 'seedgate_decisions_total',
    help: 'Decisions made.',
    labelNames: ['type', 'decision', 'rule'],
    registers: [registry],
  });
  const report = (object: KubeObject, assessment: Assessment): void => {
    const entry = approvalEntry(object, assessment, dryRun);
    decisionLog.record(entry);
    decisions.inc({ type: entry.type, decision: entry.decision, rule: entry.rule });
    if (entry.decision !== 'unavailable') return;
    log.warn({ request: entry.request.name, error: entry.reason }, 'cannot decide on a request; trying again');
  };
  const approver: Approver = new Approver({ client, policy, dryRun, log, report });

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

function approvalEntry(object: KubeObject, assessment: Assessment, dryRun: boolean): ApprovalEntry {
  const { user, groups } = requesterOf(object);
  const { group, version, plural: resource } = CERTIFICATE_SIGNING_REQUESTS;
  const { name } = object.metadata;
  const { agent, outcome, rule, reason, request } = assessment;
  return {
    type: 'approval',
    id: randomUUID(),
    user,
    groups,
    agent,
    request: { ...resourceAttributes({ verb: 'create', group, version, resource, name }), dryRun },
    decision: DECISIONS[outcome],
    rule,
    reason,
    certificate: {
      signer: textAt(object, 'spec', 'signerName') ?? '',
      commonNames: request?.commonNames ?? [],
      organizations: request?.organizations ?? [],
    },
  };
}
