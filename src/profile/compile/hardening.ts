import type { EdgeLimit, Hardening } from '../../core/authorizer/policy.js';
import { partsOf } from '../../core/graph/vertex.js';
import type { Use } from '../../core/populator/edge-rules.js';
import { READ_VERBS, VERBS_OF } from '../../kube/verbs.js';
import { outcomeOf } from '../cel/expressions.js';
import type { Located } from '../location.js';
import type { EntryOf } from '../schema.js';
import { labelOf } from '../sections.js';
import { compileChosen, type Context } from './context.js';
import type { CompiledEdge } from './edges.js';
import { compileGrants, type CompiledGrant } from './grants.js';
import { wordsOf } from './templates.js';

type LimitEntry = Located<NonNullable<EntryOf<'hardening'>['limits']>[number]>;
type CompiledLimit = EdgeLimit & Pick<LimitEntry, 'use'>;

export interface CompiledHardening extends Hardening {
  readonly grants: readonly CompiledGrant[];
}

const VERBS_BY_USE = new Map<Use, readonly string[]>([
  ['read', READ_VERBS],
  ['finalizers', [...READ_VERBS, ...VERBS_OF.UPDATE]],
]);
const VERTEX = ['kind', 'namespace', 'name'];

export function compileHardening(
  edges: readonly CompiledEdge[],
  context: Context,
): { hardening: CompiledHardening[]; edgeLimits: EdgeLimit[] } {
  const { sections, kinds } = context;
  const granted = new Map(sections.grants.map((entry) => [labelOf({ ...entry, role: undefined }), entry]));
  const parts = compileChosen(
    context,
    sections.hardening,
    ({ id, adds }) => (adds ? undefined : id),
    ({ text, location, ...entry }) => {
      if (!text === !entry.adds)
        throw location.at('text').error(text ? 'comes from the extended profile' : 'is required');
      const grants = compileGrants(location.at('exceptions').all(entry.exceptions), context);
      for (const { entry: exception } of grants) {
        if (granted.has(labelOf(exception))) throw exception.location.error(`there is another ${labelOf(exception)}`);
      }
      const withdraws = location
        .at('withdraws')
        .each(entry.withdraws)
        .map(([label, at]) => {
          const grant = at.find(granted, label, 'grant');
          return `${kinds.resource(grant.kind, at).plural}/${grant.id}`;
        });
      const limits = location
        .at('limits')
        .all(entry.limits)
        .map((limit) => compileLimit(limit, edges, context));
      return { text: text && wordsOf(text, context, location.at('text')), grants, withdraws, limits };
    },
  );
  const rules = parts.flatMap(({ entry: { id }, text }) => {
    const all = parts.filter(({ entry }) => entry.id === id);
    const grants = all.flatMap((part) => part.grants);
    const withdraws = all.flatMap((part) => part.withdraws).sort();
    const limits = all.flatMap((part) => part.limits);
    return text ? { id, text, grants, exceptions: grants.map(({ grant }) => grant), withdraws, limits } : [];
  });
  const written = rules.flatMap(({ id, limits }) => limits.map((limit) => ({ ...limit, hardening: id })));
  return { hardening: rules, edgeLimits: [...written, ...defaultLimits(edges, written)] };
}

/** Each use stands for a limit that applies in every mode, except on edges for which a hardening rule names the use. */
function defaultLimits(edges: readonly CompiledEdge[], written: readonly CompiledLimit[]): EdgeLimit[] {
  const free = edges
    .flatMap(({ edgeRules }) => edgeRules)
    .filter((rule) => !written.some(({ use, edgeRules }) => use && edgeRules.includes(rule)));
  return [...VERBS_BY_USE]
    .map(([use, verbs]) => ({ text: `the use ${use}`, edgeRules: free.filter((rule) => rule.use === use), verbs }))
    .filter(({ edgeRules }) => edgeRules.length > 0);
}

function compileLimit(entry: LimitEntry, edges: readonly CompiledEdge[], context: Context): CompiledLimit {
  const { use, verbs, firstHopOnly, advice, location } = entry;
  if (!use === !entry.edges) throw location.error('needs either edges or use');
  const declared = new Map(context.sections.edges.map((edge) => [labelOf(edge), labelOf(edge)]));
  const labels = location
    .at('edges')
    .each(entry.edges)
    .map(([label, at]) => at.find(declared, label, 'edge'));
  // A limit by use leaves out the edges that an extending file adds, so that their use applies in every mode.
  const edgeRules = edges.flatMap(({ entry: edge, edgeRules }) =>
    (edge.use === use && edge.location.depth <= location.depth) || labels.includes(labelOf(edge)) ? edgeRules : [],
  );
  const picks =
    entry.when && context.expressions.compile(entry.when, { from: VERTEX, to: VERTEX }, location.at('when'));
  return {
    text: wordsOf(entry.text, context, location.at('text')),
    // A limit whose condition fails applies.
    ...(picks && { when: ({ from, to }) => outcomeOf(picks, { from: partsOf(from), to: partsOf(to) }) !== false }),
    edgeRules,
    use,
    verbs,
    firstHopOnly,
    advice,
  };
}
