import type { AdmissionResult, ReviewContext } from '../../../core/admission/rules.js';
import { inOwnBucket } from '../admission/backups.js';
import { forbidden, lookUp, requireOwnSeed } from '../admission/judging.js';
import { owningShoot } from '../names.js';
import { BACKUP_BUCKETS, BACKUP_ENTRIES, SEEDS, SHOOTS } from '../resources.js';
import { under } from './rules.js';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export const foreignBucket = under(
  'foreign-bucket',
  {
    id: 'bucket-change',
    text: "A changed spec.bucketName must name a bucket of the agent's seed, with that seed as spec.seedName. Only the seed in spec.seedName, or the bucket's, may change that field.",
    resource: BACKUP_ENTRIES,
    operations: ['UPDATE'],
    judge: bucketChange,
  },
  {
    id: 'owner-change',
    text: 'The owning Shoot must not be replaced. A first one must fit the name, as in a create.',
    resource: BACKUP_ENTRIES,
    subresources: ['', 'status'],
    operations: ['UPDATE'],
    judge: ownerChange,
  },
  {
    id: 'owner-name',
    text: 'An entry named <technical ID>--<UID> can be owned only by the Shoot that it is named after.',
    resource: BACKUP_ENTRIES,
    operations: ['CREATE'],
    judge: ownerChange,
  },
  {
    id: 'own-uid',
    text: "A name in the form of a UID must be that of the agent's Seed.",
    resource: BACKUP_BUCKETS,
    operations: ['CREATE'],
    async judge(review) {
      const { name } = review.request;
      if (!UUID.test(name)) return undefined;
      const seed = await lookUp(review, SEEDS, { name: review.agent.name });
      return seed?.text('metadata.uid') === name
        ? undefined
        : forbidden("that name is not the UID of the agent's Seed");
    },
  },
);

async function bucketChange(review: ReviewContext): Promise<AdmissionResult> {
  const { object, oldObject, agent } = review;
  const [seed, oldSeed] = [object.text('spec.seedName'), oldObject.text('spec.seedName')];
  if (object.text('spec.bucketName') !== oldObject.text('spec.bucketName')) {
    return requireOwnSeed(review, seed) ?? inOwnBucket(review);
  }
  return seed === oldSeed || oldSeed === agent.name ? undefined : inOwnBucket(review);
}

/**
 * An agent could delete a BackupEntry and create it again with its own Shoot as the owner. The old owner is not
 * recorded anywhere, so the new one is checked against the entry's name, which contains the name and UID of its Shoot.
 */
async function ownerChange(review: ReviewContext): Promise<AdmissionResult> {
  const [owner, oldOwner] = [owningShoot(review.object), owningShoot(review.oldObject)];
  if (owner === oldOwner) return undefined;
  if (owner === undefined || oldOwner !== undefined) {
    return forbidden('the owning Shoot of a BackupEntry may not be changed');
  }
  const { namespace, name } = review.request;
  const parts = name.split('--');
  // The usual name is [source-]shoot--<project>--<Shoot>--<UID>. A name without -- belongs to no Shoot.
  if (parts.length === 1 || (parts.length === 4 && parts[2] === owner)) return undefined;
  // Older names have no -- around the Shoot's name, so compare the UID. Not status.uid, which the agent can write.
  const shoot = await lookUp(review, SHOOTS, { namespace, name: owner });
  if (shoot?.text('metadata.uid') === parts.at(-1)) return undefined;
  return forbidden(`this BackupEntry is not named after the Shoot ${JSON.stringify(owner)}`);
}
