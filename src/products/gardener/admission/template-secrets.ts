import type { AdmissionResult, ReviewContext } from '../../../core/admission/rules.js';
import { vertex } from '../../../core/graph/vertex.js';
import type { Endpoint } from '../../../core/populator/edge-rules.js';
import { Fields } from '../../../core/populator/fields.js';
import type { KubeObject, ObjectName } from '../../../kube/objects.js';
import { SECRETS } from '../../../kube/resources.js';
import { GARDEN_NAMESPACE } from '../names.js';
import { MANAGED_SEEDS, SHOOTS } from '../resources.js';
import { EMPTY_HUB, notOwnSeed, lookUp, notFound } from './judging.js';

/** What to do on meeting a ManagedSeed without a Shoot or a usable template. Gardener gives up. */
export type OnBroken = 'give-up' | 'skip';

// How many ManagedSeeds are read live. The first decides the request, unless its cached copy is out of date.
const MAX_CANDIDATES = 4;

const CONFIG_TYPE = { apiVersion: 'gardenlet.config.gardener.cloud/v1alpha1', kind: 'GardenletConfiguration' };

/**
 * Admits a Secret that is named in the template of a ManagedSeed which the caller hosts. Gardener reads all
 * ManagedSeeds in order until one decides the request. Here the cache says which of them would, and only those are read
 * live.
 */
export async function inHostedTemplate(
  review: ReviewContext,
  references: readonly Endpoint[],
  onBroken: OnBroken,
): Promise<AdmissionResult> {
  const { request, agent, apiReader, lister } = review;
  const secret = vertex(SECRETS.kind, request.namespace, request.name);
  const settlement = (managedSeed: Fields, shoot: KubeObject | undefined): { refusal: AdmissionResult } | undefined => {
    if (shoot && new Fields(shoot).text('spec.seedName') !== agent.name) return undefined;
    const problem = shoot ? templateProblem(managedSeed) : notFound(SHOOTS, shootOf(managedSeed).name);
    if (problem !== undefined) return onBroken === 'skip' ? undefined : { refusal: { code: 500, message: problem } };
    const isNamed = references.some((end) => end.vertices(managedSeed, EMPTY_HUB).includes(secret));
    return isNamed ? { refusal: undefined } : undefined;
  };

  const candidates: ObjectName[] = lister
    .list(MANAGED_SEEDS)
    .map((object) => new Fields(object))
    .filter((managedSeed) => settlement(managedSeed, lister.get(SHOOTS, shootOf(managedSeed))))
    .sort(inListOrder)
    .slice(0, MAX_CANDIDATES);
  for (const candidate of [...candidates, ...claimedOwner(review)].sort(inListOrder)) {
    const managedSeed = await lookUp(review, MANAGED_SEEDS, candidate);
    const settled = managedSeed && settlement(managedSeed, await apiReader.get(SHOOTS, shootOf(managedSeed)));
    if (settled) return settled.refusal;
  }
  lister.requireCurrent(MANAGED_SEEDS, SHOOTS);
  // The ManagedSeed may be too new for the cache. Its template would let the agent update this Secret, so asking the
  // authorizer for that makes the refusal wait for the graph.
  review.authorize({ verb: 'update', resource: SECRETS.plural, namespace: request.namespace, name: request.name });
  return notOwnSeed(review);
}

/** A gardenlet names the ManagedSeed as the Secret's owner. That one is read live even if the cache lacks it. */
function claimedOwner({ request }: ReviewContext): ObjectName[] {
  const owners = new Fields(request.object).records('metadata.ownerReferences[]');
  const name = owners.find((owner) => owner.text('kind') === MANAGED_SEEDS.kind)?.text('name');
  return name === undefined ? [] : [{ namespace: GARDEN_NAMESPACE, name }];
}

function shootOf(managedSeed: Fields): ObjectName {
  return { namespace: managedSeed.namespace, name: managedSeed.text('spec.shoot.name') ?? '' };
}

function inListOrder(one: ObjectName, other: ObjectName): number {
  return vertex('', one.namespace ?? '', one.name) < vertex('', other.namespace ?? '', other.name) ? -1 : 1;
}

function templateProblem(managedSeed: Fields): string | undefined {
  const which = `ManagedSeed ${JSON.stringify(managedSeed.name)}`;
  const [config] = managedSeed.records('spec.gardenlet.config');
  const decodes =
    config && Object.entries(CONFIG_TYPE).every(([key, value]) => !config.has(key) || config.text(key) === value);
  if (!decodes) return `cannot decode the gardenlet configuration of ${which}`;
  return config.records('seedConfig').length > 0 ? undefined : `seed template is nil for ${which}`;
}
