import { builtInRules } from '../../admission/built-in-rules.js';
import { requireFields } from '../../policy/field-reads.js';
import type { Profile } from '../../policy/profile.js';
import { environmentWith } from '../cel/environment.js';
import { Expressions } from '../cel/expressions.js';
import { fieldReadsOf } from '../field-reads.js';
import { checkReferences, warningsOf, type Parts } from '../lint.js';
import type { LoadedProfile } from '../load.js';
import { refuseOpenEntries } from '../open-entries.js';
import type { Plugin } from '../plugin.js';
import type { Sections } from '../sections.js';
import { compileAdmission, webhooksOf } from './admission.js';
import { withAlarms } from './alarms.js';
import type { Context } from './context.js';
import { compileEdges, watchedKindsOf } from './edges.js';
import { compileGrants, rulesOf } from './grants.js';
import { compileHardening, useLimitsOf } from './hardening.js';
import { compileIdentity } from './identity.js';
import { Kinds } from './kinds.js';
import { compileStockBindings } from './stock-bindings.js';

const AUTHORIZATION_PATH = '/webhooks/auth/seed';

/** Throws at the first mistake, with its file and line. A built-in profile has no `file`, and a test lints it. */
export function compileProfile(
  sections: Sections,
  plugin: Plugin,
  option: (name: string) => string,
  file: string | undefined,
): LoadedProfile {
  const { name, agentKind, variables } = sections;
  const options = new Map([...sections.options.keys()].map((key) => [key, option(key)]));
  const kinds = new Kinds(sections);
  const agentKindPlace = sections.place.at('agentKind');
  if (kinds.vertexKind(agentKind, agentKindPlace).resource?.namespaced)
    throw agentKindPlace.error('must be cluster-scoped');
  const environment = environmentWith(plugin.functions ?? {}, (user) => identity.agentOf(user));
  const expressions = new Expressions(environment, variables, options, (kind, at) => kinds.resourceInGraph(kind, at));
  const context: Context = { sections, plugin, options, kinds, expressions };

  const identity = compileIdentity(context);
  const grants = compileGrants(sections.grants, context);
  const edges = compileEdges(context);
  const hardening = compileHardening(edges, context);
  const profile: Profile = {
    name,
    file,
    agentKind,
    agentResource: kinds.vertexKind(agentKind, agentKindPlace).resource,
    identity,
    rules: rulesOf(
      grants,
      hardening.flatMap((rule) => rule.grants),
      context,
    ),
    watched: withAlarms(watchedKindsOf(edges, context), context),
    useLimits: useLimitsOf(hardening, edges),
    hardening,
    authorizationPath: AUTHORIZATION_PATH,
    histogramPrefix: plugin.histograms?.prefix ?? 'seedgate',
    facts: plugin.facts,
    stockBindings: compileStockBindings(sections),
  };
  const ownAdmission = compileAdmission(context);
  const pluginOption = (key: string): string => sections.place.at('plugin').find(options, key, 'option');
  const ofPlugin = plugin.admission?.(profile, pluginOption) ?? [];
  const references = plugin.references?.(profile, pluginOption);
  const admission = webhooksOf(ownAdmission, ofPlugin, (others) => builtInRules(profile, others, references));

  const written = [...ofPlugin.flatMap(({ rules }) => rules), ...ownAdmission.map(({ rule }) => rule)];
  const parts: Parts = { sections, identity, grants, edges, hardening, ownAdmission, admission: written };
  checkReferences(parts);
  if (file) refuseOpenEntries(context);
  return {
    ...profile,
    admission,
    fieldReads: file ? requireFields(fieldReadsOf(context), () => undefined) : [],
    options: Object.fromEntries(sections.options),
    warnings: file ? warningsOf(parts) : [],
  };
}
