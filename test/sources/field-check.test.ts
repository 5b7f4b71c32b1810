import { expect } from 'chai';
import { ApiError } from '../../src/kube/client/errors.js';
import { FieldChecker } from '../../src/sources/field-check.js';
import { Offline } from '../support/offline.js';
import { eventually } from '../support/processes.js';
import { acme } from '../support/profile-files.js';

// What a real hub does not do on demand. test/cluster/node-agents.test.ts has the rest.
describe("serve's check of a profile's fields", () => {
  const SERVED = { '/apis/acme.example/v1': { resources: [{ name: 'backups' }] } };
  const patch = { verb: 'patch', group: 'acme.example', resource: 'backups', namespace: 'ops', name: 'db' };
  let stop: AbortController;
  afterEach(() => stop.abort());

  /** The hub has these documents, or answers with their status, and has no other. */
  function follow(documents) {
    const offline = new Offline(
      acme({
        grants: [{ kind: 'Backup', id: 'all', verbs: ['patch'] }],
        admission: [{ kind: 'Backup', id: 'rule', operations: ['UPDATE'], mayChange: ['spec.site'] }],
      }),
    );
    const call = async ({ path }) => {
      const answer = documents[path] ?? 404;
      if (typeof answer === 'number') throw new ApiError(answer, `status ${answer}`);
      return answer;
    };
    const state = { isFollowed: false, told: '', verdict: () => offline.decide('east', patch).verdict };
    const log = { warn: (...words) => (state.told += JSON.stringify(words)) };
    stop = new AbortController();
    const checker = new FieldChecker(offline.profile.fieldReads, { call }, log, () => undefined);
    offline.authorizer.awaitsSchema = (asked) => checker.holdsBack(asked);
    void checker.untilChecked(stop.signal).then(() => (state.isFollowed = true));
    return state;
  }

  it('goes on where the hub is too old to publish schemas, and says what it did not check', async () => {
    const state = follow(SERVED);
    await eventually(() => expect(state.isFollowed).to.equal(true));
    expect(state.told).to.include('no schema describes them: Backup (spec.site)');
    expect(state.verdict()).to.equal('allow');
  });

  for (const [documents, cause] of [
    [{ '/openapi/v3': 403 }, 'status 403'],
    [{ '/openapi/v3': {}, '/openapi/v3/apis/acme.example/v1': 503 }, 'status 503'],
    [{ '/openapi/v3': {} }, 'not published yet'],
  ]) {
    it(`waits for the schema of a served kind: ${cause}`, async () => {
      const state = follow({ ...SERVED, ...documents });
      await eventually(() => expect(state.told).to.include(cause));
      expect([state.isFollowed, state.verdict()]).to.deep.equal([false, 'unavailable']);
    });
  }

  it('holds back only the writes to a kind that is not served yet', async () => {
    const state = follow({ '/openapi/v3': {} });
    await eventually(() => expect(state.isFollowed).to.equal(true));
    expect(state.verdict()).to.equal('unavailable');
  });
});
