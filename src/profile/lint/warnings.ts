import { matches, type AdmissionRule } from '../../core/admission/rules.js';
import { hasSubresource, hasVerb } from '../../core/authorizer/rule-table.js';
import { linksOf, SELF } from '../../core/populator/edge-rules.js';
import type { ApiResource } from '../../kube/objects.js';
import { SPECIAL_VERBS, STANDARD_VERBS, VERBS_OF } from '../../kube/verbs.js';
import type { CompiledAdmission } from '../compile/admission.js';
import type { CompiledEdge } from '../compile/edges.js';
import { subjectKindOf, type CompiledGrant } from '../compile/grants.js';
import type { Parts } from './references.js';

// What a profile may say, but seldom means. A warning ends when the entry says in `unchecked` why it is safe.

const KNOWN_VERBS = [...STANDARD_VERBS, ...SPECIAL_VERBS];
const SILENCER = 'or say why none is needed in "unchecked"';

export function warningsOf(parts: Parts): string[] {
  const starts = kindsLeadingToAgent(parts);
  return [
    ...parts.grants.flatMap((grant) =>
      grant.entry.unchecked ? [] : [...uncheckedCreate(grant, parts), ...hidingRole(grant, parts), ...oddVerbs(grant)],
    ),
    ...parts.ownAdmission.flatMap((rule) => oddSubresources(rule, parts)),
    ...parts.edges.flatMap((edge) => (edge.entry.unchecked ? [] : uncheckedFinalizers(edge, parts))),
    ...parts.grants
      .filter((compiled) => compiled.grant.needs === 'path' && !starts.has(subjectKindOf(compiled)))
      .map((compiled) =>
        compiled.entry.location.says(
          `never holds, as no edges lead from a ${subjectKindOf(compiled)} to a ${parts.sections.agentKind}`,
        ),
      ),
  ];
}

function uncheckedCreate(compiled: CompiledGrant, parts: Parts): string[] {
  const { resource, entry } = compiled;
  // Admission checks the edges of every new object.
  if (parts.edges.some((edge) => edge.resource === resource)) return [];
  if (!createsAnyName(compiled) || rulesOn(resource, 'CREATE', entry.role, parts).length > 0) return [];
  return [
    entry.location.says(`an agent may create any ${entry.kind}, whatever it holds; add an admission rule, ${SILENCER}`),
  ];
}

function hidingRole({ entry: { kind, role, location } }: CompiledGrant, { sections }: Parts): string[] {
  const inherited = sections.grants.filter((other) => other.kind === kind && other.location.depth < location.depth);
  const isAdded = location.depth > sections.pluginLocation.depth && inherited.every((other) => other.role !== role);
  if (role === undefined || !isAdded || inherited.every((other) => other.role !== undefined)) return [];
  return [
    location.says(`the role ${role} loses the other grants on ${kind}; repeat them for it, and say so in "unchecked"`),
  ];
}

/** A create has no name, unless it is of a subresource. */
function createsAnyName({ grant, entry }: CompiledGrant): boolean {
  const needsName = (grant.needs === 'path' && !grant.subject) || (Array.isArray(entry.names) && !entry.orUnnamed);
  return !needsName && hasVerb(grant, 'create') && hasSubresource(grant, '');
}

function oddVerbs({ entry: { verbs, location } }: CompiledGrant): string[] {
  return (verbs === 'any' ? [] : verbs.filter((verb) => !KNOWN_VERBS.includes(verb))).map((verb) =>
    location.at('verbs').says(`Kubernetes has no verb ${verb}; if your API has, say so in "unchecked"`),
  );
}

/** A misspelt subresource would leave the writes that were meant unchecked. */
function oddSubresources({ entry, rule }: CompiledAdmission, { grants }: Parts): string[] {
  const isGranted = (name: string): boolean =>
    grants.some(({ grant, resource }) => resource === rule.resource && hasSubresource(grant, name));
  return (entry.subresources ?? [])
    .filter((name) => name !== '' && name !== 'status' && !isGranted(name))
    .map((name) => entry.location.at('subresources').says(`no grant on ${entry.kind} has the subresource ${name}`));
}

/** The authorizer cannot tell a change of the finalizers from any other. */
function uncheckedFinalizers({ entry, edgeRules }: CompiledEdge, parts: Parts): string[] {
  if (entry.use !== 'finalizers') return [];
  const kinds = edgeRules.flatMap(({ from }) => (from === SELF ? entry.on : from.kinds));
  const open = parts.grants.find(
    ({ grant, resource, entry: { role } }) =>
      kinds.includes(resource.kind) &&
      grant.needs === 'path' &&
      VERBS_OF.UPDATE.some((verb) => hasVerb(grant, verb)) &&
      hasSubresource(grant, '') &&
      rulesOn(resource, 'UPDATE', role, parts).length === 0,
  );
  if (!open) return [];
  return [
    entry.location.says(
      `an agent may change all of such a ${open.entry.kind}; add an admission rule with mayChange, ${SILENCER}`,
    ),
  ];
}

function rulesOn(
  { group, plural }: ApiResource,
  operation: string,
  role: string | undefined,
  parts: Parts,
): AdmissionRule[] {
  const forOthers = parts.ownAdmission.filter(({ entry }) => (entry.role ?? role) !== role).map(({ rule }) => rule);
  return parts.admission.filter(
    (rule) => matches(rule, { group, resource: plural, subresource: '', operation }) && !forOthers.includes(rule),
  );
}

function kindsLeadingToAgent(parts: Parts): Set<string> {
  const [kinds, links] = [new Set([parts.sections.agentKind]), linksOf(parts.watched)];
  for (const kind of kinds) {
    for (const { from, to } of links) if (to.includes(kind)) from.forEach((start) => kinds.add(start));
  }
  return kinds;
}
