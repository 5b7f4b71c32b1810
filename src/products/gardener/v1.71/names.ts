import { tokenSecretNameFrom, type TokenSecretName } from '../names.js';
import { noHostOrMailNames, seedCommonName, seedOrganization, seedUsages } from '../seed-request.js';

export const PROJECT_SECRET_SUFFIXES = [
  '.kubeconfig',
  '.ca-cluster',
  '.ssh-keypair',
  '.ssh-keypair.old',
  '.monitoring',
];

export const SEED_REQUEST_SHAPE = [seedOrganization, noHostOrMailNames, seedUsages, seedCommonName];

// The name does occur twice in this version.
export const tokenSecretName: TokenSecretName = (namespace, name) =>
  tokenSecretNameFrom(namespace === '' ? name : `${name}${namespace}--${name}`);
