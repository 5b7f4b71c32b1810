import { expect } from 'chai';
import { Offline } from '../support/offline.js';
import { ACME, acme, backup, onSecret, profileOf, TO_SECRET, TO_SITE } from '../support/profile-files.js';

const unchecked = 'It is meant.';
const options = { mode: { text: 'How.', choices: ['strict', 'loose'], default: 'strict' } };

/** Each entry is refused with its line unless it says why it is safe, and each of `sound` loads as it is. */
function refuses(load: (entry: object) => unknown, open: [object, string][], sound: object[]) {
  for (const [entry, message] of open) {
    it(`is refused: ${JSON.stringify(entry)}`, () => {
      expect(() => load(entry))
        .to.throw(message)
        .with.property('message')
        .that.matches(/^\S+profile\.yaml:\d+: /);
      expect(() => load({ ...entry, unchecked })).not.to.throw();
    });
  }
  for (const entry of sound) it(`loads: ${JSON.stringify(entry)}`, () => expect(() => load(entry)).not.to.throw());
}

describe('a grant on credentials', () => {
  const GET = { kind: 'Secret', id: 'get', verbs: ['get'] };
  const TOKEN = { kind: 'ServiceAccount', verbs: ['create'], subresources: ['token'] };
  const needs = {
    joined: { graph: 'path', of: 'Site:{agent}' },
    waived: { graph: 'path', waivedIf: { mode: 'strict' } },
    'by-backup': { graph: 'path', of: 'Backup:{namespace}/{name}' },
  };
  const sections = { options, needs, edges: [TO_SITE, TO_SECRET] };
  const secrets = 'grants[0]: opens secrets in the whole hub';

  refuses(
    (grant) => acme({ ...sections, grants: [{ ...GET, ...grant }] }),
    [
      [{}, secrets],
      [{ verbs: 'any', subresources: 'any' }, secrets],
      [{ verbs: ['delete'], needs: 'absence' }, secrets],
      [{ needs: 'joined' }, secrets],
      [{ needs: 'waived' }, secrets],
      [{ if: { mode: 'loose' } }, secrets],
      [{ verbs: ['list'], names: 'none' }, secrets],
      [{ verbs: ['list'], names: ['{any}/key'], orUnnamed: true }, secrets],
      [{ when: "agent.startsWith('edge-')" }, secrets],
      [{ when: "request.name != ''" }, secrets],
      [{ when: { expression: 'request.name == agent', text: 'own', waivedIf: { mode: 'strict' } } }, secrets],
      [{ verbs: ['create'] }, 'an admission rule that has "names"'],
      [TOKEN, 'opens the tokens of serviceaccounts'],
      [{ ...TOKEN, verbs: 'any', subresources: 'any' }, 'opens the tokens of serviceaccounts'],
      [{ kind: 'ServiceAccount', verbs: ['impersonate'] }, 'opens the rights of serviceaccounts'],
    ],
    [
      { needs: 'path' },
      { needs: 'by-backup' },
      { names: ['{any}/{agent}'] },
      { verbs: ['delete'], needs: 'absence', namespaces: ['ops'] },
      { verbs: ['list'], labelSelector: 'site={agent}' },
      { when: 'request.name.startsWith(agent + "-")' },
      { verbs: [] },
      { ...TOKEN, names: ['ops/{agent}'] },
      { kind: 'ServiceAccount' },
      { kind: 'ConfigMap' },
    ],
  );

  it('may leave the name in a create to an admission rule that looks at it', () => {
    const under = (rule) => () =>
      acme({
        grants: [{ ...GET, verbs: ['create'] }],
        admission: [{ kind: 'Secret', id: 'rule', operations: ['CREATE'], ...rule }],
      });
    expect(under({ names: ['ops/{agent}'] })).not.to.throw();
    expect(under({ requires: 'object.metadata.namespace == agent' })).not.to.throw();
    expect(under({ requires: "object.type == 'Opaque'" })).to.throw(secrets);
    expect(under({ names: ['ops/{agent}'], operations: ['UPDATE'] })).to.throw(secrets);
  });

  it("is held to this as a hardening rule's exception, and in a profile that extends another", () => {
    expect(() => acme({ hardening: [{ id: 'hole', text: 'Closes it.', exceptions: [GET] }] })).to.throw(
      'hardening[0].exceptions[0]: opens secrets',
    );
    const grants = [{ kind: 'InternalSecret', id: 'more', verbs: ['create'] }];
    expect(() => profileOf({ version: 1, name: 'more', extends: 'gardener-1.149', grants })).to.throw(
      'opens internalsecrets',
    );
  });
});

describe('an identity', () => {
  const extra = { 'authentication.kubernetes.io/node-name': '{agent}' };
  const [everybody, anywhere] = ['identities[0].user: takes users such as', 'in any namespace that fits'];

  refuses(
    (identity) => acme({ identities: [{ id: 'agent', ...identity }] }),
    [
      [{ user: '{agent}' }, everybody],
      [{ user: '{agent}', groups: ['system:authenticated'] }, everybody],
      [{ user: '{agent}', usualGroups: ['acme:agents'] }, everybody],
      [{ user: '{agent}', when: "!agent.startsWith('system:')" }, everybody],
      [{ user: '{any}:{agent}' }, everybody],
      [{ user: '{rest}', groups: ['system:serviceaccounts:{agent}'] }, everybody],
      [{ user: 'system:serviceaccount:{agent}:{any}' }, everybody],
      [{ user: 'system:serviceaccount:{rest}', extra }, everybody],
      [{ user: 'system:serviceaccount:{any}:agent-{agent}' }, anywhere],
      [{ user: 'system:serviceaccount:team-{any}:agent-{agent}', groups: ['system:serviceaccounts'] }, anywhere],
      [{ user: 'system:{any}:{any}:agent-{agent}', when: "agent.startsWith('edge-')" }, anywhere],
      [{ user: 'system:serviceaccount:{any}:node-agent', extra }, anywhere],
    ],
    [
      { user: '{agent}', groups: ['acme:agents'] },
      { user: '{agent}', when: "agent.startsWith('edge-')" },
      { user: 'system:node:{agent}' },
      { user: 'system:serviceaccount:agents:{agent}' },
      { user: 'system:serviceaccount:{agent}:agent' },
      { user: 'system:serviceaccount:cluster-{agent}:request-{any}' },
      { user: 'system:serviceaccount:{any}:agent-{agent}', groups: ['system:serviceaccounts:agents'] },
      { user: 'system:serviceaccount:{any}:agent-{agent}', when: "'system:serviceaccounts:agents' in user.groups" },
    ],
  );
});

describe("a namespaced object's reference", () => {
  const variables = {
    home: { expression: 'variables.given' },
    given: { expression: 'object.spec.?home.orValue(object.metadata.namespace)' },
    own: { expression: "object.metadata.namespace + '-keys'" },
    noted: { expression: "hub.get('ConfigMap', object.metadata.namespace, 'keys').value().data.home" },
  };
  const by = (field) => `name any other namespace, by ${field};`;

  refuses(
    (edge) => acme({ variables, edges: [{ ...TO_SECRET, ...edge }] }),
    [
      [{ from: { ref: 'spec.key', kind: 'Secret' } }, by('spec.key.namespace')],
      [{ from: [TO_SECRET.from, { ref: 'spec.keys[]', kinds: ['Site', 'Secret'] }] }, 'from[1]: lets whoever writes'],
      [{ from: 'Secret:{spec.home}/key' }, by('spec.home')],
      [{ from: 'Secret:{name}/key' }, by('metadata.name')],
      [{ from: 'Secret:{variables.home}/key' }, by('spec.home')],
      [{ from: 'Secret:{variables.noted}/key' }, by('data.home')],
      [{ from: 'Namespace:{spec.home}' }, by('spec.home')],
      [{ to: 'ConfigMap:{spec.home}/key' }, 'edges[0].to: lets whoever writes'],
    ],
    [
      { from: { ref: 'spec.key', kind: 'Secret', namespace: '{namespace}' } },
      { from: { ref: 'spec.site', kind: 'Site' } },
      { from: 'Secret:keys/{spec.secretName}' },
      { from: 'Secret:{variables.own}/key' },
      { from: 'Namespace:{metadata.namespace}' },
      { from: 'Secret:{spec.home}/key', where: { 'spec.home': ['ops', 'keys'] } },
      { on: 'Site', from: { ref: 'spec.key', kind: 'Secret' } },
    ],
  );
});

describe('a check with waivedIf', () => {
  const waivedIf = { mode: 'loose' };
  const mayGet = (sections, mode) =>
    new Offline(profileOf({ ...ACME, options, ...sections }, { mode }))
      .apply(backup({ site: 'east', secretName: 'key', revoked: true }))
      .allows('east', onSecret('get'));

  for (const [sort, sections] of Object.entries({
    need: {
      needs: { joined: { graph: 'path', of: 'Site:{agent}', waivedIf } },
      grants: [{ kind: 'Secret', id: 'own', verbs: ['get'], names: ['ops/key'], needs: 'joined' }],
    },
    condition: {
      edges: [TO_SITE, { ...TO_SECRET, when: { expression: '!object.spec.revoked', text: 'in use', waivedIf } }],
      grants: [{ kind: 'Secret', id: 'path', verbs: ['get'], needs: 'path' }],
    },
  })) {
    it(`is dropped only under the values that it names, as a ${sort}`, () => {
      expect(['strict', 'loose'].map((mode) => mayGet(sections, mode))).to.deep.equal([false, true]);
    });
  }
});
