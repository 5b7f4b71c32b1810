import type { SourceDocument } from '../kube/manifest-files.js';
import { Place, type Placed } from './place.js';
import type { EntryOf, ListSection, ProfileDocument } from './schema.js';

type MapSection = 'options' | 'kinds' | 'watch' | 'variables' | 'needs';
type Lists = { readonly [Section in ListSection]: readonly Placed<EntryOf<Section>>[] };
type Maps = {
  readonly [Section in MapSection]: ReadonlyMap<string, Placed<NonNullable<ProfileDocument[Section]>[string]>>;
};

/** A profile file joined with the one that it extends. Every entry knows its place. */
export interface Sections extends Lists, Maps {
  readonly name: string;
  readonly place: Place;
  readonly plugin: string | undefined;
  /** That of the file which names the plug-in. */
  readonly pluginDepth: number;
  readonly agentKind: string;
  readonly virtualKinds: readonly [string, Place][];
  readonly stockBindings: NonNullable<ProfileDocument['stockBindings']>;
}

interface Entry {
  readonly id: string;
  readonly kind?: string;
  readonly on?: string;
  readonly role?: string | undefined;
  readonly if?: object | undefined;
  readonly replaces?: true | undefined;
  readonly adds?: true | undefined;
}

export function sectionsOf(source: SourceDocument, document: ProfileDocument, base?: Sections): Sections {
  const place = new Place(source, base ? base.place.depth + 1 : 0);
  for (const key of ['plugin', 'agentKind'] as const) {
    if (base?.[key] !== undefined && document[key] !== undefined)
      throw place.at(key).error(`comes from ${base.name}, so leave it out`);
  }
  const agentKind = document.agentKind ?? base?.agentKind;
  if (agentKind === undefined) throw place.at('agentKind').error('is required');

  const map = <T>(
    key: MapSection,
    own: Record<string, T> = {},
    inherited?: ReadonlyMap<string, Placed<T>>,
  ): Map<string, Placed<T>> => {
    const joined = new Map(inherited);
    for (const [name, value] of Object.entries(own)) {
      // A kind of another API group would inherit the paths of its namesake, and a variable would change rules unseen.
      if (joined.has(name)) throw place.at(key, name).error('is taken in the extended profile');
      joined.set(name, { ...value, place: place.at(key, name) });
    }
    return joined;
  };
  return {
    name: document.name,
    place,
    plugin: document.plugin ?? base?.plugin,
    pluginDepth: base?.plugin ? base.pluginDepth : place.depth,
    agentKind,
    virtualKinds: [...(base?.virtualKinds ?? []), ...place.at('virtualKinds').each(document.virtualKinds)],
    stockBindings: [...(base?.stockBindings ?? []), ...(document.stockBindings ?? [])],
    options: map('options', document.options, base?.options),
    kinds: map('kinds', document.kinds, base?.kinds),
    watch: map('watch', document.watch, base?.watch),
    variables: map('variables', document.variables, base?.variables),
    needs: map('needs', document.needs, base?.needs),
    identities: joinList(place.at('identities'), document.identities, base?.identities),
    grants: joinList(place.at('grants'), document.grants, base?.grants),
    edges: joinList(place.at('edges'), document.edges, base?.edges),
    admission: joinList(place.at('admission'), document.admission, base?.admission),
    hardening: joinList(place.at('hardening'), document.hardening, base?.hardening),
    alarms: joinList(place.at('alarms'), document.alarms, base?.alarms),
  };
}

/** How files and messages name an entry. Ids need differ only within one kind and role. */
export function labelOf({ id, on, kind = on, role }: Entry): string {
  return kind === undefined ? id : `${kind}/${id}${role === undefined ? '' : ` for the role ${role}`}`;
}

/** A replacement must say that it is one: else a misspelt id would leave the old entry in force. */
function joinList<T extends Entry>(list: Place, own: T[] = [], inherited: readonly Placed<T>[] = []): Placed<T>[] {
  const entries = list.all(own);
  const labels = inherited.map(labelOf);
  for (const entry of entries) {
    const label = labelOf(entry);
    const aim = entry.replaces ? 'replace' : entry.adds && 'add to';
    if (entry.replaces && entry.adds) throw entry.place.error('either replaces or adds');
    if (aim && !labels.includes(label)) throw entry.place.error(`there is no ${label} to ${aim}`);
    if (!aim && labels.includes(label)) {
      throw entry.place.error(`the extended profile has ${label}; choose another id, or add "replaces: true"`);
    }
  }
  const kept = inherited.flatMap((old, index) => {
    const replacements = entries.filter((entry) => entry.replaces && labelOf(entry) === labels[index]);
    const [first, second] = replacements;
    if (!first) return [old];
    if (first.if && !second && !old.if)
      throw first.place
        .at('if')
        .error(`would leave the other values without ${labelOf(old)}; replace it for those too`);
    return labels.indexOf(labelOf(old)) === index ? replacements : [];
  });
  return [...kept, ...entries.filter(({ replaces }) => !replaces)];
}
