import { expect } from 'chai';
import { ConfineWritesValidator } from '../../../src/core/admission/confine-writes.js';
import { GraphWaiter } from '../../../src/core/authorizer/graph-waiter.js';
import { secretBinding, shoot } from '../../support/gardener.js';
import { Offline } from '../../support/offline.js';
import { acme, backup, TO_SITE } from '../../support/profile-files.js';

describe('confining writes', () => {
  const BACKUP = { group: 'acme.example', resource: 'backups', namespace: 'ops', name: 'db' };
  const SECRET = { group: '', resource: 'secrets', namespace: 'garden-dev', name: 'web' };

  function admit(hub: Offline, operation, target, { mode = 'enforce', graceMs = 0 } = {}) {
    const confiner = new ConfineWritesValidator(mode, hub.authorizer, new GraphWaiter(hub.authorizer, graceMs));
    const caller = hub.profile.identity.userOf('east');
    return confiner.validate({ caller, operation, version: 'v1', subresource: '', ...target });
  }
  const granting = (...grants) =>
    new Offline(
      acme({ edges: [TO_SITE], grants: grants.map((grant, index) => ({ kind: 'Backup', id: `g${index}`, ...grant })) }),
    );

  for (const [operation, grants, verdict] of [
    ['CREATE', [{ verbs: ['create'] }], 'allow'],
    ['CREATE', [{ verbs: ['update', 'patch'] }], 'deny'],
    // A POST has no name, so only an update or an apply can use this grant.
    ['CREATE', [{ verbs: ['create'], names: ['ops/db'] }], 'deny'],
    ['CREATE', [{ verbs: ['create', 'patch'], names: ['ops/db'] }], 'allow'],
    ['UPDATE', [{ verbs: ['patch'] }], 'allow'],
    ['UPDATE', [{ verbs: ['create', 'get', 'delete'] }], 'deny'],
    ['UPDATE', [{ verbs: ['update'], subresources: ['status'] }], 'deny'],
    ['DELETE', [{ verbs: ['deletecollection'] }], 'allow'],
    ['DELETE', [{ verbs: ['deletecollection'], labelSelector: 'site={agent}' }], 'allow'],
    ['DELETE', [{ verbs: ['deletecollection'], labelSelector: 'owner={agent}' }], 'deny'],
    ['DELETE', [{ verbs: ['deletecollection'], fieldSelector: 'spec.site={agent}' }], 'allow'],
    ['DELETE', [{ verbs: ['deletecollection'], fieldSelector: 'metadata.namespace=ops' }], 'allow'],
    ['DELETE', [{ verbs: ['deletecollection'], fieldSelector: 'spec.owner={agent}' }], 'deny'],
    ['DELETE', [{ verbs: ['update'] }], 'deny'],
  ]) {
    it(`answers ${operation} with ${verdict} under ${JSON.stringify(grants)}`, async () => {
      const oldObject = backup({ site: 'east', owner: 'west' }, { labels: { site: 'east', owner: 'west' } });
      expect((await admit(granting(...grants), operation, { ...BACKUP, oldObject })).verdict).to.equal(verdict);
    });
  }

  it('waits for a path that is on its way', async () => {
    const hub = granting({ verbs: ['patch', 'update'], needs: 'path' });
    const decision = admit(hub, 'UPDATE', BACKUP, { graceMs: 60_000 });
    hub.apply(backup({ site: 'east' }));
    expect((await decision).verdict).to.equal('allow');
  });

  it('gives 503 for what a stale graph cannot tell, and under audit a mark', async () => {
    const hub = granting({ verbs: ['patch'], needs: 'path' }).apply(backup({ site: 'east' }));
    hub.isCurrent = false;
    expect((await admit(hub, 'UPDATE', BACKUP)).refusal.code).to.equal(503);
    expect(await admit(hub, 'UPDATE', BACKUP, { mode: 'audit' })).to.include({
      verdict: 'allow',
      hardening: 'confine-writes',
    });
  });

  it("asks with the server's hardening", async () => {
    const under = (hardening) =>
      new Offline('gardener-1.71', hardening).apply(shoot('web', 'east'), secretBinding('web'));
    expect(await admit(under('off'), 'UPDATE', SECRET)).to.include({ verdict: 'allow', hardening: undefined });
    const marked = await admit(under('audit'), 'UPDATE', SECRET);
    expect(marked).to.include({ verdict: 'allow' });
    expect(marked.hardening).to.be.a('string');
    expect(await admit(under('enforce'), 'UPDATE', SECRET)).to.include({
      verdict: 'deny',
      hardening: marked.hardening,
    });
  });
});
