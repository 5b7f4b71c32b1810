import type { Agent, Grant, RefusalRule, ResourceRule } from '../../core/authorizer/policy.js';
import { covers } from '../../core/authorizer/rule-table.js';
import type { ResourceAttributes } from '../../kube/reviews.js';
import type { Context } from './context.js';
import { compileGrants } from './grants.js';

type Rule = Omit<ResourceRule, 'refusalRules'>;

interface Alternative {
  readonly setting: string;
  readonly grants: readonly Grant[];
}

/** Has a refusal name the settings under which the rule would have a grant for the request. */
export function withOptionAdvice(refusalRules: readonly RefusalRule[], rule: Rule, context: Context): RefusalRule[] {
  let alternatives: Alternative[] | undefined;
  const adviceFor = (asked: ResourceAttributes, agent: Agent): string => {
    const fits = ({ grants }: Pick<Alternative, 'grants'>): boolean => grants.some((one) => covers(one, asked, agent));
    // Where a grant fits already, the graph is what stands in the way.
    if (fits(rule)) return '';
    alternatives ??= alternativesTo(rule, context);
    const settings = alternatives.filter(fits).map(({ setting }) => setting);
    return settings.length > 0 ? `; --profile-option ${settings.join(' or ')} has a grant for this` : '';
  };
  return refusalRules.map((one) => ({
    ...one,
    reason: (asked, agent) => one.reason(asked, agent) + adviceFor(asked, agent),
  }));
}

function alternativesTo({ resource, role }: Rule, context: Context): Alternative[] {
  const { sections, kinds, options } = context;
  const entries = sections.grants.filter(
    (entry) => entry.role === role && kinds.resource(entry.kind, entry.location) === resource,
  );
  return [...sections.options].flatMap(([name, { choices = [] }]) =>
    choices
      .filter((value) => value !== options.get(name))
      .map((value) => {
        const changed = { ...context, options: new Map(options).set(name, value) };
        // One by one, since two entries may clash under options that nobody has set.
        const grants = entries.flatMap((entry) => compileGrants([entry], changed)).map(({ grant }) => grant);
        return { setting: `${name}=${value}`, grants };
      }),
  );
}
