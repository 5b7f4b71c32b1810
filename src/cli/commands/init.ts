import { isIP } from 'node:net';
import { join, posix } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { printable } from '../../audit/printable.js';
import { API_SERVER_FOLDER, writeInstallation } from '../../install/installation.js';
import { printLines, warn } from '../print/output.js';
import { chosenProfile, profileFlag, profileOptionFlag, type ProfileFlags } from '../profile-flags.js';

interface InitFlags extends ProfileFlags {
  readonly url: URL;
  readonly out: string;
  readonly apiServerDir?: string;
  readonly withoutNodeAuthorizer?: boolean;
  readonly overwrite?: boolean;
}

export const command = new Command('init')
  .addOption(profileFlag())
  .addOption(profileOptionFlag())
  .requiredOption('--url <url>', 'required; where kube-apiserver reaches seedgate', parseWebhookUrl)
  .requiredOption('--out <folder>', 'required; where the files are written')
  .option(
    '--api-server-dir <folder>',
    'where kube-apiserver will find the files of kube-apiserver/; without it, where they are written',
    parseAbsolutePath,
  )
  .option('--without-node-authorizer', 'for a hub that has no kubelets')
  .option('--overwrite', "keep the folder's CA and write all else anew, as when renewing the serving certificate")
  .addHelpText(
    'after',
    `
Example:
  seedgate init --profile ocm --url https://10.96.0.27 --out seedgate-install \\
    --api-server-dir /etc/kubernetes/seedgate`,
  )
  .action(init);

async function init(flags: InitFlags): Promise<void> {
  const { url, out, overwrite = false } = flags;
  const folder = flags.apiServerDir ?? posix.resolve(out, API_SERVER_FOLDER);
  const nodeAuthorizer = !flags.withoutNodeAuthorizer;
  const profile = chosenProfile(flags);
  const report = await writeInstallation({
    profile,
    url,
    out,
    folder,
    nodeAuthorizer,
    overwrite,
  });

  const day = (date: Date): string => date.toISOString().slice(0, 10);
  const rbac = profile.file === undefined ? '' : ` and the rights in ${join(out, 'rbac.yaml')}`;
  const lines = [
    ...[...report.files].map(([path, outcome]) => `${path} ${outcome}`),
    '',
    `The serving certificate is good until ${day(report.servingExpiresAt)}, the CA until ${day(report.authorityExpiresAt)}.`,
    `1. Run seedgate serve at ${url.origin} with the files in ${join(out, 'serve')}${rbac}.`,
    `2. Let kube-apiserver read ${join(out, API_SERVER_FOLDER)} at ${folder}, and add the flags of one .flags file.`,
    `3. Apply ${join(out, 'registration.yaml')} to the hub, and run seedgate doctor.`,
  ];
  await printLines(lines);
  if (/\.svc(\.cluster\.local)?$/.test(url.hostname)) {
    warn("an API server on the host's network cannot resolve a Service name; give that one an IP");
  }
}

export function parseWebhookUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'https:') throw new InvalidArgumentError('Expected a URL such as https://10.96.0.27:443.');
  if (url.href !== `${url.origin}/`)
    throw new InvalidArgumentError('Give only the host and port: the profile sets the paths.');
  const host = url.hostname;
  const isHost = isIP(host.slice(1, -1)) === 6 || /^[a-z0-9_-]+(\.[a-z0-9_-]+)*$/.test(host);
  if (!isHost || host === '0.0.0.0' || host === '[::]' || url.port === '0') {
    throw new InvalidArgumentError('Expected a host and port that kube-apiserver can connect to.');
  }
  return url;
}

export function parseAbsolutePath(text: string): string {
  if (!posix.isAbsolute(text) || printable(text) !== text) {
    throw new InvalidArgumentError('Expected an absolute path such as /etc/kubernetes/seedgate.');
  }
  return text;
}
