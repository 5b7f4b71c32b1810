import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { agent } from '../../src/cli/commands/agent.js';
import { approve } from '../../src/cli/commands/approve.js';
import { scratchFolder } from '../support/processes.js';

describe('a mistake in the set-up', () => {
  const options = (settings) => ({ profileOption: new Map(Object.entries(settings)) });
  const refusal = (attempt) =>
    attempt.then(
      () => 'started',
      (error) => error.message,
    );
  const folder = scratchFolder();
  const notKubeconfig = join(folder, 'notes.yaml');
  writeFileSync(notKubeconfig, 'notes: none');

  const ofAgent = [
    [{ profile: 'gardener' }, 'unknown profile "gardener": it is no file, nor one of gardener-1.71'],
    [{ clusterName: 'Not_A_Name' }, 'the cluster name "Not_A_Name" is not a valid namespace name'],
    [{ profile: 'karmada', clusterName: 'rbac-generator' }, 'is reserved'],
    [{ profile: 'karmada', folder: undefined }, 'pass --folder or --secret'],
    [{ expiration: 3_599_000 }, '--expiration must be at least 60m'],
    [{}, 'no usable certificate is stored, and no bootstrap kubeconfig was given'],
    [{ bootstrapKubeconfig: join(folder, 'absent') }, 'absent does not exist'],
    [{ bootstrapKubeconfig: notKubeconfig }, 'cannot use kubeconfig'],
    [{ hubKubeconfig: notKubeconfig }, '--hub-kubeconfig is for add-ons'],
    [options({ addon: 'search' }), 'pass its --hub-kubeconfig'],
    [options({ 'addon-auth': 'token' }), 'profile option addon-auth needs addon'],
    [options({ addon: 'search', 'addon-auth': 'token', signer: 'example.org/x' }), 'a token has no signer'],
    [options({ 'agent-name': 'a:b' }), 'holds a colon'],
  ];
  for (const [flags, message] of ofAgent) {
    it(`stops the agent: ${message}`, async () => {
      const defaults = { profile: 'ocm', clusterName: 'c1', folder, logLevel: 'silent' };
      expect(await refusal(agent({ ...defaults, ...flags }))).to.include(message);
    });
  }

  const ofApprover = [
    [{}, '--profile is required'],
    [
      { profile: 'karmada', ...options({ addons: '*' }) },
      'no profile option "addons"; its options: rejoin, rbac-generator',
    ],
    [{ profile: 'karmada', ...options({ rejoin: 'true' }) }, 'rejoin takes refuse or allow'],
  ];
  for (const [flags, message] of ofApprover) {
    it(`stops the approver: ${message}`, async () => expect(await refusal(approve(flags))).to.include(message));
  }
});
