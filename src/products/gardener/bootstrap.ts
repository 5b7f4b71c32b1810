import type { Fields } from '../../core/populator/fields.js';

export const CERTIFICATE_EXPIRY = 'status.clientCertificateExpirationTimestamp';

/** Whether a seed that exists needs new credentials. `deployer` is the object that deploys its gardenlet. */
export function needsRenewal(deployer: Fields, seed: Fields, isPast: (time: number) => boolean): boolean {
  const expiry = seed.time(CERTIFICATE_EXPIRY);
  const isAsked = deployer.text('metadata.annotations[gardener.cloud/operation]') === 'renew-kubeconfig';
  return isAsked || (expiry !== undefined && isPast(expiry));
}
