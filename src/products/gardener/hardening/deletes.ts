import { vertex } from '../../../graph/vertex.js';
import { CERTIFICATE_SIGNING_REQUESTS, SECRETS } from '../../../kube/resources.js';
import type { Grant, ResourceRule } from '../../../policy/profile.js';
import { named, relate, SELF, type End } from '../../../policy/relations.js';
import { SOURCE_ENTRY_PREFIX } from '../admission/backups.js';
import { after, isBootstrapToken, TOKEN_NAMESPACE, TOKEN_SECRET_PREFIX } from '../names.js';
import { BACKUP_BUCKETS, BACKUP_ENTRIES, SEEDS } from '../resources.js';
import { UNKNOWN_OBJECT } from '../rule-builder.js';
import type { ShapeTest } from '../seed-request.js';
import { requestedIdentity, seedRequester } from '../signing-request-edges.js';
import { asKind, type Measure } from './measure.js';

const USED_TOKEN = 'UsedBootstrapToken';
const SEED_BUCKET = 'SeedBucketName';

export const DELETE: Pick<Grant, 'verbs' | 'subresources'> = { verbs: ['delete'], subresources: [''] };

/** `more` holds the exceptions that only some Gardener versions need. */
export function deleteUnreferenced(
  rules: readonly ResourceRule[],
  shape: readonly ShapeTest[],
  more: Pick<Measure, 'exceptions' | 'facts'> = {},
): Measure {
  const open = rules.filter(({ grants }) => grants.some(({ id }) => id === UNKNOWN_OBJECT));
  return {
    id: 'delete-unreferenced',
    text: 'An agent may not delete an object merely because nothing refers to it.',
    withdraws: [...new Set(open.map(({ resource }) => resource))].map((resource) => ({
      resource,
      grant: UNKNOWN_OBJECT,
    })),
    exceptions: [
      {
        resource: SECRETS,
        grant: {
          ...DELETE,
          id: 'used-bootstrap-token',
          when: { text: 'a bootstrap token with which its certificate was requested', holds: isBootstrapToken },
          needs: 'path',
          subject: asKind(USED_TOKEN),
        },
      },
      // A gardenlet repeats these two deletes until it is told that the object is not found.
      { resource: BACKUP_BUCKETS, grant: { ...DELETE, id: 'own-bucket', needs: 'path', subject: asKind(SEED_BUCKET) } },
      {
        resource: BACKUP_ENTRIES,
        grant: {
          ...DELETE,
          id: 'absent-source-entry',
          when: { text: `named ${SOURCE_ENTRY_PREFIX}*`, holds: ({ name }) => name.startsWith(SOURCE_ENTRY_PREFIX) },
          needs: 'absence',
        },
      },
      ...(more.exceptions ?? []),
    ],
    facts: [
      { resource: CERTIFICATE_SIGNING_REQUESTS, relation: relate(usedToken(shape), SELF) },
      { resource: SEEDS, relation: relate(named(SEED_BUCKET, 'metadata.uid'), SELF) },
      ...(more.facts ?? []),
    ],
  };
}

function usedToken(shape: readonly ShapeTest[]): End {
  const seed = requestedIdentity(seedRequester(shape));
  return {
    text: `${USED_TOKEN}:${TOKEN_NAMESPACE}/${TOKEN_SECRET_PREFIX}<id in spec.username>, for a gardenlet's request`,
    kinds: [USED_TOKEN],
    reads: ['spec.username', ...seed.reads],
    vertices(request, world) {
      const id = after('system:bootstrap:', request.text('spec.username') ?? '');
      return id && seed.vertices(request, world).length > 0
        ? [vertex(USED_TOKEN, TOKEN_NAMESPACE, TOKEN_SECRET_PREFIX + id)]
        : [];
    },
  };
}
