import type { Judgement } from '../../../admission/rules.js';
import { partsOf, vertex, type Vertex } from '../../../graph/vertex.js';
import type { ApiResource } from '../../../kube/objects.js';
import { SECRETS, SERVICE_ACCOUNTS } from '../../../kube/resources.js';
import { Fields } from '../../../policy/fields.js';
import type { ResourceRule } from '../../../policy/profile.js';
import type { WatchedKind } from '../../../policy/relations.js';
import { forbidden, lookUp, type SeedCase, type SeedRule } from '../admission/judging.js';
import { generatedSecret } from '../common-edges.js';
import { GARDEN_NAMESPACE, GENERATED_SECRET_PREFIX } from '../names.js';
import * as gardener from '../resources.js';
import type { Measure } from './measure.js';
import type { HardeningSettings } from './options.js';
import { holdersOf, referenceReader, type Reference } from './references.js';

export interface ReferenceScheme {
  readonly rules: readonly ResourceRule[];
  readonly watched: readonly WatchedKind[];
  /** The kinds that deploy a gardenlet, and where each embeds the Seed that the gardenlet will register. */
  readonly templates: ReadonlyMap<ApiResource, string>;
}

const { BACKUP_BUCKETS, CONTROLLER_INSTALLATIONS, SEEDS, SHOOTS } = gardener;

export function selfGrantedReference(scheme: ReferenceScheme, settings: HardeningSettings): Measure {
  const generatedSecretOf = (bucket: string): Vertex =>
    vertex(SECRETS.kind, settings.generatedSecretNamespace, GENERATED_SECRET_PREFIX + bucket);
  const writable = [
    BACKUP_BUCKETS,
    CONTROLLER_INSTALLATIONS,
    SEEDS,
    SERVICE_ACCOUNTS,
    SHOOTS,
    ...scheme.templates.keys(),
  ];
  return {
    id: 'self-granted-reference',
    text: 'An agent may not gain access to an object by writing a reference to it, as by pointing its own Seed at any Secret.',
    edgeLimits: [
      {
        text: `a status.generatedSecretRef to another Secret than ${settings.generatedSecretNamespace}/${GENERATED_SECRET_PREFIX}<bucket>`,
        covers: (relation) => relation === generatedSecret,
        when: ({ from, to }) => from !== generatedSecretOf(partsOf(to).name),
        verbs: [],
      },
    ],
    admission: writable.map((resource) => referenceRule(resource, scheme, settings, generatedSecretOf)),
  };
}

function referenceRule(
  resource: ApiResource,
  { rules, watched, templates }: ReferenceScheme,
  { isApproved }: HardeningSettings,
  generatedSecretOf: (bucket: string) => Vertex,
): SeedRule {
  const referencesOf = referenceReader(watched, templates);
  const isBucket = resource === BACKUP_BUCKETS;

  const isAllowed = (subject: SeedCase, verb: string, target: Vertex): boolean => {
    const { kind, namespace, name } = partsOf(target);
    const served = rules.find((rule) => rule.resource.kind === kind)?.resource;
    const asked = served && { verb, group: served.group, resource: served.plural, namespace, name };
    return asked !== undefined && subject.authorize(asked).verdict === 'allow';
  };

  // Read live, since a gardenlet creates its bucket a moment after its Seed, and its Seed from the template.
  const isMeantForSeed = async (subject: SeedCase, target: Vertex): Promise<boolean> => {
    for (const kind of [SEEDS, ...templates.keys()]) {
      const namespace = kind.namespaced ? GARDEN_NAMESPACE : undefined;
      const found = await lookUp(subject, kind, { namespace, name: subject.agent.name });
      const references = found ? referencesOf(kind, found) : [];
      if (references.some((reference) => reference.target === target && !reference.isDormant)) return true;
    }
    return false;
  };

  const check = async (subject: SeedCase): Promise<Judgement> => {
    const { request, agent } = subject;
    // Read as the graph reads them: a field that it cannot use opens nothing.
    const [before, after] = [new Fields(request.oldObject), new Fields(request.object)];
    const holders = holdersOf(watched, resource, before);
    const newHolder = request.oldObject && holdersOf(watched, resource, after).find((one) => !holders.includes(one));
    if (newHolder) return forbidden(`an agent may not move this ${resource.kind} to ${newHolder}`);

    const wasThere = isHeldBy(referencesOf(resource, before));
    for (const reference of referencesOf(resource, after)) {
      const { target, verb } = reference;
      if (wasThere(reference) || (isBucket && target === generatedSecretOf(request.name))) continue;
      // Not even to what it may write today: the reference would keep that right after the object has moved away.
      if (verb === 'update') return forbidden(`an agent may not add a reference that lets it write ${target}`);
      if (isAllowed(subject, verb, target) || isApproved(agent.name, target)) continue;
      if (await isMeantForSeed(subject, target)) continue;
      return forbidden(`seed ${JSON.stringify(agent.name)} may not ${verb} ${target}, so it may not refer to it here`);
    }
    return undefined;
  };

  const agentsCreate = rules.some(
    (rule) => rule.resource === resource && rule.grants.some(({ verbs }) => verbs.includes('create')),
  );
  return {
    id: 'new-references',
    text: "A new reference must be to an object that the agent can already use in that way, that its ManagedSeed or Gardenlet names, or that the operator has approved. None may be added that lets the agent write a Secret, other than its bucket's generated one. An update may not move the object to another seed or Shoot.",
    resource,
    // A write to a status cannot change the spec, and only a bucket's status holds a reference.
    subresources: isBucket ? ['', 'status'] : [''],
    operations: agentsCreate ? ['CREATE', 'UPDATE'] : ['UPDATE'],
    check,
  };
}

// By field and verb, since a name that one relation holds harmlessly may open the object through another.
function isHeldBy(before: readonly Reference[]): (reference: Reference) => boolean {
  const placeOf = ({ field, verb, target }: Reference): string => `${field} ${verb} ${target}`;
  const all = new Set(before.map(placeOf));
  const inForce = new Set(before.filter(({ isDormant }) => !isDormant).map(placeOf));
  return (reference) => (reference.isDormant ? all : inForce).has(placeOf(reference));
}
