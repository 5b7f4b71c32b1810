import { Command, InvalidArgumentError, Option } from 'commander';
import {
  bindAddressFlag,
  decisionLogFlag,
  fromFilesFlag,
  hardeningFlag,
  healthPortFlag,
  kubeconfigFlag,
  logLevelFlag,
  maxStalenessFlag,
} from '../flags.js';
import { profileFlag, profileOptionFlag } from '../profile-flags.js';
import { serve } from '../serve.js';
import { parseDuration, parsePort } from '../values.js';

// kube-apiserver waits no longer for a webhook.
const LONGEST_GRACE_MS = 30_000;

function parseGrace(text: string): number {
  if (parseDuration(text) > LONGEST_GRACE_MS) throw new InvalidArgumentError('It must be at most 30s.');
  return parseDuration(text);
}

export const command = new Command('serve')
  .description("answer kube-apiserver's authorization and admission reviews")
  .addOption(profileFlag())
  .addOption(profileOptionFlag())
  .addOption(hardeningFlag())
  .addOption(kubeconfigFlag())
  .addOption(fromFilesFlag('many'))
  .addOption(maxStalenessFlag())
  .addOption(
    new Option('--refusal-grace <duration>', 'how long an answer waits for what the graph lacks; 0s turns that off')
      .default(100, '100ms')
      .argParser(parseGrace),
  )
  .addOption(bindAddressFlag())
  .addOption(new Option('--secure-port <port>', 'HTTPS for the webhooks').argParser(parsePort).default(2721))
  .addOption(healthPortFlag())
  .option('--inspect-port <port>', "serve the auditor's page, on 127.0.0.1 only", parsePort)
  .option('--tls-cert-file <file>', 'required; the serving certificate, reloaded when it changes')
  .option('--tls-private-key-file <file>', 'required; its key')
  .option('--client-ca-file <file>', 'answer only callers with a certificate from this CA')
  .option('--allow-anonymous-callers', 'answer anybody who can connect')
  .addOption(decisionLogFlag())
  .option('--require-decision-log', 'allow nothing until its record is written')
  .addOption(logLevelFlag())
  .addHelpText(
    'after',
    `
Example:
  seedgate serve --profile gardener-1.71 --kubeconfig hub.kubeconfig \\
    --tls-cert-file tls.crt --tls-private-key-file tls.key --client-ca-file ca.crt`,
  )
  .action(serve);
