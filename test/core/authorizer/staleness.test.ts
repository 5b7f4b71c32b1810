import { expect } from 'chai';
import { kindOf, partsOf } from '../../../src/core/graph/vertex.js';
import { knownAgents } from '../../../src/query/context.js';
import { exampleFleet } from '../../support/example-fleet.js';
import { managedSeed, onSecret, secretBinding, seed, shoot } from '../../support/gardener.js';
import { Offline } from '../../support/offline.js';

function questionsAbout(fleet: Offline) {
  const vertices = fleet.populator.graph.vertices();
  return fleet.profile.rules.flatMap(({ resource: { group, plural, kind } }) =>
    [
      ...vertices.filter((key) => kindOf(key) === kind).map(partsOf),
      { namespace: knownAgents(fleet)[0], name: 'unheard-of' },
    ].flatMap(({ namespace, name }) =>
      ['get', 'create', 'update', 'delete'].map((verb) => ({ verb, group, resource: plural, namespace, name })),
    ),
  );
}

describe('answers while one kind is not synced', () => {
  for (const profile of ['gardener-1.71', 'gardener-1.149', 'karmada', 'ocm']) {
    it(`are right or unavailable in ${profile}, whether the graph has too few or too many of that kind`, () => {
      const wrong = [];
      const counts = { allow: 0, 'no-opinion': 0, unavailable: 0 };
      for (const mode of ['audit', 'enforce'] as const) {
        const whole = exampleFleet(profile, mode);
        const [questions, agents] = [questionsAbout(whole), knownAgents(whole)];
        for (const [type, store] of whole.stores) {
          const lacking = exampleFleet(profile, mode);
          for (const object of store.values()) lacking.stores.get(type).delete(object);
          const cases = [
            [lacking, whole, 'unknown'],
            [whole, lacking, 'unknown'],
            [lacking, whole, 'behind'],
            [lacking, whole, 'unserved'],
          ];
          for (const [view, truth, syncState] of cases) {
            view.syncStates.set(type.split(' ')[1], syncState);
            for (const question of questions) {
              for (const agent of agents) {
                const { verdict } = view.decide(agent, question);
                counts[verdict]++;
                const mustBeRight = syncState === 'unknown' ? verdict !== 'unavailable' : verdict === 'allow';
                if (mustBeRight && verdict !== truth.decide(agent, question).verdict)
                  wrong.push({ type, syncState, agent, question });
              }
            }
            view.syncStates.clear();
          }
        }
      }
      expect(wrong.slice(0, 5)).to.deep.equal([]);
      expect(Math.min(...Object.values(counts))).to.be.above(0);
    });
  }

  describe("on Gardener's kinds", () => {
    const fleetWith = (kind, syncState) => {
      const fleet = new Offline('gardener-1.71').apply(
        seed('aws'),
        seed('gcp'),
        secretBinding('web'),
        shoot('web', 'aws'),
      );
      fleet.syncStates.set(kind, syncState);
      return fleet;
    };
    const onShoot = {
      verb: 'patch',
      group: 'core.gardener.cloud',
      resource: 'shoots',
      namespace: 'garden-dev',
      name: 'web',
    };
    const verdicts = (fleet) =>
      [
        ['aws', onSecret('get', 'web')],
        ['gcp', onSecret('get', 'web')],
        ['gcp', onSecret('delete', 'unheard-of')],
        ['gcp', onShoot],
      ].map(([agent, question]) => fleet.decide(agent, question).verdict);

    const expected = [
      ['Bastion', 'unknown', ['allow', 'no-opinion', 'allow', 'no-opinion']],
      ['ServiceAccount', 'unknown', ['allow', 'unavailable', 'unavailable', 'no-opinion']],
      ['SecretBinding', 'unknown', ['unavailable', 'unavailable', 'unavailable', 'no-opinion']],
      ['Shoot', 'unknown', ['unavailable', 'unavailable', 'unavailable', 'unavailable']],
      ['Shoot', 'behind', ['allow', 'no-opinion', 'unavailable', 'no-opinion']],
      ['Bastion', 'behind', ['allow', 'no-opinion', 'allow', 'no-opinion']],
      ['Bastion', 'unserved', ['allow', 'no-opinion', 'unavailable', 'no-opinion']],
    ];
    for (const [kind, syncState, wanted] of expected) {
      it(`leave out only what can rest on ${kind}, when that is ${syncState}`, () => {
        expect(verdicts(fleetWith(kind, syncState))).to.deep.equal(wanted);
      });
    }

    it("do not open a ManagedSeed's bootstrap window for want of a Seed that may only be unseen", () => {
      const fleet = new Offline('gardener-1.71').apply(
        shoot('host', 'aws', {}, 'garden'),
        managedSeed('child', 'host'),
      );
      const token = fleet.populator.graph.vertices().find((key) => key.startsWith('Secret:kube-system/'));
      const question = onSecret('get', partsOf(token).name, 'kube-system');
      expect(fleet.decide('aws', question).verdict).to.equal('allow');
      fleet.syncStates.set('Seed', 'unserved');
      expect(fleet.decide('aws', question).verdict).to.equal('unavailable');
    });
  });
});
