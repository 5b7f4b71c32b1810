import { expect } from 'chai';
import { isAllowed } from '../../src/kube/client/access-review.js';
import { needsCluster } from '../support/binaries.js';
import { statusOf } from '../support/hub.js';
import { InstalledHub } from '../support/installed-hub.js';
import { eventually } from '../support/processes.js';

for (const form of ['config', 'webhook'] as const) {
  describe(`a kube-apiserver started from the authorization-${form}.flags of seedgate init`, () => {
    needsCluster('kubectl');
    const installed = new InstalledHub();
    const decisions = async (labels = '') => {
      const counts = installed.replicas.map((replica) => replica.metric(`seedgate_decisions_total{${labels}`));
      return (await Promise.all(counts)).reduce((sum, count) => sum + count);
    };

    before(() => installed.start(form, form === 'config' ? 2 : 1));
    after(() => installed.stop());

    it('asks seedgate anew for each allow and each refusal', async () => {
      const before = await decisions('type="authorization"');
      for (let round = 0; round < 5; round++) {
        expect(await statusOf(installed.readSecret(installed.owner))).to.equal(200);
        expect(await statusOf(installed.readSecret(installed.stranger))).to.equal(403);
      }
      expect((await decisions('type="authorization"')) - before).to.equal(10);
    });

    it('calls admission with the client certificate that seedgate demands', async () => {
      const refusal = await installed.plantSecret().catch((error) => error);
      expect(refusal.message).to.match(/admission webhook "\S+" denied/);
    });

    it('still lets a kubelet do its work', async () => {
      const kubelet = { user: 'system:node:one', groups: ['system:nodes'] };
      expect(await isAllowed(installed.hub.admin, kubelet, { verb: 'list', resource: 'services' })).to.equal(true);
    });

    it('leaves the doctor nothing to find, and nothing unchecked', async () => {
      const findings = await installed.diagnose();
      expect(findings.filter(({ status }) => status !== 'ok')).to.deep.equal([]);
    });

    if (form === 'webhook') return;

    it('asks seedgate about nobody but agents', async () => {
      const before = await decisions();
      expect(await statusOf(installed.readSecret(await installed.hub.clientFor('visitor')))).to.equal(403);
      expect(await isAllowed(installed.hub.admin, { user: 'no-groups', groups: [] }, { verb: 'get' })).to.equal(false);
      expect(await decisions()).to.equal(before);
    });

    it('gets no wrong answer while two replicas restart in turn under load', async () => {
      const { right, failed, wrong } = await installed.restartUnderLoad({ callers: 3, noticeMs: 500 });
      console.log(`      ${right} right answers, ${failed.length} failed calls`, ...new Set(failed));
      expect(wrong).to.deep.equal([]);
      expect(right).to.be.above(failed.length);
    }).timeout(300_000);

    it('trusts a renewed serving certificate', async () => {
      await installed.init('--overwrite');
      await eventually(async () => {
        for (const replica of installed.replicas) expect(replica.program.stderr).to.include('reloaded the TLS files');
        installed.balancer.dropConnections();
        expect(await statusOf(installed.readSecret(installed.owner))).to.equal(200);
      });
    });
  });
}
