import { Command, InvalidArgumentError, Option } from 'commander';
import { LONGEST_GRACE_MS } from '../../core/admission/registration.js';
import { SECRET_PATH_FILE } from '../../core/admission/secret-path.js';
import { Daemon, type DaemonSettings } from '../../daemon/daemon.js';
import { serve, type ServeSettings } from '../../server/serve.js';
import {
  bindAddressFlag,
  confineWritesFlag,
  contextFlag,
  decisionLogFlag,
  fromFilesFlag,
  hardeningFlag,
  healthPortFlag,
  kubeconfigFlag,
  logLevelFlag,
  maxStalenessFlag,
} from '../flags.js';
import { chosenProfile, profileFlag, profileOptionFlag, type ProfileFlags } from '../profile-flags.js';
import { parseDuration, parsePort } from '../values.js';

export const command = new Command('serve')
  .addOption(profileFlag())
  .addOption(profileOptionFlag())
  .addOption(hardeningFlag())
  .addOption(confineWritesFlag())
  .option('--admission-only', 'serve no authorization webhook, whose answers would reveal who may read what')
  .addOption(kubeconfigFlag())
  .addOption(contextFlag())
  .addOption(fromFilesFlag('many'))
  .addOption(maxStalenessFlag())
  .addOption(
    new Option('--refusal-grace <duration>', 'how long an answer waits for what the graph lacks; 0s turns that off')
      .default(250, '250ms')
      .argParser(parseRefusalGrace),
  )
  .addOption(bindAddressFlag())
  .addOption(new Option('--secure-port <port>', 'HTTPS for the webhooks').argParser(parsePort).default(2721))
  .addOption(healthPortFlag())
  .option('--inspect-port <port>', "serve the auditor's page, on 127.0.0.1 only", parsePort)
  .option('--tls-cert-file <file>', 'required; the serving certificate, reloaded when it changes')
  .option('--tls-private-key-file <file>', 'required; its key')
  .option('--client-ca-file <file>', 'answer only callers with a certificate from this CA')
  .option(
    '--allow-anonymous-callers',
    `answer anybody who can connect; admission only at the secret path in ${SECRET_PATH_FILE}, beside the certificate`,
  )
  .addOption(decisionLogFlag())
  .option('--require-decision-log', 'allow nothing until its record is written')
  .option('--graph-log <file>', "where the graph's history is appended, for questions about the past")
  .addOption(logLevelFlag())
  .addHelpText(
    'after',
    `
Example:
  seedgate serve --profile gardener-1.71 --kubeconfig hub.kubeconfig \\
    --tls-cert-file tls.crt --tls-private-key-file tls.key --client-ca-file ca.crt`,
  )
  .action(async (flags: ServeSettings & ProfileFlags & DaemonSettings & { readonly inspectPort?: number }) => {
    const daemon = new Daemon(flags);
    const profile = chosenProfile(flags, (warning) =>
      daemon.log.warn({ warning }, 'the profile may allow too much or too little'),
    );
    const { inspectPort: port } = flags;
    // The page's code is loaded only if it is asked for.
    const page = port === undefined ? undefined : (await import('../../ui/run.js')).inspectionPage(port);
    await serve(daemon, profile, flags, page);
  });

function parseRefusalGrace(text: string): number {
  if (parseDuration(text) > LONGEST_GRACE_MS)
    throw new InvalidArgumentError(
      `It must be at most ${LONGEST_GRACE_MS / 1_000}s, or kube-apiserver would give up on the answer.`,
    );
  return parseDuration(text);
}
