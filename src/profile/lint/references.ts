import type { AdmissionRule } from '../../core/admission/rules.js';
import type { Policy } from '../../core/authorizer/policy.js';
import { linksOf } from '../../core/populator/edge-rules.js';
import type { CompiledAdmission } from '../compile/admission.js';
import { isChosen, type Context } from '../compile/context.js';
import type { CompiledEdge } from '../compile/edges.js';
import { subjectKindOf, type CompiledGrant } from '../compile/grants.js';
import type { CompiledHardening } from '../compile/hardening.js';
import type { FileNames } from '../plugin.js';
import { labelOf, rolesOf } from '../sections.js';

/** The compiled sections of a profile, for the checks that must see them together. */
export interface Parts extends Context {
  readonly watched: Policy['watched'];
  readonly grants: readonly CompiledGrant[];
  readonly edges: readonly CompiledEdge[];
  readonly hardening: readonly CompiledHardening[];
  readonly ownAdmission: readonly CompiledAdmission[];
  /** The file's and the plug-in's rules, without the built-in ones. */
  readonly admission: readonly AdmissionRule[];
}

/** Throws where one section names something that no other defines, since the rule would silently mean another thing. */
export function checkReferences(parts: Parts): void {
  const { sections, hardening, admission } = parts;
  const roles = new Map(rolesOf(sections).map((role) => [role, role]));
  for (const { role, location } of [...sections.grants, ...sections.admission]) {
    if (role !== undefined) location.at('role').find(roles, role, 'role');
  }
  const ids = new Map(hardening.map(({ id }) => [id, id]));
  for (const { distrustedBy: id, location } of sections.identities.filter((entry) => isChosen(parts, entry))) {
    if (id !== undefined) location.at('distrustedBy').find(ids, id, 'hardening rule');
  }
  for (const { hardening: id } of admission) {
    if (id !== undefined) sections.location.at('hardening').find(ids, id, "rule for the plug-in's hardening");
  }
  const named = new Set(linksOf(parts.watched).flatMap(({ owner, from, to }) => [owner, ...from, ...to]));
  for (const compiled of [...parts.grants, ...hardening.flatMap(({ grants }) => grants)]) {
    const kind = subjectKindOf(compiled);
    if (compiled.grant.needs === 'absence' && !named.has(kind)) {
      throw compiled.entry.location.at('needs').error(`no edge names a ${kind}, so every one would count as absent`);
    }
  }
}

/** Throws if the file lacks a name that the plug-in's code relies on. */
export function checkPluginNames({ sections, plugin, edges, watched }: Parts): void {
  const needed = plugin.reliesOn ?? {};
  const { options, location, pluginLocation } = sections;
  const fields = edges.flatMap(({ entry, edgeRules }) => edgeRules.map(({ field }) => `${entry.on}/${field}`));
  const present: Required<FileNames> = {
    choice: [...options].flatMap(([name, { choices = [] }]) => choices.map((value) => `${name}=${value}`)),
    role: rolesOf(sections),
    grant: sections.grants.map(labelOf),
    edge: sections.edges.map(labelOf),
    // A file that extends the plug-in's own may replace an edge by one that reads fewer fields.
    field: location.depth > pluginLocation.depth ? (needed.field ?? []) : fields,
    kind: watched.map(({ resource }) => resource.kind),
  };
  for (const what of Object.keys(present) as (keyof FileNames)[]) {
    const missing = needed[what]?.find((name) => !present[what].includes(name));
    if (missing) throw location.at('plugin').error(`there is no ${what} ${missing}, which the plug-in relies on`);
  }
}
