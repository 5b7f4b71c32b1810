import type { AdmissionRule, Case, Judgement } from '../../../admission/rules.js';
import { partsOf, type Vertex } from '../../../graph/vertex.js';
import type { ApiResource } from '../../../kube/objects.js';
import { SECRETS, SERVICE_ACCOUNTS } from '../../../kube/resources.js';
import { Fields } from '../../../policy/fields.js';
import type { Profile } from '../../../policy/profile.js';
import { hasVerb } from '../../../policy/rule-table.js';
import { forbidden, lookUp } from '../admission/judging.js';
import { GARDEN_NAMESPACE, GENERATED_SECRET_PREFIX } from '../names.js';
import { BACKUP_BUCKETS, CONTROLLER_INSTALLATIONS, SEEDS, SHOOTS } from '../resources.js';
import { approvalsIn } from './approvals.js';
import { holdersOf, referencesOf, type Reference } from './references.js';

const DEFAULT_DOMAINS = 'spec.dns.defaults[].credentialsRef';

/** `domainOption` names the Secrets that a gardenlet of this version puts into its Seed's default domains. */
export function selfGrantedReference(
  { rules, watched }: Profile,
  option: (name: string) => string,
  deployers: readonly ApiResource[],
  domainOption?: string,
): AdmissionRule[] {
  const isApproved = approvalsIn('approved-references', option('approved-references'));
  const isDefaultDomain = domainOption === undefined ? undefined : approvalsIn(domainOption, option(domainOption));

  const isAllowed = (subject: Case, verb: string, target: Vertex): boolean => {
    const { kind, namespace, name } = partsOf(target);
    const served = rules.find((rule) => rule.resource.kind === kind)?.resource;
    const asked = served && { verb, group: served.group, resource: served.plural, namespace, name };
    return asked !== undefined && subject.authorize(asked).verdict === 'allow';
  };

  // Read live, since a gardenlet creates its bucket a moment after its Seed, and its Seed from the template.
  const isMeantForSeed = async (subject: Case, target: Vertex): Promise<boolean> => {
    for (const kind of [SEEDS, ...deployers]) {
      const namespace = kind.namespaced ? GARDEN_NAMESPACE : undefined;
      const found = await lookUp(subject, kind, { namespace, name: subject.agent.name });
      const references = found ? referencesOf(watched, kind, found) : [];
      if (references.some((reference) => reference.target === target && !reference.isDormant)) return true;
    }
    return false;
  };

  const refusalOf = async (
    subject: Case,
    resource: ApiResource,
    { field, target, verb }: Reference,
  ): Promise<string | undefined> => {
    const [seed, { kind, namespace, name }] = [subject.agent.name, partsOf(target)];
    const isGenerated =
      resource === BACKUP_BUCKETS && kind === SECRETS.kind && name === GENERATED_SECRET_PREFIX + subject.request.name;
    if (isGenerated && namespace === option('generated-secret-namespace')) return undefined;
    // Not even to what it may write today: the reference would keep that right after the object has moved away.
    if (verb === 'update') {
      const advice = isGenerated
        ? `; if generated Secrets belong there, set the option generated-secret-namespace=${namespace}`
        : '';
      return `an agent may not add a reference that lets it write ${target}${advice}`;
    }
    if (kind === SECRETS.kind && field.endsWith(DEFAULT_DOMAINS) && isDefaultDomain?.(seed, target)) return undefined;
    if (isAllowed(subject, verb, target) || isApproved(seed, target) || (await isMeantForSeed(subject, target)))
      return undefined;
    const advice = namespace && `; to approve that, add ${seed}:${namespace}/${name} to the option approved-references`;
    return `seed ${JSON.stringify(seed)} may not ${verb} ${target}, so it may not refer to it here${advice}`;
  };

  const judge = async (subject: Case, resource: ApiResource): Promise<Judgement> => {
    const { object, oldObject } = subject.request;
    // Read as the graph reads them: a field that it cannot use opens nothing.
    const [before, after] = [new Fields(oldObject), new Fields(object)];
    const holders = holdersOf(watched, resource, before);
    const newHolder = oldObject && holdersOf(watched, resource, after).find((one) => !holders.includes(one));
    if (newHolder) return forbidden(`an agent may not move this ${resource.kind} to ${newHolder}`);

    const wasThere = isHeldBy(referencesOf(watched, resource, before));
    for (const reference of referencesOf(watched, resource, after)) {
      const refusal = wasThere(reference) ? undefined : await refusalOf(subject, resource, reference);
      if (refusal) return forbidden(refusal);
    }
    return undefined;
  };

  const agentsCreate = ({ kind }: ApiResource): boolean =>
    rules.some(({ resource, grants }) => resource.kind === kind && grants.some((grant) => hasVerb(grant, 'create')));
  return [BACKUP_BUCKETS, CONTROLLER_INSTALLATIONS, SEEDS, SERVICE_ACCOUNTS, SHOOTS, ...deployers].map((resource) => ({
    id: 'new-references',
    text: "A new reference must be to an object that the agent can already use in that way, that its ManagedSeed or Gardenlet names, or that the operator has approved. None may be added that lets the agent write a Secret, other than its bucket's generated one. An update may not move the object to another seed or Shoot.",
    hardening: 'self-granted-reference',
    resource,
    // A write to a status cannot change the spec, and only a bucket's status holds a reference.
    subresources: resource === BACKUP_BUCKETS ? ['', 'status'] : [''],
    operations: agentsCreate(resource) ? ['CREATE', 'UPDATE'] : ['UPDATE'],
    judge: (subject) => judge(subject, resource),
  }));
}

// By field and verb, since a name that one relation holds harmlessly may open the object through another.
function isHeldBy(before: readonly Reference[]): (reference: Reference) => boolean {
  const placeOf = ({ field, verb, target }: Reference): string => `${field} ${verb} ${target}`;
  const all = new Set(before.map(placeOf));
  const inForce = new Set(before.filter(({ isDormant }) => !isDormant).map(placeOf));
  return (reference) => (reference.isDormant ? all : inForce).has(placeOf(reference));
}
