import { expect } from 'chai';
import { departures, recording } from '../../support/conformance.js';
import { Offline } from '../../support/offline.js';

describe("Gardener's recorded answers", () => {
  for (const [profile, decisions] of [
    ['gardener-1.71', 25_519],
    ['gardener-1.149', 30_771],
  ] as const) {
    for (const hardening of ['off', 'audit'] as const) {
      it(`are all given by one running ${profile} graph with hardening ${hardening}`, async () => {
        const { callers, steps } = recording(profile);
        const offline = new Offline(profile, hardening);
        let asked = 0;
        const decide = (caller, ask) => {
          asked++;
          const { verdict, reason } = offline.decide(caller, ask);
          return { allowed: verdict === 'allow', reason };
        };
        for (const { changes, answers } of steps) {
          for (const change of changes) {
            if (change.apply) offline.apply(change.apply);
            else offline.delete(change.delete);
          }
          expect(await departures(callers, answers, decide)).to.deep.equal([]);
        }
        expect(asked).to.equal(decisions);
        expect(offline.warnings).to.deep.equal([]);
      });
    }
  }
});
