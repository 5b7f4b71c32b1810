import { Command, InvalidArgumentError, Option } from 'commander';
import type { DaemonSettings } from '../../daemon/daemon.js';
import { applyGuard } from '../../guard/apply.js';
import { parseGuard, readGuard } from '../../guard/file.js';
import type { GuardSpec } from '../../guard/guard.js';
import { ensureIdentity, type IdentityOptions } from '../../guard/identity.js';
import { renderGuard } from '../../guard/render.js';
import { watchGuard } from '../../guard/run.js';
import { KubeClient } from '../../kube/client/client.js';
import { GUARD_PRESETS } from '../../products/guard-presets.js';
import { printable } from '../../util/printable.js';
import { toYaml } from '../../util/to-yaml.js';
import {
  bindAddressFlag,
  contextFlag,
  healthPortFlag,
  kubeconfigFlag,
  logLevelFlag,
  type ClusterFlags,
} from '../flags.js';
import { warn } from '../print/output.js';
import { parseDuration } from '../values.js';

interface GuardFlags {
  readonly filename?: string;
  readonly preset?: string;
}

const PRESET_NAMES = [...GUARD_PRESETS.keys()];

export const command = new Command('guard');

function subcommand(name: string, description: string, example: string): Command {
  return command
    .command(name)
    .description(description)
    .addOption(guardFileFlag())
    .addOption(presetFlag())
    .addHelpText('after', `\nExample:\n  seedgate guard ${name} ${example}`);
}

subcommand('render', "print the guard's admission policies and their bindings", '--preset hypershift')
  .addOption(new Option('-o, --output <format>', 'the output format').choices(['yaml', 'json']).default('yaml'))
  .action(render);

subcommand('apply', 'install the guard, and wait until it is in force', '-f guard.yaml --kubeconfig admin.kubeconfig')
  .addOption(kubeconfigFlag('the guarded cluster'))
  .addOption(contextFlag())
  .addOption(
    new Option('--timeout <duration>', 'how long to wait for the guard to take effect')
      .argParser(parseDuration)
      .default(parseDuration('1m'), '1m'),
  )
  .action(apply);

subcommand('watch', 'install the guard, and restore what is edited or deleted', '-f guard.yaml --health-port 2722')
  .addOption(kubeconfigFlag('the guarded cluster'))
  .addOption(contextFlag())
  .addOption(bindAddressFlag())
  .addOption(healthPortFlag().default(undefined))
  .addOption(logLevelFlag())
  .action((flags: GuardFlags & DaemonSettings) => watchGuard(chosenGuard(flags), flags));

subcommand(
  'identity',
  "make or renew the designated user's credentials",
  `-f guard.yaml --dir identity --server https://api.example.com:6443 \\
    --certificate-authority ca.crt --client-ca-file client-ca.crt`,
)
  .requiredOption('--dir <folder>', 'required; where the signer and the credentials are kept')
  .requiredOption('--server <url>', "required; the API server's address, for the kubeconfig", parseServerUrl)
  .requiredOption('--certificate-authority <file>', "required; the CA of the API server's certificate")
  .requiredOption('--client-ca-file <file>', 'required; the client CAs that the API server trusts today')
  .action(identity);

function guardFileFlag(): Option {
  let isGiven = false;
  return new Option('-f, --filename <file>', 'the guard file').conflicts('preset').argParser((file) => {
    // kubectl would take every file, so keeping only the last would silently guard less.
    if (isGiven) throw new InvalidArgumentError('Give one guard file at a time.');
    isGiven = true;
    return file;
  });
}

function presetFlag(): Option {
  return new Option('--preset <name>', 'a built-in guard, in place of a file').choices(PRESET_NAMES);
}

export function chosenGuard({ filename, preset }: GuardFlags): GuardSpec {
  if (filename !== undefined) return readGuard(filename === '-' ? '/dev/stdin' : filename);
  if (preset === undefined) throw new Error(`pass -f FILE, or --preset with one of: ${PRESET_NAMES.join(', ')}`);
  return parseGuard({ value: GUARD_PRESETS.get(preset), locate: () => `preset ${preset}` });
}

function parseServerUrl(text: string): string {
  if (!/^https:\/\/\S+$/.test(text) || !URL.canParse(text)) {
    throw new InvalidArgumentError('Expected a URL such as https://api.example.com:6443.');
  }
  return text;
}

function render(flags: GuardFlags & { readonly output: 'yaml' | 'json' }): void {
  const items = renderGuard(chosenGuard(flags)).flatMap(({ policy, binding }) => [policy, binding]);
  process.stdout.write(
    flags.output === 'json'
      ? `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, undefined, 2)}\n`
      : items.map(toYaml).join('---\n'),
  );
}

async function apply(flags: GuardFlags & ClusterFlags & { readonly timeout: number }): Promise<void> {
  const guard = chosenGuard(flags);
  const client = await KubeClient.connect(flags.kubeconfig, flags.context);
  try {
    await applyGuard(client, guard, flags.timeout, {
      warned: warn,
      changed: ({ object, action }) => say(`${object} ${action}`),
      probed: ({ policy, resource, obstacle }) => {
        if (obstacle === undefined) say(`${policy} is in force for ${resource}`);
        else warn(`${policy} could not be probed on ${resource}: ${obstacle}`);
      },
    });
  } finally {
    client.close();
  }
}

async function identity(flags: GuardFlags & IdentityOptions): Promise<void> {
  const guard = chosenGuard(flags);
  const { files, expiresAt, warnings } = await ensureIdentity(guard, flags);
  for (const [path, outcome] of files) say(`${path} ${outcome}`);
  say(`the certificate of ${guard.user} is good until ${expiresAt.toISOString()}`);
  warnings.forEach(warn);
}

function say(line: string): void {
  console.log(printable(line));
}
