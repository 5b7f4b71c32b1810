import { expect } from 'chai';
import { partsOf } from '../../src/core/graph/vertex.js';
import { qualifiedResource } from '../../src/kube/objects.js';
import { resourceAttributes } from '../../src/kube/reviews.js';
import { STANDARD_VERBS } from '../../src/kube/verbs.js';
import { access } from '../../src/query/access.js';
import { knownAgents } from '../../src/query/context.js';
import { explain } from '../../src/query/explain.js';
import { whoCan } from '../../src/query/who-can.js';
import { accessAnswer, parseAccessReview } from '../../src/server/access-review.js';
import { recording } from '../support/conformance.js';
import { exampleFleet } from '../support/example-fleet.js';
import { fileWith } from '../support/logs.js';
import { Offline } from '../support/offline.js';
import { accessReview, Server } from '../support/server.js';

/** The webhook's own steps from body to answer, without the socket. */
function webhookOf({ authorizer }: Offline) {
  return (caller, ask) => {
    const review = parseAccessReview(accessReview(caller, ask));
    return JSON.parse(accessAnswer(review, authorizer.authorize(review))).status.allowed;
  };
}

/** Where explain, who-can or access says something else than the webhook, for the known agents and one more. */
async function disagreements(fleet: Offline, asks, webhook = webhookOf(fleet)) {
  const names = [...knownAgents(fleet), 'unknown-seed'];
  const callers = names.map((name) => fleet.profile.identity.userOf(name));
  const reaches = await Promise.all(callers.map((caller) => access(fleet, caller)));
  const found = [];
  let allows = 0;
  for (const ask of asks) {
    const attributes = resourceAttributes(ask);
    const { verb, group, subresource } = attributes;
    const resource = qualifiedResource(attributes.resource, group);
    const { agents, unknownAgents } = await whoCan(fleet, { attributes, notes: [] });
    const answers = await Promise.all(callers.map((caller) => webhook(caller, ask)));

    for (const [index, allowed] of answers.entries()) {
      const why = explain(fleet, callers[index], { attributes, notes: [] });
      const listed = agents.find((agent) => agent.name === names[index]);
      const { objects, general } = reaches[index];
      const row = objects.find((entry) => entry.object === why.object && entry.resource === resource);
      const inRow = (subresource === '' ? row?.verbs : row?.subresources[subresource])?.includes(verb) ?? false;
      const inGeneral = general.some((right) => right.resource === resource && right.rule === why.rule);
      const isUnknown = names[index] === 'unknown-seed';
      // The name of an agent that the graph does not know cannot be read back from a hash of it.
      const isBeyondGuessing = isUnknown && why.rule === 'secrets/own-bootstrap-token';
      const checks = {
        explain: (why.decision === 'allow') === allowed,
        whoCan: (listed !== undefined || (isUnknown && unknownAgents) || isBeyondGuessing) === allowed,
        path: !listed || JSON.stringify(listed.path) === JSON.stringify(why.path),
        access: allowed ? inRow || inGeneral : !inRow,
      };
      allows += Number(allowed);
      if (!Object.values(checks).every(Boolean)) found.push({ agent: names[index], ask, rule: why.rule, checks });
    }
  }
  expect(allows).to.be.above(0);
  return found.slice(0, 5);
}

describe('the webhook, explain, who-can and access', () => {
  for (const profile of ['gardener-1.71', 'gardener-1.149']) {
    for (const hardening of ['audit', 'enforce'] as const) {
      it(`agree at every step of the recorded ${profile} hub under ${hardening}`, async () => {
        const fleet = new Offline(profile, hardening);
        for (const { changes, answers } of recording(profile).steps) {
          for (const change of changes) {
            if (change.apply) fleet.apply(change.apply);
            else fleet.delete(change.delete);
          }
          expect(
            await disagreements(
              fleet,
              answers.map(({ ask }) => ask),
            ),
          ).to.deep.equal([]);
        }
      });
    }
  }

  it('agree when the webhook is a running server', async () => {
    const [{ changes, answers }] = recording('gardener-1.149').steps;
    const items = changes.map(({ apply }) => apply);
    const fleet = new Offline('gardener-1.149').apply(...items);
    fleet.now = Date.now();
    const dump = fileWith(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }), 'dump.json');
    const server = await Server.prepare();
    try {
      await server.start(['--profile=gardener-1.149', '--hardening=audit', `--from-files=${dump}`]);
      const webhook = async (caller, ask) => (await server.ask(caller, ask)) === 'allow';
      const asks = answers.map(({ ask }) => ask).filter(({ resource }) => resource === 'secrets');
      expect(await disagreements(fleet, asks, webhook)).to.deep.equal([]);
    } finally {
      await server.stop();
    }
  });

  for (const profile of ['ocm', 'karmada']) {
    it(`agree on every verb, subresource and object of the ${profile} example`, async () => {
      const fleet = exampleFleet(profile);
      const objects = [
        { namespace: '', name: '' },
        { namespace: 'shop', name: '' },
        ...fleet.populator.graph.vertices().map(partsOf),
      ];
      const asks = fleet.profile.rules.flatMap(({ resource: { group, version, plural }, grants }) =>
        [...new Set(grants.flatMap((grant) => grant.subresources))].flatMap((subresource) =>
          [...STANDARD_VERBS, 'renew'].flatMap((verb) =>
            objects.map(({ namespace, name }) => ({
              verb,
              group,
              version,
              resource: plural,
              subresource,
              namespace,
              name,
            })),
          ),
        ),
      );
      expect(await disagreements(fleet, asks)).to.deep.equal([]);
    });
  }
});
