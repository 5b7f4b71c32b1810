import { expect } from 'chai';
import fc from 'fast-check';
import { partsOf } from '../../../src/core/graph/vertex.js';
import { pathsForEdgesOf } from '../../../src/core/populator/edge-rules.js';
import { apiVersionOf } from '../../../src/kube/objects.js';
import { PROFILE_NAMES, profileNamed } from '../../../src/products/index.js';
import { OfflineAdmission } from '../../support/offline-admission.js';
import { ACME, acme } from '../../support/profile-files.js';
import { runs } from '../../support/runs.js';

// Objects and writes are drawn from the fields that a profile reads, so this runs on any: WIDENING_PROFILE=my.yaml

const RUNS = Number(process.env.WIDENING_RUNS ?? runs(15));
const SEED = Number(process.env.WIDENING_SEED ?? 1);
const AGENTS = ['east', 'west'];
const VERBS = ['get', 'list', 'create', 'patch', 'update', 'delete'];
const names = fc.constantFrom(...AGENTS, 'a');
const namespaces = fc.constantFrom('east', 'east', 'garden');

function valuesOf(path: string) {
  if (/namespace$/.test(path)) return namespaces;
  if (/kind$/.test(path)) return fc.constant('Secret');
  if (/apiVersion$/.test(path)) return fc.constant('v1');
  return fc.oneof({ arbitrary: names, weight: 8 }, { arbitrary: fc.constantFrom(true, undefined), weight: 1 });
}

function withField(holder, [step, ...rest]: string[], value) {
  if (step === undefined) return value;
  if (step === '[]') return [withField(holder?.[0], rest, value)];
  const key = step.replace(/^\[|\]$/g, '');
  return { ...(typeof holder === 'object' && holder), [key]: withField(holder?.[key], rest, value) };
}

/** Each is an object's name and some fields to set. Without fields, it is a deletion. */
function writesTo({ watched }, isDense: boolean) {
  return fc.oneof(
    ...watched.map((kind) => {
      const paths = [...new Set(pathsForEdgesOf(kind).map((path) => path.replace(/\.\*$/, '')))].filter(
        (path, _, all) => !/^metadata\.name(space)?$/.test(path) && !all.some((other) => other.startsWith(`${path}.`)),
      );
      const fields = fc
        .subarray(paths, isDense ? { minLength: paths.length >> 1 } : { maxLength: Math.min(paths.length, 2) })
        .chain((chosen) => fc.tuple(...chosen.map((path) => fc.tuple(fc.constant(path), valuesOf(path)))));
      const metadata = fc.record({ name: names, ...(kind.resource.namespaced && { namespace: namespaces }) });
      return fc.record({ resource: fc.constant(kind.resource), metadata, fields: fc.option(fields, { freq: 10 }) });
    }),
  );
}

/** Whether an agent may make each request, for these vertices. */
function rightsOn(hub, vertices): Set<string> {
  const rights = new Set<string>();
  for (const key of vertices) {
    const { kind, namespace, name } = partsOf(key);
    const { group, plural: resource } = hub.profile.rules.find((rule) => rule.resource.kind === kind)?.resource ?? {};
    // An agent holds the object of its own name as soon as anything mentions that.
    for (const agent of AGENTS.filter((one) => resource && key !== `${hub.profile.agentKind}:${one}`)) {
      for (const verb of VERBS) {
        const { verdict, dependsOnAbsence } = hub.decide(agent, { verb, group, resource, namespace, name });
        if (verdict === 'allow' && !dependsOnAbsence) rights.add(`${agent} ${verb} ${key}`);
      }
    }
  }
  return rights;
}

const uncheckedEdgesOf = ({ populator: { graph } }) =>
  graph
    .vertices()
    .flatMap((key) => graph.edgesFrom(key))
    .filter(({ label }) => label.unchecked);

/** Stores the hub's objects, and then those of east's writes that the built-in rule admits. */
async function play(profile, stored, writes, counts) {
  const [hub, lagging] = [0, 1].map(() => new OfflineAdmission(profile, { only: ({ id }) => id === 'new-references' }));
  const objects = new Map();
  for (const [index, { resource, metadata, fields }] of [...stored, ...writes].entries()) {
    const key = `${resource.kind}:${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`;
    const old = objects.get(key);
    const blank = { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata: { ...metadata } };
    const object = fields?.reduce(
      (sofar, [path, value]) => withField(sofar, path.match(/\[[^\]]*\]|[^.[]+/g), value),
      old ?? blank,
    );
    if (!old && !object) continue;
    const isAgents = index >= stored.length;
    if (isAgents) {
      const { rule, verdict } = await hub.admit({ object, old });
      if (verdict !== 'allow') counts.refused++;
      if (verdict !== 'allow' || rule === 'unmatched') continue;
    }
    const store = (one) => (object ? one.apply(object) : one.delete(old));
    const [exempt, edges] = [uncheckedEdgesOf(hub), hub.edges()];
    objects.set(key, object);
    store(hub);
    if (isAgents && uncheckedEdgesOf(hub).every((edge) => exempt.includes(edge))) {
      if (hub.edges().some((edge) => !edges.includes(edge))) counts.admitted++;
      const vertices = hub.populator.graph.vertices();
      const had = rightsOn(lagging, vertices);
      const isMade = (right) => !old && right.startsWith('east ') && right.endsWith(` ${key}`);
      const gained = [...rightsOn(hub, vertices)].filter((right) => !had.has(right) && !isMade(right));
      expect(gained, `by writing ${JSON.stringify(object ?? key)}`).to.deep.equal([]);
    }
    store(lagging);
  }
}

const historiesOf = (profile) =>
  fc.tuple(
    fc.constant(() => profile),
    fc.array(writesTo(profile, true), { minLength: 10, maxLength: 25, size: 'max' }),
    fc.array(writesTo(profile, false), { minLength: 20, maxLength: 40, size: 'max' }),
  );

const NAMESPACED = ['Backup', 'Pool', 'Secret'];
const end = (field) =>
  fc.constantFrom(`Site:{spec.${field}}`, ...NAMESPACED.map((kind) => `${kind}:{namespace}/{spec.${field}}`));
const randomEdge = fc.record(
  {
    on: fc.constantFrom('Backup', 'Pool'),
    use: fc.constantFrom('read', 'finalizers', 'write', 'write'),
    ends: fc.oneof(
      fc.record({ from: end('a') }),
      fc.record({ to: end('b') }),
      fc.record({ from: end('c'), to: end('a') }),
    ),
    when: fc.constantFrom(
      "object.spec.d == 'a'",
      "hub.get('Pool', object.metadata.namespace, 'a').?spec.?d.hasValue()",
    ),
  },
  { requiredKeys: ['on', 'use', 'ends'] },
);
const randomProfile = fc.array(randomEdge, { minLength: 2, maxLength: 5 }).map((edges) =>
  acme({
    kinds: { ...ACME.kinds, Pool: { ...ACME.kinds.Backup, plural: 'pools' } },
    edges: [{ on: 'Backup', use: 'write', ends: { to: 'Site:{spec.site}' } }, ...edges].map(
      ({ ends, ...edge }, index) => ({
        id: `e${index}`,
        ...edge,
        ...ends,
      }),
    ),
    grants: [...NAMESPACED, 'Site'].flatMap((kind) => [
      { kind, id: 'path', verbs: ['get', 'patch', 'delete'], needs: 'path' },
      ...(kind === 'Secret' ? [] : [{ kind, id: 'create', verbs: ['create'] }]),
    ]),
  }),
);

describe("an agent's writes that the built-in rule admits", () => {
  const check = async (histories, numRuns) => {
    const counts = { admitted: 0, refused: 0 };
    const property = fc.asyncProperty(histories, ([profile, stored, writes]) =>
      play(profile(), stored, writes, counts),
    );
    await fc.assert(property, { seed: SEED, numRuns, endOnFailure: true });
    return counts;
  };

  it('give nobody a right, under random profiles', async function () {
    this.timeout(60_000 + RUNS * 2_000);
    const { admitted, refused } = await check(randomProfile.chain(historiesOf), RUNS * 8);
    expect(Math.min(admitted, refused)).to.be.greaterThan(RUNS);
  });

  const files = process.env.WIDENING_PROFILE ?? PROFILE_NAMES;
  for (const file of [files].flat()) {
    it(`give nobody a right, under ${file.split('/').at(-1)}`, async function () {
      this.timeout(60_000 + RUNS * 2_000);
      await check(historiesOf(profileNamed(file)), RUNS);
    });
  }
});
