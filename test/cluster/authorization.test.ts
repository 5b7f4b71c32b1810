import { expect } from 'chai';
import { SECRETS } from '../../src/kube/resources.js';
import { SHOOTS } from '../../src/products/gardener/resources.js';
import { needsCluster } from '../support/binaries.js';
import { secret, secretBinding, seed, shoot } from '../support/gardener.js';
import { GatedHub } from '../support/gated-hub.js';
import { statusOf } from '../support/hub.js';
import { eventually } from '../support/processes.js';

for (const wiring of ['flags', 'file'] as const) {
  describe(`behind a kube-apiserver wired by ${wiring === 'flags' ? 'flags (v1beta1)' : '--authorization-config (v1)'}`, () => {
    needsCluster();
    let gated, aws, gcp;
    const read = (client, name) => client.get(SECRETS, { namespace: 'garden-dev', name });
    const settlesOn = (status, client, name) =>
      eventually(async () => expect(await statusOf(read(client, name))).to.equal(status));
    const addShoot = (name, seedName) => gated.hub.apply(secret(name), secretBinding(name), shoot(name, seedName));

    before(async () => {
      gated = await GatedHub.start({ profile: 'gardener-1.71', wiring });
      await gated.hub.apply(seed('aws'), seed('gcp'));
      [aws, gcp] = [await gated.agentClient('aws'), await gated.agentClient('gcp')];
    });
    after(() => gated?.stop());

    it("lets a gardenlet read its Shoot's cloud Secret, refuses another, and logs both", async () => {
      await addShoot('web', 'aws');
      await settlesOn(200, aws, 'web');
      expect(atob((await read(aws, 'web')).data.key)).to.equal('key-of-web');
      const refusal = await read(gcp, 'web').catch((error) => error);
      expect(refusal.status).to.equal(403);
      expect(refusal.message).to.include("no relationship found between seed 'gcp' and this object");

      await eventually(() => {
        const [allowed, refused] = gated.server.decisions().slice(-2);
        expect(allowed).to.deep.include({
          agent: 'aws',
          decision: 'allow',
          path: ['Secret:garden-dev/web', 'SecretBinding:garden-dev/web', 'Shoot:garden-dev/web', 'Seed:aws'],
        });
        expect(refused).to.deep.include({ agent: 'gcp', decision: 'no-opinion', rule: 'secrets/no-path', path: [] });
      });
    });

    it('gives both seeds access during a migration, and revokes the old one after it', async () => {
      await addShoot('moving', 'aws');
      await settlesOn(200, aws, 'moving');
      const address = { namespace: 'garden-dev', name: 'moving' };
      await gated.hub.admin.mergePatch(SHOOTS, address, { spec: { seedName: 'gcp' }, status: { seedName: 'aws' } });
      await settlesOn(200, gcp, 'moving');
      await settlesOn(200, aws, 'moving');
      await gated.hub.admin.mergePatch(SHOOTS, address, { status: { seedName: 'gcp' } });
      await settlesOn(403, aws, 'moving');
      await settlesOn(200, gcp, 'moving');
    });

    it('keeps the Shoots of a Seed that is deleted and created again', async () => {
      const withBackup = seed('gcp', { spec: { backup: { secretRef: { namespace: 'garden-dev', name: 'backup' } } } });
      await gated.hub.apply(secret('backup'), withBackup);
      await addShoot('kept', 'gcp');
      await settlesOn(200, gcp, 'backup');
      await gated.hub.delete(withBackup);
      await settlesOn(403, gcp, 'backup');
      await gated.hub.apply(withBackup);
      await settlesOn(200, gcp, 'backup');
      await settlesOn(200, gcp, 'kept');
      await settlesOn(403, aws, 'kept');
    });

    it('leaves a refused request to RBAC', async () => {
      await gated.hub.apply(secret('by-rbac'));
      await settlesOn(403, aws, 'by-rbac');
      const rule = { apiGroups: [''], resources: ['secrets'], resourceNames: ['by-rbac'], verbs: ['get'] };
      await gated.hub.grant('gardener.cloud:system:seed:aws', [rule]);
      await settlesOn(200, aws, 'by-rbac');
    });
  });
}
