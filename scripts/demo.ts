// A real etcd, kube-apiserver and seedgate on loopback, and two gardenlets that join and are then played by kubectl.
import { join } from 'node:path';
import { SHOOTS } from '../src/products/gardener/resources.js';
import { binary, installClusterBinaries } from '../test/support/binaries.js';
import { approverKubeconfig } from '../test/support/certificate-ends.js';
import { secret, secretBinding, seed, shoot } from '../test/support/gardener.js';
import { GatedHub } from '../test/support/gated-hub.js';
import { eventually, scratchFolder, type Program } from '../test/support/processes.js';
import { jsonLines, runSeedgate, startSeedgate } from '../test/support/seedgate.js';
import { bootstrapKubeconfig, requesterRules, startSigner } from '../test/support/signer.js';

installClusterBinaries();
try {
  ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'].forEach(binary);
} catch (error) {
  console.error(error.message);
  process.exit(2);
}

console.log('Starting etcd, kube-apiserver and seedgate, with client certificates both ways ...');
const profile = 'gardener-1.71';
const gated = await GatedHub.start({ profile, wiring: 'flags' });
const { hub, server } = gated;
const signer = startSigner(hub);
const folders = { aws: scratchFolder(), gcp: scratchFolder() };
let approver: Program | undefined;

const indented = (text: string) => text.trimEnd().replace(/^/gm, '  ');

async function joinAs(seedName: keyof typeof folders) {
  const args = ['agent', `--profile=${profile}`, `--cluster-name=${seedName}`, '--once'];
  const paths = [`--bootstrap-kubeconfig=${await bootstrapKubeconfig(hub)}`, `--folder=${folders[seedName]}`];
  const { code, stderr } = await runSeedgate([...args, ...paths]);
  if (code !== 0) throw new Error(`${seedName} could not join: ${stderr}`);
  const messages = jsonLines(stderr).map(({ msg }) => msg);
  console.log(`\n  ${seedName}$ seedgate ${args.join(' ')} ...\n${indented(messages.join('\n'))}`);
}

async function readSecret(seedName: keyof typeof folders, expected: 'allowed' | 'refused') {
  const args = ['get', 'secret', 'cloud', '-n', 'garden-dev'];
  const output = await eventually(async () => {
    const { code, stdout, stderr } = await hub.kubectl(join(folders[seedName], 'kubeconfig'), args);
    const outcome = code === 0 ? 'allowed' : stderr.includes('Forbidden') && 'refused';
    if (outcome !== expected) throw new Error(`${seedName} should have been ${expected}: ${stdout}${stderr}`);
    return stdout + stderr;
  });
  console.log(`\n  ${seedName}$ kubectl ${args.join(' ')}\n${indented(output)}`);
}

try {
  console.log('\n1. Two seeds trade a bootstrap token for a certificate, which seedgate approve grants.');
  await hub.grant('system:bootstrappers', requesterRules('seedclient'), 'Group');
  const kubeconfig = await approverKubeconfig(hub, profile);
  const listening = ['--bind-address=127.0.0.1', '--health-port=0'];
  approver = startSeedgate(['approve', `--profile=${profile}`, `--kubeconfig=${kubeconfig}`, ...listening]);
  await joinAs('aws');
  await joinAs('gcp');

  console.log('\n2. The Shoot garden-dev/web runs on the seed aws. Neither gardenlet has any RBAC.');
  await hub.apply(seed('aws'), seed('gcp'), secret('cloud'), secretBinding('cloud'));
  await hub.apply(shoot('web', 'aws', { secretBindingName: 'cloud' }));
  await readSecret('aws', 'allowed');
  await readSecret('gcp', 'refused');

  console.log('\n3. The Shoot moves to gcp, and access follows it.');
  const moved = { spec: { seedName: 'gcp' }, status: { seedName: 'gcp' } };
  await hub.admin.mergePatch(SHOOTS, { namespace: 'garden-dev', name: 'web' }, moved);
  await readSecret('gcp', 'allowed');
  await readSecret('aws', 'refused');

  console.log('\n4. The decision log says why.\n');
  await Promise.all([approver.stop('SIGTERM'), server.stop('SIGTERM')]);
  for (const { agent, decision, rule, user } of jsonLines(approver.stdout)) {
    console.log(`  ${agent}  ${decision.padEnd(10)}  a certificate for ${user}, by the rule ${rule}`);
  }
  for (const { agent, decision, request, path, reason } of server.decisions()) {
    if (request.resource === 'secrets')
      console.log(`  ${agent}  ${decision.padEnd(10)}  ${path.join(' -> ') || reason}`);
  }
} finally {
  await Promise.all([approver?.stop(), signer.stop(), gated.stop()]);
}
