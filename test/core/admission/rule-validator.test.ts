import { expect } from 'chai';
import { registeredRules } from '../../../src/core/admission/registration.js';
import { LookupError } from '../../../src/core/admission/rules.js';
import { HARDENING_MODES } from '../../../src/core/authorizer/policy.js';
import { CONFIG_MAPS, LEASES } from '../../../src/kube/resources.js';
import { Offline } from '../../support/offline.js';
import { admit } from '../../support/scripted-agent.js';

const JUDGES = {
  admits: () => undefined,
  refuses: () => ({ code: 403, message: 'no' }),
  fails: () => Promise.reject(new LookupError('down')),
};

const rule = (id, judge, rest = {}) => ({ id, resource: LEASES, operations: ['CREATE'], judge, ...rest });

function decide(mode, rules, apiReader = {}) {
  const webhook = { callers: 'agents', rules, reads: [{ resource: LEASES, verb: 'get' }] };
  return admit(new Offline('gardener-1.71', mode), 'aws', LEASES, { object: {} }, { webhook, apiReader });
}

describe('RuleValidator', () => {
  // The verdict, deciding rule and mark under off, audit and enforce.
  for (const [ordinary, how, hardening, ...expected] of [
    ['admits', 'adds', 'admits', 'allow plain', 'allow plain', 'allow plain'],
    ['admits', 'adds', 'refuses', 'allow plain', 'allow plain marked', 'deny strict marked'],
    ['admits', 'adds', 'fails', 'allow plain', 'allow plain', 'unavailable strict'],
    ['refuses', 'adds', 'refuses', 'deny plain', 'deny plain', 'deny plain'],
    ['fails', 'adds', 'refuses', 'unavailable plain', 'unavailable plain', 'unavailable plain'],
    ['admits', 'replaces', 'refuses', 'allow plain', 'allow plain marked', 'deny strict marked'],
    ['refuses', 'replaces', 'admits', 'deny plain', 'deny plain marked', 'allow strict marked'],
    ['refuses', 'replaces', 'refuses', 'deny plain', 'deny plain', 'deny strict'],
    ['fails', 'replaces', 'refuses', 'unavailable plain', 'unavailable plain', 'deny strict'],
  ]) {
    it(`where the ordinary rule ${ordinary}, and hardening ${how} with one that ${hardening}`, async () => {
      const replaces = how === 'replaces' ? 'plain' : undefined;
      const rules = [
        rule('plain', JUDGES[ordinary]),
        rule('strict', JUDGES[hardening], { hardening: 'marked', replaces }),
      ];
      const decisions = await Promise.all(HARDENING_MODES.map((mode) => decide(mode, rules)));
      const outcomes = decisions.map((made) =>
        [made.verdict, made.rule.split('/')[1], made.hardening ?? []].flat().join(' '),
      );
      expect(outcomes).to.deep.equal(expected);
    });
  }

  it('credits the replacement of the very rule that refused', async () => {
    const { hardening } = await decide('audit', [
      rule('first', JUDGES.admits),
      rule('second', JUDGES.refuses),
      ...['first', 'second'].map((id) => rule(`new-${id}`, JUDGES.admits, { hardening: `for-${id}`, replaces: id })),
    ]);
    expect(hardening).to.equal('for-second');
  });

  it('looks an object up once for all the rules of a request', async () => {
    const asked = [];
    const getting =
      (name) =>
      async ({ apiReader }) =>
        void (await apiReader.get(LEASES, { namespace: 'a', name }));
    const rules = ['x', 'y', 'x'].map((name, index) => rule(`rule-${index}`, getting(name)));
    await decide('off', rules, { get: async (_, { name }) => void asked.push(name) });
    expect(asked).to.deep.equal(['x', 'y']);
  });

  it('refuses a look-up that the webhook does not declare', async () => {
    const { refusal } = await decide('off', [
      rule('nosy', ({ apiReader }) => apiReader.get(CONFIG_MAPS, { name: 'x' })),
    ]);
    expect(refusal.message).to.equal('lookup failed: cannot get configmaps: the profile does not declare it');
  });

  it('registers every operation and subresource that any rule is about', () => {
    const rules = [
      rule('a'),
      rule('b', undefined, { operations: ['UPDATE'], subresources: ['', 'status'], hardening: 'h' }),
    ];
    expect(registeredRules(rules).map(({ resources, operations }) => `${resources} ${operations}`)).to.deep.equal([
      'leases CREATE,UPDATE',
      'leases/status UPDATE',
    ]);
  });
});
