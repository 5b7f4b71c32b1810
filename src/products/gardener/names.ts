import { createHash } from 'node:crypto';
import type { Fields } from '../../core/populator/fields.js';

export const SEED_USER_PREFIX = 'gardener.cloud:system:seed:';
export const SEEDS_GROUP = 'gardener.cloud:system:seeds';
export const GARDEN_NAMESPACE = 'garden';
export const SEED_LEASE_NAMESPACE = 'gardener-system-seed-lease';
export const LEADER_ELECTION_LEASE = 'gardenlet-leader-election';
export const BOOTSTRAP_ACCOUNT_PREFIX = 'gardenlet-bootstrap-';
export const BOOTSTRAPPER_ROLE = 'gardener.cloud:system:seed-bootstrapper';
export const GENERATED_SECRET_PREFIX = 'generated-bucket-';
export const TOKEN_NAMESPACE = 'kube-system';
export const TOKEN_SECRET_PREFIX = 'bootstrap-token-';

/** The name of the bootstrap token Secret of a ManagedSeed. Gardener's versions derive it differently. */
export type TokenSecretName = (namespace: string, name: string) => string;

export function seedNamespace(seed: string): string {
  return `seed-${seed}`;
}

export function tokenSecretNameFrom(hashed: string): string {
  return TOKEN_SECRET_PREFIX + createHash('sha256').update(hashed).digest('hex').slice(0, 6);
}

export function isBootstrapToken({ namespace, name }: { namespace: string; name: string }): boolean {
  return namespace === TOKEN_NAMESPACE && name.startsWith(TOKEN_SECRET_PREFIX);
}

export function bootstrapBindingName(namespace: string, managedSeed: string): string {
  return `${BOOTSTRAPPER_ROLE}:${namespace}:${BOOTSTRAP_ACCOUNT_PREFIX}${managedSeed}`;
}

/** The ManagedSeed that a bootstrap ClusterRoleBinding is named after. */
export function parseBootstrapBinding(binding: string): { namespace: string; name: string } | undefined {
  const rest = after(`${BOOTSTRAPPER_ROLE}:`, binding);
  if (rest === undefined) return undefined;
  const [first = '', second] = rest.split(':');
  const account = second ?? first;
  return { namespace: second === undefined ? '' : first, name: after(BOOTSTRAP_ACCOUNT_PREFIX, account) ?? account };
}

export function owningShoot(object: Fields): string | undefined {
  return object
    .records('metadata.ownerReferences[]')
    .find((owner) => owner.text('kind') === 'Shoot')
    ?.text('name');
}

/** What follows the prefix, or undefined if the text does not start with it. */
export function after(prefix: string, text: string): string | undefined {
  return text.startsWith(prefix) ? text.slice(prefix.length) : undefined;
}
