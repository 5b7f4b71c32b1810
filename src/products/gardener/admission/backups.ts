import { isDeepStrictEqual } from 'node:util';
import type { AdmissionResult, AdmissionRule, ReviewContext } from '../../../core/admission/rules.js';
import { after, owningShoot } from '../names.js';
import { BACKUP_BUCKETS, BACKUP_ENTRIES, SEEDS, SHOOTS } from '../resources.js';
import { forbidden, requireObject, notFound, requireOwnSeed, scheduledHere, scheduledToCaller } from './judging.js';

export const backupRules: readonly AdmissionRule[] = [
  scheduledToCaller(BACKUP_BUCKETS),
  {
    id: 'delete',
    text: "The name must be the UID of the agent's Seed.",
    resource: BACKUP_BUCKETS,
    operations: ['DELETE'],
    async judge(review) {
      const seed = await requireObject(review, SEEDS, { name: review.agent.name }, 500);
      return seed.text('metadata.uid') === review.request.name
        ? undefined
        : forbidden('cannot delete unrelated BackupBucket');
    },
  },
  {
    id: 'create',
    text: "spec.seedName and the bucket must be the agent's. A source-* entry must instead copy an entry whose Shoot is being restored.",
    resource: BACKUP_ENTRIES,
    operations: ['CREATE'],
    judge(review) {
      // Gardener tests for the word alone, without the dash.
      const isSource = review.request.name.startsWith('source');
      return (
        requireOwnSeed(review, review.object.text('spec.seedName')) ??
        (isSource ? sourceEntry(review) : inOwnBucket(review))
      );
    },
  },
];

export function inOwnBucket(review: ReviewContext): Promise<AdmissionResult> {
  return scheduledHere(review, BACKUP_BUCKETS, { name: review.object.text('spec.bucketName') ?? '' }, 500);
}

async function sourceEntry(review: ReviewContext): Promise<AdmissionResult> {
  const { namespace, name, object } = review.request;
  const shoot = await requireObject(review, SHOOTS, { namespace, name: owningShoot(review.object) ?? '' }, 500);
  if (
    shoot.text('status.lastOperation.type') !== 'Restore' ||
    shoot.text('status.lastOperation.state') !== 'Processing'
  ) {
    return forbidden(
      `creation of source BackupEntry is only allowed during shoot Restore operation (shoot: ${shoot.name})`,
    );
  }
  const originalName = after('source-', name) ?? name;
  const original = await review.apiReader.get(BACKUP_ENTRIES, { namespace, name: originalName });
  if (!original) {
    return forbidden(`could not find original BackupEntry ${originalName}: ${notFound(BACKUP_ENTRIES, originalName)}`);
  }
  if (isDeepStrictEqual(original.spec, object?.spec)) return undefined;
  return forbidden(
    `specification of source BackupEntry must equal specification of original BackupEntry ${originalName}`,
  );
}
