import { SELF_GRANTED_REFERENCE } from '../../../core/admission/built-in-rules.js';
import { without } from '../../../core/admission/edge-changes.js';
import type { ProductReferences } from '../../../core/admission/new-references.js';
import type { AdmissionRule, ReviewContext } from '../../../core/admission/rules.js';
import type { Policy } from '../../../core/authorizer/policy.js';
import type { Edge } from '../../../core/graph/graph.js';
import { kindOf, partsOf, vertex, type Vertex } from '../../../core/graph/vertex.js';
import { derive } from '../../../core/populator/derivation.js';
import type { EdgeRule } from '../../../core/populator/edge-rules.js';
import { Fields } from '../../../core/populator/fields.js';
import type { ApiResource } from '../../../kube/objects.js';
import { SECRETS } from '../../../kube/resources.js';
import { EMPTY_HUB, forbidden, lookUp } from '../admission/judging.js';
import { GARDEN_NAMESPACE, GENERATED_SECRET_PREFIX } from '../names.js';
import { BACKUP_BUCKETS, CONTROLLER_INSTALLATIONS, GARDENLETS, MANAGED_SEEDS, SEEDS, SHOOTS } from '../resources.js';
import { approvalsIn } from './approvals.js';

// What Gardener adds to the rule that every profile has against widening an agent's reach.

type Option = (name: string) => string;

export const DEFAULT_DOMAINS = 'spec.dns.defaults[].credentialsRef';

/** Where a ManagedSeed or Gardenlet holds the template of the Seed that its gardenlet will register. */
const TEMPLATES = new Map([
  [MANAGED_SEEDS.kind, 'spec.gardenlet.config.seedConfig'],
  [GARDENLETS.kind, 'spec.config.seedConfig'],
]);

/** `domainOption` names the Secrets that a gardenlet of this version puts into its Seed's default domains. */
export function gardenerReferences(
  { watched }: Policy,
  option: Option,
  deployers: readonly ApiResource[],
  domainOption?: string,
): ProductReferences {
  const isApproved = approvalsIn('approved-references', option('approved-references'));
  const isDefaultDomain = domainOption === undefined ? undefined : approvalsIn(domainOption, option(domainOption));
  const referencesOf = (owner: Vertex, kind: string, object: Fields): Edge<EdgeRule>[] => {
    const edgeRules = watched.find(({ resource }) => resource.kind === kind)?.edgeRules ?? [];
    const { edges } = derive(owner, edgeRules, object, EMPTY_HUB);
    return edges.filter(({ from, label }) => from !== owner && label.unchecked === undefined);
  };
  const inTemplate = (owner: Vertex, object: unknown): Edge<EdgeRule>[] => {
    const path = TEMPLATES.get(kindOf(owner));
    const seeds = path === undefined ? [] : new Fields(object).records(path);
    return seeds.flatMap((seed) => referencesOf(owner, SEEDS.kind, seed));
  };

  return {
    implied({ request: { resource, namespace, name, object, oldObject } }) {
      const deployer = deployers.find(({ plural }) => plural === resource);
      const owner = deployer && vertex(deployer.kind, namespace, name);
      return owner ? without(inTemplate(owner, object), inTemplate(owner, oldObject)) : [];
    },
    // These are read live, because the cache may lag: a gardenlet creates its Seed from the template, and its bucket a
    // moment later.
    async approved(review) {
      const seed = review.agent.name;
      const meant = new Set<Vertex>();
      for (const resource of [SEEDS, ...deployers]) {
        const namespace = resource.namespaced ? GARDEN_NAMESPACE : '';
        const found = await lookUp(review, resource, { namespace, name: seed });
        const owner = vertex(resource.kind, namespace, seed);
        const edges = found ? [...referencesOf(owner, resource.kind, found), ...inTemplate(owner, found.value)] : [];
        for (const { from } of edges) meant.add(from);
      }
      return (edge) =>
        meant.has(edge.from) ||
        isApproved(seed, edge.from) ||
        generatedSecretNamespace(edge) === option('generated-secret-namespace') ||
        (kindOf(edge.from) === SECRETS.kind &&
          edge.label.field === DEFAULT_DOMAINS &&
          !!isDefaultDomain?.(seed, edge.from));
    },
  };
}

/**
 * An agent loses access to a Shoot's Secrets when the Shoot moves to another seed. It must not keep that access by
 * referring to such a Secret from an object that stays, such as its BackupBucket.
 */
export function lastingReferences(option: Option): AdmissionRule[] {
  const judge: AdmissionRule['judge'] = (review: ReviewContext) => {
    const change = review.edgeChange();
    for (const edge of change?.added.filter(({ label }) => label.unchecked === undefined) ?? []) {
      const { from, to, owner, label } = edge;
      if (from === owner && !change?.isCreate) return forbidden(`an agent may not move this ${kindOf(owner)} to ${to}`);
      const home = generatedSecretNamespace(edge);
      if (kindOf(from) !== SECRETS.kind || label.use !== 'write' || home === option('generated-secret-namespace'))
        continue;
      const advice = home && `; if generated Secrets belong there, set the option generated-secret-namespace=${home}`;
      return forbidden(`an agent may not add a reference that lets it write ${from}${advice ?? ''}`);
    }
    return undefined;
  };
  return [BACKUP_BUCKETS, CONTROLLER_INSTALLATIONS, MANAGED_SEEDS, SHOOTS].map((resource) => ({
    id: 'lasting-references',
    text: "No reference may be added that lets the agent write a Secret, other than its bucket's generated one. An update may not move the object to another seed or Shoot.",
    hardening: SELF_GRANTED_REFERENCE,
    resource,
    // A write to a status cannot change the spec, and only a bucket's status holds a reference.
    subresources: resource === BACKUP_BUCKETS ? ['', 'status'] : [''],
    operations: resource === BACKUP_BUCKETS ? ['CREATE', 'UPDATE'] : ['UPDATE'],
    judge,
  }));
}

/** The namespace of the edge's Secret, if that is named as the generated one of the bucket that refers to it. */
function generatedSecretNamespace({ from, owner }: Edge<EdgeRule>): string | undefined {
  const [secret, bucket] = [partsOf(from), partsOf(owner)];
  const isGenerated =
    secret.kind === SECRETS.kind &&
    bucket.kind === BACKUP_BUCKETS.kind &&
    secret.name === GENERATED_SECRET_PREFIX + bucket.name;
  return isGenerated ? secret.namespace : undefined;
}
