import type { AdmissionResult, AdmissionRule, ReviewContext } from '../../../core/admission/rules.js';
import type { Policy } from '../../../core/authorizer/policy.js';
import { SELF } from '../../../core/populator/edge-rules.js';
import { SECRETS } from '../../../kube/resources.js';
import { after, GENERATED_SECRET_PREFIX, isBootstrapToken, type TokenSecretName } from '../names.js';
import { BACKUP_BUCKETS, MANAGED_SEEDS, SHOOTS } from '../resources.js';
import { notOwnSeed, scheduledHere } from './judging.js';
import { inHostedTemplate, type OnBroken } from './template-secrets.js';
import { tokenCheck, type PurposeFinder } from './tokens.js';

/** The Secrets that the gardenlets of one Gardener version create. */
export interface SecretScheme {
  readonly projectSuffixes: readonly string[];
  /** Namespaces whose Secrets have a check of their own. */
  readonly namespaceChecks: ReadonlyMap<string, AdmissionRule['judge']>;
  readonly tokenSecretName: TokenSecretName;
  readonly tokenPurposeOf: PurposeFinder;
}

export function secretRule(scheme: SecretScheme, { watched }: Policy, onBroken: OnBroken = 'give-up'): AdmissionRule {
  const token = tokenCheck(scheme.tokenPurposeOf);
  const ofManagedSeeds = watched.find(({ resource }) => resource.kind === MANAGED_SEEDS.kind)?.edgeRules ?? [];
  const templateSecrets = ofManagedSeeds.flatMap(({ id, from }) =>
    id === 'template-credentials' && from !== SELF ? from : [],
  );
  const sorts = [
    `${GENERATED_SECRET_PREFIX}<bucket> for a bucket of the agent`,
    `<shoot>${scheme.projectSuffixes.join(', ')} for a Shoot scheduled to it`,
    ...[...scheme.namespaceChecks.keys()].map((namespace) => `in ${namespace} and labelled with such a Shoot`),
    'a bootstrap token for a gardenlet that it may bootstrap now',
    'or named in the template of a ManagedSeed that it hosts',
  ];
  return {
    id: 'create',
    text: `It must be ${sorts.join('; ')}.`,
    resource: SECRETS,
    operations: ['CREATE'],
    judge(review) {
      const { namespace, name } = review.request;
      const bucket = after(GENERATED_SECRET_PREFIX, name);
      if (bucket !== undefined) return scheduledHere(review, BACKUP_BUCKETS, { name: bucket }, 403);
      if (scheme.projectSuffixes.some((suffix) => name.endsWith(suffix)))
        return forOwnShoot(review, scheme.projectSuffixes);
      const special = scheme.namespaceChecks.get(namespace) ?? (isBootstrapToken(review.request) ? token : undefined);
      return special ? special(review) : inHostedTemplate(review, templateSecrets, onBroken);
    },
  };
}

/** Admits an object whose name is that of one of the caller's Shoots followed by one of the suffixes. */
export function forOwnShoot(
  review: ReviewContext,
  suffixes: readonly string[],
): AdmissionResult | Promise<AdmissionResult> {
  const { namespace, name } = review.request;
  const suffix = suffixes.find((candidate) => name.endsWith(candidate));
  if (suffix === undefined) return notOwnSeed(review);
  return scheduledHere(review, SHOOTS, { namespace, name: name.slice(0, -suffix.length) }, 403);
}
