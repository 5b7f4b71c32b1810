import { matches, type AdmissionRule } from '../../core/admission/rules.js';
import { hasSubresource, hasVerb } from '../../core/authorizer/rule-table.js';
import { SELF } from '../../core/populator/edge-rules.js';
import type { ApiResource } from '../../kube/objects.js';
import { SPECIAL_VERBS, STANDARD_VERBS, VERBS_OF } from '../../kube/verbs.js';
import type { CompiledAdmission } from '../compile/admission.js';
import type { CompiledEdge } from '../compile/edges.js';
import type { CompiledGrant } from '../compile/grants.js';
import type { CompiledHardening } from '../compile/hardening.js';
import type { CompiledIdentity } from '../compile/identity.js';
import type { Sections } from '../sections.js';

// What shows only when the parts of a profile are seen together.

export interface Parts {
  readonly sections: Sections;
  readonly identity: CompiledIdentity;
  readonly grants: readonly CompiledGrant[];
  readonly edges: readonly CompiledEdge[];
  readonly hardening: readonly CompiledHardening[];
  readonly ownAdmission: readonly CompiledAdmission[];
  /** The file's and the plug-in's rules, without the built-in ones. */
  readonly admission: readonly AdmissionRule[];
}

const KNOWN_VERBS = [...STANDARD_VERBS, ...SPECIAL_VERBS];
const SILENCER = 'or say why none is needed in "unchecked"';

/** Throws where a name leads nowhere, since the rule that it stands in would silently be another. */
export function checkReferences(parts: Parts): void {
  const { sections, identity, hardening, admission } = parts;
  const roles = new Map(identity.roles.map((role) => [role, role]));
  for (const { role, location } of [...sections.grants, ...sections.admission]) {
    if (role !== undefined) location.at('role').find(roles, role, 'role');
  }
  const ids = new Map(hardening.map(({ id }) => [id, id]));
  for (const { id, location } of identity.distrusts) location.find(ids, id, 'hardening rule');
  for (const { hardening: id } of admission) {
    if (id !== undefined) sections.location.at('hardening').find(ids, id, "rule for the plug-in's hardening");
  }
  const named = new Set(linksOf(parts).flatMap(({ on, from, to }) => [...on, ...from, ...to]));
  for (const compiled of [...parts.grants, ...hardening.flatMap(({ grants }) => grants)]) {
    const kind = subjectKindOf(compiled);
    if (compiled.grant.needs === 'absence' && !named.has(kind)) {
      throw compiled.entry.location.at('needs').error(`no edge names a ${kind}, so every one would count as absent`);
    }
  }
}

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
  if (!createsAnyName(compiled) || rulesOn(resource, '', 'CREATE', entry.role, parts).length > 0) return [];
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

/** A misspelt one would leave the writes that were meant unchecked. */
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
      rulesOn(resource, '', 'UPDATE', role, parts).length === 0,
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
  subresource: string,
  operation: string,
  role: string | undefined,
  parts: Parts,
): AdmissionRule[] {
  const forOthers = parts.ownAdmission.filter(({ entry }) => (entry.role ?? role) !== role).map(({ rule }) => rule);
  return parts.admission.filter(
    (rule) => matches(rule, { group, resource: plural, subresource, operation }) && !forOthers.includes(rule),
  );
}

function subjectKindOf({ grant, resource }: CompiledGrant): string {
  return grant.subject?.kind ?? resource.kind;
}

/** The kinds at the two ends of each relation. */
function linksOf({ edges }: Parts): Record<'on' | 'from' | 'to', readonly string[]>[] {
  return edges.flatMap(({ entry: { on }, edgeRules }) =>
    edgeRules.map(({ from, to }) => ({
      on: [on],
      from: from === SELF ? [on] : from.kinds,
      to: to === SELF ? [on] : to.kinds,
    })),
  );
}

function kindsLeadingToAgent(parts: Parts): Set<string> {
  const [kinds, links] = [new Set([parts.sections.agentKind]), linksOf(parts)];
  for (const kind of kinds) {
    for (const { from, to } of links) if (to.includes(kind)) from.forEach((start) => kinds.add(start));
  }
  return kinds;
}
