import { changesOnly } from '../../core/admission/changes.js';
import {
  confiningWebhook,
  forbiddenIf,
  type AdmissionRule,
  type AdmissionWebhook,
  type ReviewContext,
} from '../../core/admission/rules.js';
import { forAgent } from '../../core/authorizer/policy.js';
import type { ApiResource } from '../../kube/objects.js';
import { messageOf } from '../../util/errors.js';
import { holds, pathsUnder } from '../cel/expressions.js';
import type { Located } from '../location.js';
import type { EntryOf } from '../schema.js';
import { labelOf } from '../sections.js';
import { isNamed, parseNames } from './conditions.js';
import { compileChosen, type Context } from './context.js';
import { checkedPath, wordsOf } from './templates.js';

type RuleEntry = Located<EntryOf<'admission'>>;

export interface CompiledAdmission {
  readonly entry: RuleEntry;
  readonly rule: AdmissionRule;
  /** The fields of the new object that its condition reads. */
  readonly reads: readonly string[];
}

/** One thing that a rule asks of a write. */
interface Demand {
  readonly text: string;
  readonly reads?: readonly string[];
  readonly refusalReason: (review: ReviewContext) => string | undefined;
}

const REQUEST = ['operation', 'subresource', 'namespace', 'name'];
const INPUTS = { object: 'any', oldObject: 'any', request: REQUEST, agent: 'any', role: 'any' } as const;

export function compileAdmission(context: Context): CompiledAdmission[] {
  return compileChosen(context, context.sections.admission, labelOf, (entry) => {
    const { id, role, operations, subresources, location } = entry;
    const resource = context.kinds.resource(entry.kind, location.at('kind'));
    const [message, text] = (['message', 'text'] as const).map(
      (key) => entry[key] && wordsOf(entry[key], context, location.at(key)),
    );
    const demands = [ownName(entry, resource, context), fewChanges(entry, resource), condition(entry, context)].filter(
      (demand) => !!demand,
    );
    if (demands.length === 0) throw location.error('needs names, mayChange or requires');
    const rule: AdmissionRule = {
      id,
      text: text ?? [...(role ? [`For the role ${role}:`] : []), ...demands.map((demand) => demand.text)].join(' '),
      resource,
      operations,
      subresources,
      judge(review) {
        const { agent } = review;
        if ((role ?? agent.role) !== agent.role) return undefined;
        const refusalReason = demands.reduce<string | undefined>(
          (found, demand) => found ?? demand.refusalReason(review),
          undefined,
        );
        return forbiddenIf(refusalReason && forAgent(message ?? refusalReason, agent.name));
      },
    };
    return { rule, reads: demands.flatMap(({ reads = [] }) => reads) };
  });
}

/** The plug-in's webhooks, or else one of seedgate's. The file's rules and the built-in ones join the first. */
export function webhooksOf(
  own: readonly CompiledAdmission[],
  ofPlugin: readonly AdmissionWebhook[],
  builtIn: (others: readonly AdmissionRule[]) => AdmissionRule[],
): AdmissionWebhook[] {
  const [first = confiningWebhook([]), ...others] = ofPlugin;
  for (const { rule, entry } of own) {
    const isTaken = first.rules.some(({ id, resource }) => id === rule.id && resource.kind === rule.resource.kind);
    if (isTaken) throw entry.location.error(`the plug-in has ${labelOf(entry)}; choose another id`);
  }
  const rules = [...first.rules, ...own.map(({ rule }) => rule)];
  return [{ ...first, rules: [...rules, ...builtIn(rules)] }, ...others];
}

function ownName({ names: given, location }: RuleEntry, resource: ApiResource, context: Context): Demand | undefined {
  if (!given) return undefined;
  const names = parseNames(given, resource, context, location.at('names'));
  const listed = names.map(({ text }) => text).join(' or ');
  return {
    text: `It is named ${listed}.`,
    reads: ['metadata.name', ...(names.some(({ isAnywhere }) => isAnywhere) ? [] : ['metadata.namespace'])],
    refusalReason: ({ request, agent }) =>
      isNamed(names, request, agent.name)
        ? undefined
        : `this agent may ${request.operation.toLowerCase()} ${resource.plural} only named ${listed}`,
  };
}

function fewChanges({ mayChange, operations, location }: RuleEntry, { kind }: ApiResource): Demand | undefined {
  if (!mayChange) return undefined;
  if (operations.join() !== 'UPDATE') throw location.at('mayChange').error('goes with "operations: [UPDATE]" alone');
  for (const [path, at] of location.at('mayChange').each(mayChange)) {
    if (checkedPath(path, at).includes('[]')) throw at.error('cannot name a part of a list; use requires');
  }
  // The API server raises the generation along with anything outside the metadata.
  const paths = mayChange.every((path) => path.startsWith('metadata'))
    ? mayChange
    : [...mayChange, 'metadata.generation'];
  const what = mayChange.length > 0 ? `nothing but ${mayChange.join(', ')}` : 'nothing';
  return {
    text: `It changes ${what}.`,
    refusalReason: ({ request }) =>
      changesOnly(request, paths) ? undefined : `an agent may change ${what} of a ${kind}`,
  };
}

function condition({ requires, operations, location }: RuleEntry, { expressions }: Context): Demand | undefined {
  if (requires === undefined) return undefined;
  const expression = expressions.compile(requires, INPUTS, location.at('requires'));
  for (const [input, operation] of [
    ['object', 'DELETE'],
    ['oldObject', 'CREATE'],
  ] as const) {
    if (operations.join() === operation && pathsUnder(input, expression.reads).length > 0) {
      throw location.at('requires').error(`a ${operation} has no ${input}, so every one would be refused`);
    }
  }
  const source = requires.trim().replaceAll(/\s+/g, ' ');
  return {
    text: `It meets ${source}.`,
    reads: [
      ...pathsUnder('object', expression.reads),
      ...pathsUnder('request', expression.reads).map((path) => `metadata.${path}`),
    ],
    refusalReason({ request, agent: { name: agent, role } }) {
      const { object, oldObject, operation, subresource, namespace, name } = request;
      const values = { object, oldObject, request: { operation, subresource, namespace, name }, agent, role };
      try {
        return holds(expression, values) ? undefined : `the object must meet ${source}`;
      } catch (error) {
        return `the condition ${source} failed: ${messageOf(error)}`;
      }
    },
  };
}
