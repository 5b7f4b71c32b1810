import { expect } from 'chai';
import { matches } from '../../src/core/admission/rules.js';
import { recorded, RecordedHub } from '../support/recordings.js';

// test/fixtures/recordings/README.md says what the data is.

const OPERATIONS = { create: 'CREATE', update: 'UPDATE', patch: 'UPDATE', delete: 'DELETE' };
const APPROVED = { 'approved-references': 'garden/backup-{seed}+garden/dns-{seed}+garden/seed-{seed}' };

/** Each request of a recording, with the hub and the clock as they were when it came. */
function* requestsTo(hub: RecordedHub, product: string) {
  for (const [index, step] of recorded(`${product}/steps.jsonl.gz`).entries()) {
    if (step.put) hub.apply(step.put);
    else if (step.delete) hub.delete(step.delete);
    else {
      if (step.time) hub.now = Date.parse(step.time);
      const { user, verb, resource, subresource, namespace, name } = step.request;
      yield {
        ...step,
        text: `${index + 1}: ${user} ${verb} ${resource}/${subresource} ${namespace}/${name}`,
      };
    }
  }
}

function isAllowed(hub: RecordedHub, { user, groups, fieldSelector, labelSelector, ...attributes }): boolean {
  const raw = (rawSelector) => rawSelector && { rawSelector };
  return hub.allows(
    { user, groups },
    { ...attributes, fieldSelector: raw(fieldSelector), labelSelector: raw(labelSelector) },
  );
}

/** What the API server sent the webhook for a write, if it sent anything and the recording has the objects. */
function reviewOf(hub: RecordedHub, webhook, { request, object }) {
  const { user, groups, verb, group, version, resource, subresource, namespace } = request;
  const operation = OPERATIONS[verb];
  const rule = webhook.rules.find((candidate) => matches(candidate, { group, resource, subresource, operation }));
  if (!rule || (operation !== 'DELETE' && !object)) return undefined;
  const oldObject = operation === 'CREATE' ? undefined : hub.stored(rule.resource.kind, namespace, request.name);
  if (operation !== 'CREATE' && !oldObject) return undefined;
  return {
    uid: 'recorded',
    userInfo: { username: user, groups },
    resource: { group, version, resource },
    subResource: subresource,
    namespace,
    name: request.name,
    operation,
    object,
    oldObject,
  };
}

describe('the recordings of real agents', () => {
  const realNow = Date.now;
  afterEach(() => (Date.now = realNow));

  for (const [product, hardening, options, questions, writes] of [
    ['gardener-1.71', 'off', {}, 391, 110],
    ['gardener-1.71', 'audit', {}, 391, 110],
    ['gardener-1.71', 'enforce', APPROVED, 391, 110],
    ['karmada', 'audit', { 'cluster-create': 'allow', 'cluster-update': 'allow', 'cluster-delete': 'allow' }, 188, 19],
    ['ocm', 'audit', {}, 278, 34],
  ] as const) {
    describe(`${product} with hardening ${hardening}`, () => {
      it('gives each request the right answer', () => {
        const hub = new RecordedHub(product, hardening, options);
        const wrong = [];
        let asked = 0;
        for (const { request, authorize, text } of requestsTo(hub, product)) {
          if (authorize === undefined) continue;
          asked++;
          if (isAllowed(hub, request) !== authorize) wrong.push(text);
        }
        expect(wrong).to.deep.equal([]);
        expect(asked).to.equal(questions);
        expect(hub.warnings).to.deep.equal([]);
      });

      it("admits each of the agents' writes that the hub took", async () => {
        const hub = new RecordedHub(product, hardening, options);
        Date.now = () => hub.now;
        const refused = [];
        let judged = 0;
        for (const step of requestsTo(hub, product)) {
          // A conflict comes from storage, after admission.
          if (step.authorize === false || ![undefined, 200, 201, 409].includes(step.code)) continue;
          for (const webhook of hub.profile.admission.filter(({ callers }) => callers === 'agents')) {
            const review = reviewOf(hub, webhook, step);
            const decision = review && (await hub.admit(webhook, review));
            if (decision) judged++;
            if (decision?.refusal) refused.push(`${step.text}: ${decision.refusal.message}`);
          }
        }
        expect(refused).to.deep.equal([]);
        expect(judged).to.be.at.least(writes);
      });

      it('gives each write the same answer under --confine-writes', async () => {
        const hub = new RecordedHub(product, hardening, options);
        const wrong = [];
        let judged = 0;
        for (const { request, object, authorize, text } of requestsTo(hub, product)) {
          const { user, groups, verb, group, version, resource, subresource, namespace, name } = request;
          if (authorize === undefined || !OPERATIONS[verb]) continue;
          const decision = await hub.confine({
            uid: 'recorded',
            userInfo: { username: user, groups },
            resource: { group, version, resource },
            subResource: subresource,
            operation: OPERATIONS[verb],
            ...{ namespace, name, object },
          });
          if (decision) judged++;
          if (decision && !decision.refusal !== authorize) wrong.push(text);
        }
        expect(wrong).to.deep.equal([]);
        expect(judged).to.be.at.least(writes);
      });
    });
  }

  for (const [phase, reviews] of [
    ['1-before-bootstrap', 418],
    ['2-bootstrapped', 432],
  ]) {
    it(`has the verdicts of Gardener's own seed restriction in the phase ${phase}`, async () => {
      const [{ world }, ...answers] = recorded(`gardener-1.71/admission-${phase}.jsonl.gz`);
      const hub = new RecordedHub('gardener-1.71', 'off').apply(...world);
      Date.now = () => Date.parse('2026-12-25T21:00:00Z');
      const departures = [];
      for (const { request, gardener } of answers) {
        const refusal = (await hub.admit(hub.profile.admission[0], request))?.refusal;
        if (!refusal !== gardener.allowed || refusal?.code !== gardener.code) {
          departures.push(`${gardener.code ?? 'admitted'}, but ${refusal?.code} ${refusal?.message}`);
        }
      }
      // seedgate is stricter with certificate requests that have several common names or two PEM blocks.
      expect(departures).to.deep.equal([
        'admitted, but 403 can only create CSRs for seed clusters: CommonName does not start with "gardener.cloud:system:seed:"',
        'admitted, but 400 the request holds more than one PEM block',
        '403, but 400 the request holds more than one PEM block',
      ]);
      expect(answers).to.have.length(reviews);
    });
  }

  it("lose nothing under Karmada's defaults but writes that are the admin's, once the Cluster exists", () => {
    const hub = new RecordedHub('karmada', 'enforce');
    const refused = new Set();
    for (const { request, authorize } of requestsTo(hub, 'karmada')) {
      const agent = hub.profile.identity.identify(request)?.name;
      if (authorize && hub.stored('Cluster', '', agent) && !isAllowed(hub, request)) {
        refused.add(`${request.verb} ${request.resource}`);
      }
    }
    expect([...refused]).to.have.members(['update clusters', 'delete clusters', 'delete works']);
  });
});
