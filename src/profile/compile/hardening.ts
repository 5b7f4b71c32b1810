import { partsOf } from '../../graph/vertex.js';
import type { EdgeLimit, Hardening } from '../../policy/profile.js';
import type { Relation, Use } from '../../policy/relations.js';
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
  readonly grants: readonly CompiledGrant[];
  /** The edges whose use binds only under this rule. */
  readonly takesOver: readonly Relation[];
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
  const parts = compileChosen(
    context,
    sections.hardening,
    ({ id, adds }) => (adds ? undefined : id),
    ({ text, place, ...entry }) => {
      if (!text === !entry.adds) throw place.at('text').error(text ? 'comes from the extended profile' : 'is required');
      const grants = compileGrants(place.at('exceptions').all(entry.exceptions), context);
      for (const { entry: exception } of grants) {
        if (granted.has(labelOf(exception))) throw exception.place.error(`there is another ${labelOf(exception)}`);
      }
      const withdraws = place
        .at('withdraws')
        .each(entry.withdraws)
        .map(([label, at]) => {
          const grant = at.find(granted, label, 'grant');
          return `${kinds.resource(grant.kind, at).plural}/${grant.id}`;
        });
      const limits = place
        .at('limits')
        .all(entry.limits)
        .map((limit) => compileLimit(limit, edges, context));
      return { text: text && wordsOf(text, context, place.at('text')), grants, withdraws, limits };
    },
  );
  return parts.flatMap(({ entry: { id }, text }) => {
    const all = parts.filter(({ entry }) => entry.id === id);
    const grants = all.flatMap((part) => part.grants);
    const edgeLimits = all.flatMap(({ limits }) => limits);
    const withdraws = all.flatMap((part) => part.withdraws).sort();
    const takesOver = edgeLimits.flatMap(({ use, relations }) => (use ? relations : []));
    return text
      ? { id, text, grants, exceptions: grants.map(({ grant }) => grant), withdraws, edgeLimits, takesOver }
      : [];
  });
}

/** An edge's use always binds, unless a hardening rule takes it over, as for a product whose edges weigh alike. */
export function useLimitsOf(hardening: readonly CompiledHardening[], edges: readonly CompiledEdge[]): EdgeLimit[] {
  const takenOver = hardening.flatMap(({ takesOver }) => takesOver);
  const bound = edges.flatMap(({ relations }) => relations).filter((relation) => !takenOver.includes(relation));
  return [...VERBS_BY_USE]
    .map(([use, verbs]) => ({ text: `the use ${use}`, relations: bound.filter((edge) => edge.use === use), verbs }))
    .filter(({ relations }) => relations.length > 0);
}

function compileLimit(
  entry: LimitEntry,
  edges: readonly CompiledEdge[],
  context: Context,
): EdgeLimit & Pick<LimitEntry, 'use'> {
  const { use, verbs, firstHopOnly, advice, place } = entry;
  if (!use === !entry.edges) throw place.error('needs either edges or use');
  const declared = new Map(context.sections.edges.map((edge) => [labelOf(edge), labelOf(edge)]));
  const labels = place
    .at('edges')
    .each(entry.edges)
    .map(([label, at]) => at.find(declared, label, 'edge'));
  // What an extending file adds keeps to its use in every mode.
  const relations = edges.flatMap(({ entry: edge, relations }) =>
    (edge.use === use && edge.place.depth <= place.depth) || labels.includes(labelOf(edge)) ? relations : [],
  );
  const picks = entry.when && context.expressions.compile(entry.when, { from: VERTEX, to: VERTEX }, place.at('when'));
  return {
    text: wordsOf(entry.text, context, place.at('text')),
    // A limit whose condition fails applies.
    ...(picks && { when: ({ from, to }) => outcomeOf(picks, { from: partsOf(from), to: partsOf(to) }) !== false }),
    relations,
    use,
    verbs,
    firstHopOnly,
    advice,
  };
}
