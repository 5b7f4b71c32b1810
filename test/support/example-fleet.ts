import { join } from 'node:path';
import type { HardeningMode } from '../../src/core/authorizer/policy.js';
import { readManifests } from '../../src/kube/manifests/manifest-files.js';
import { PROJECT_ROOT } from './binaries.js';
import { Offline } from './offline.js';

/** A profile over its product's landscape in examples/. */
export function exampleFleet(profile: string, hardening?: HardeningMode): Offline {
  const file = join(PROJECT_ROOT, 'examples', `${profile.replace(/-.*/, '')}.yaml`);
  return new Offline(profile, hardening).apply(...[...readManifests([file])].map(({ object }) => object));
}
