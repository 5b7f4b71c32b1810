import type { CertificateRequest } from '../../certificates/request.js';
import { after, SEED_USER_PREFIX, SEEDS_GROUP } from './names.js';

export const SEED_USAGES = ['key encipherment', 'digital signature', 'client auth'];

/** One test that a request must pass to count as a gardenlet's, and what Gardener says when it fails. */
export interface ShapeTest {
  readonly reason: string;
  passes(request: CertificateRequest, usages: readonly string[]): boolean;
}

export const seedOrganization: ShapeTest = {
  reason: `subject's organization is not set to [${SEEDS_GROUP}]`,
  passes: ({ organizations }) => organizations.length === 1 && organizations[0] === SEEDS_GROUP,
};

export const noHostOrMailNames: ShapeTest = {
  reason: 'DNSNames, EmailAddresses and IPAddresses fields must be empty',
  passes: ({ alternativeNames }) => !alternativeNames.some(({ type }) => ['dns', 'email', 'ip'].includes(type)),
};

export const seedUsages: ShapeTest = {
  reason: `key usages are not set to [${SEED_USAGES.join(' ')}]`,
  passes: (_, usages) => usages.length === SEED_USAGES.length && SEED_USAGES.every((usage) => usages.includes(usage)),
};

export const seedCommonName: ShapeTest = {
  reason: `CommonName does not start with "${SEED_USER_PREFIX}"`,
  passes: (request) => requestedSeed(request) !== undefined,
};

/** A subject with several common names names no seed, since readers disagree on which one counts. */
export function requestedSeed({ commonNames: [commonName = '', ...others] }: CertificateRequest): string | undefined {
  return others.length === 0 ? after(SEED_USER_PREFIX, commonName) : undefined;
}
