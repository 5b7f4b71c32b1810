import { partsOf } from '../../graph/vertex.js';
import type { EdgeLimit, Hardening } from '../../policy/profile.js';
import type { Use } from '../../policy/relations.js';
import { outcomeOf } from '../cel/expressions.js';
import type { Placed } from '../place.js';
import type { EntryOf } from '../schema.js';
import { labelOf } from '../sections.js';
import { compileChosen, type Context } from './context.js';
import type { CompiledEdge } from './edges.js';
import { compileGrants, type CompiledGrant } from './grants.js';
import { wordsOf } from './templates.js';

type LimitEntry = Placed<NonNullable<EntryOf<'hardening'>['limits']>[number]>;

export interface CompiledHardening extends Hardening {
  readonly entry: Placed<EntryOf<'hardening'>>;
  readonly grants: readonly CompiledGrant[];
}

const READ = ['get', 'list', 'watch'];
const VERBS_BY_USE = new Map<Use, readonly string[]>([
  ['read', READ],
  ['finalizers', [...READ, 'update', 'patch']],
]);
const VERTEX = ['kind', 'namespace', 'name'];

export function compileHardening(edges: readonly CompiledEdge[], context: Context): CompiledHardening[] {
  const { sections, kinds } = context;
  const granted = new Map(sections.grants.map((entry) => [labelOf({ ...entry, role: undefined }), entry]));
  return compileChosen(context, sections.hardening, labelOf, ({ id, text, place, ...entry }) => {
    const placed = <T>(key: string, list: T[] | undefined): Placed<T>[] =>
      place
        .at(key)
        .each(list)
        .map(([item, at]) => ({ ...item, place: at }));
    const grants = compileGrants(placed('exceptions', entry.exceptions), context);
    for (const { entry: exception } of grants) {
      if (granted.has(labelOf(exception))) throw exception.place.error(`there is another ${labelOf(exception)}`);
    }
    return {
      id,
      text: wordsOf(text, context, place.at('text')),
      grants,
      withdraws: place
        .at('withdraws')
        .each(entry.withdraws)
        .map(([label, at]) => {
          const grant = at.find(granted, label, 'grant');
          return { resource: kinds.resource(grant.kind, at), grant: grant.id };
        }),
      exceptions: grants.map(({ resource, grant }) => ({ resource, grant })),
      edgeLimits: placed('limits', entry.limits).map((limit) => compileLimit(limit, edges, context)),
    };
  });
}

/** An edge's use always binds, unless a hardening rule takes that use over, as for a product whose edges weigh alike. */
export function useLimitsOf(hardening: readonly CompiledHardening[], edges: readonly CompiledEdge[]): EdgeLimit[] {
  const takenOver = hardening.flatMap(({ entry }) => entry.limits ?? []).map(({ use }) => use);
  return [...VERBS_BY_USE]
    .filter(([use]) => !takenOver.includes(use) && edges.some(({ entry }) => entry.use === use))
    .map(([use, verbs]) => ({ text: `the use ${use}`, covers: (relation) => relation.use === use, verbs }));
}

function compileLimit(entry: LimitEntry, edges: readonly CompiledEdge[], context: Context): EdgeLimit {
  const { use, verbs, firstHopOnly, place } = entry;
  if (!use === !entry.edges) throw place.error('needs either edges or use');
  const declared = new Map(context.sections.edges.map((edge) => [labelOf(edge), labelOf(edge)]));
  const labels = place
    .at('edges')
    .each(entry.edges)
    .map(([label, at]) => at.find(declared, label, 'edge'));
  const covered = new Set(
    edges.flatMap(({ entry: edge, relations }) =>
      edge.use === use || labels.includes(labelOf(edge)) ? relations : [],
    ),
  );
  const picks = entry.when && context.expressions.compile(entry.when, { from: VERTEX, to: VERTEX }, place.at('when'));
  return {
    text: wordsOf(entry.text, context, place.at('text')),
    covers: (relation) => covered.has(relation),
    // A limit whose condition fails applies.
    ...(picks && { when: ({ from, to }) => outcomeOf(picks, { from: partsOf(from), to: partsOf(to) }) !== false }),
    verbs,
    firstHopOnly,
  };
}
