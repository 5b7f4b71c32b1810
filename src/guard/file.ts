import { splitApiVersion } from '../kube/objects.js';
import type { SourceDocument } from '../util/source-document.js';
import { errorListing, readVersionedFile, validated } from '../util/versioned-file.js';
import { problemsAmong } from './file-checks.js';
import { guardFileSchema } from './file-schema.js';
import { GUARDED_OPERATIONS, type GuardSpec } from './guard.js';

export function readGuard(file: string): GuardSpec {
  return parseGuard(readVersionedFile(file, 'guard'));
}

/** Throws an error with one line, starting `file:line`, for each thing that is wrong. */
export function parseGuard(document: SourceDocument): GuardSpec {
  const { name, user, identity = {}, message, policies } = validated(document, guardFileSchema);
  const problems = [...problemsAmong(policies)];
  if (problems.length > 0) throw errorListing(document, problems);

  const { groups = [], clusterRole = 'cluster-admin' } = identity;
  // A new user or role gets a new binding, as only the old user could change the old one.
  const binding = identity.binding ?? `seedgate:${clusterRole}:${user.replace(/[/%]/g, '-')}`;
  return {
    name,
    user,
    identity: { groups, clusterRole, binding },
    message,
    policies: policies.map(({ apiVersion, operations = GUARDED_OPERATIONS, ...rest }, index) => ({
      ...rest,
      ...splitApiVersion(apiVersion),
      operations,
      origin: document.locate(['policies', index]),
    })),
  };
}
