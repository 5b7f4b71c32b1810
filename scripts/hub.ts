// The hub of docs/getting-started.md: a real etcd and kube-apiserver on loopback, with the example's objects.
import { once } from 'node:events';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { servePermissions } from '../src/install/permissions.js';
import { profileNamed } from '../src/products/index.js';
import { binary, installClusterBinaries, PROJECT_ROOT } from '../test/support/binaries.js';
import { gardenlet, secret } from '../test/support/gardener.js';
import { kindsOf } from '../test/support/gated-hub.js';
import { Hub } from '../test/support/hub.js';

const [folder = ''] = process.argv.slice(2);
const flagsFile = join(folder, 'kube-apiserver/authorization-config.flags');
if (!existsSync(flagsFile)) {
  console.error(`${flagsFile} is missing. Give the folder that seedgate init wrote: npm run hub -- local`);
  process.exit(2);
}

installClusterBinaries();
const profile = profileNamed('gardener-1.71');
const hub = await Hub.start({ flags: readFileSync(flagsFile, 'utf8').trim().split('\n') });
try {
  await hub.install(kindsOf(profile));
  const example = parseAllDocuments(readFileSync(join(PROJECT_ROOT, 'examples/gardener.yaml'), 'utf8'));
  await hub.apply(secret('cloud'), ...example.map((document) => document.toJS()));
  await hub.grant('system:serviceaccount:seedgate:seedgate', servePermissions(profile));
  await hub.grant(
    'gardener.cloud:system:seeds',
    [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }],
    'Group',
  );

  const users = {
    admin: { user: 'admin', groups: ['system:masters'] },
    seedgate: { user: 'system:serviceaccount:seedgate:seedgate', groups: [] },
    aws: gardenlet('aws'),
    gcp: gardenlet('gcp'),
  };
  for (const [name, { user, groups }] of Object.entries(users))
    copyFileSync(await hub.kubeconfigFor(user, groups), join(folder, `${name}.kubeconfig`));
  console.log(`The hub is at ${hub.url}, and kubectl at ${binary('kubectl')}.`);
  console.log(
    `${folder} has a kubeconfig for each of ${Object.keys(users).join(', ')}. Ctrl-C stops and deletes the hub.`,
  );
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
} finally {
  await hub.stop();
}
