import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect } from 'chai';
import { inspect } from '../../../src/certificates/agent/certificate.js';
import { FolderStore } from '../../../src/certificates/agent/folder-store.js';
import { KEYS, open, pendingIn, StoreConflict } from '../../../src/certificates/agent/stored.js';
import { createAuthority, DAY_MS, issueCertificate } from '../../../src/certificates/authority.js';
import { pem } from '../../support/certificate-requests.js';
import { scratchFolder } from '../../support/processes.js';

describe('credentials in a folder', () => {
  const storeIn = (folder) => new FolderStore(folder, Object.values(KEYS));
  const folderWith = (files) => {
    const folder = scratchFolder();
    for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(folder, name), content);
    return folder;
  };
  const write = async (folder, changes) => (await open(storeIn(folder))).write(changes);
  const read = async (folder) => (await open(storeIn(folder))).data;

  it('are private, and leave no old key behind but the last', async () => {
    const folder = join(scratchFolder(), 'new');
    for (const key of ['1', '2', '3', '4']) await write(folder, { 'tls.key': key });
    expect(fs.statSync(folder).mode & 0o777).to.equal(0o700);
    expect(fs.statSync(join(folder, 'tls.key')).mode & 0o777).to.equal(0o600);
    const generations = fs.readdirSync(folder).filter((name) => /^\.\.\d/.test(name));
    expect(generations.map((name) => fs.readFileSync(join(folder, name, 'tls.key'), 'utf8'))).to.have.members([
      '3',
      '4',
    ]);
  });

  it("take over plain files, and leave others' alone", async () => {
    const folder = folderWith({ 'tls.crt': 'c', 'tls.key': 'k', notes: 'mine' });
    await write(folder, { kubeconfig: 'new' });
    expect(await read(folder)).to.deep.equal({
      'tls.crt': 'c',
      'tls.key': 'k',
      kubeconfig: 'new',
      'seedgate-format': '1',
    });
    expect(fs.lstatSync(join(folder, 'notes')).isFile()).to.equal(true);
  });

  it('are the old set or the new, wherever a write is cut off', async () => {
    const before = { 'seedgate-format': '1', 'tls.key': 'old', 'seedgate-pending.key': 'new' };
    const after = { 'seedgate-format': '1', 'tls.key': 'new', 'tls.crt': 'issued' };
    const changes = { ...after, 'seedgate-pending.key': undefined };
    const real = { ...fs };
    const operations = ['mkdirSync', 'writeFileSync', 'symlinkSync', 'renameSync', 'rmSync'];
    const seen = new Set();
    for (let allowed = 0, finished = false; !finished; allowed++) {
      const folder = folderWith(before);
      let left = allowed;
      const failing =
        (name) =>
        (...args) =>
          left-- > 0 ? real[name](...args) : expect.fail('crash');
      for (const name of operations) fs[name] = failing(name);
      syncBuiltinESMExports();
      finished = await write(folder, changes).then(
        () => true,
        () => false,
      );
      for (const name of operations) fs[name] = real[name];
      syncBuiltinESMExports();

      const found = await read(folder);
      expect(found).to.be.deep.oneOf([before, after]);
      seen.add(found['tls.key']);
      await write(folder, changes);
      expect(await read(folder)).to.deep.equal(after);
    }
    expect([...seen]).to.deep.equal(['old', 'new']);
  });

  it('are not overwritten from an old view', async () => {
    const folder = scratchFolder();
    const stale = await open(storeIn(folder));
    await write(folder, { 'tls.key': 'theirs' });
    expect(await stale.write({ 'tls.key': 'ours' }).catch((error) => error)).to.be.instanceOf(StoreConflict);
    expect((await read(folder))['tls.key']).to.equal('theirs');
  });

  it('open a pending request of format 1', async () => {
    const json =
      '{"name":"a-0123456789","uid":"u","request":"UEVN","signer":"example.org/s","server":"https://hub",' +
      '"deadline":"2030-01-01T00:00:00.000Z","data":{"cluster-name":"a"},"abandoned":["a-old"]}';
    const files = { 'seedgate-format': '1', 'seedgate-pending.key': 'key', 'seedgate-pending.json': json };
    expect(pendingIn(await read(folderWith(files)))).to.deep.equal({ ...JSON.parse(json), key: 'key' });
    expect(pendingIn({ ...files, 'seedgate-pending.json': json.slice(0, 30) })).to.equal(undefined);
  });

  it('refuse a newer format', async () => {
    const error = await read(folderWith({ 'seedgate-format': '2\n' })).catch((caught) => caught);
    expect(error.message).to.include('has format "2" and this release knows only format 1');
  });
});

describe('inspecting a certificate', () => {
  let authority;
  const issue = (days) => issueCertificate(authority, { commonName: 'a', validForMs: days * DAY_MS });
  before(async () => (authority = await createAuthority('ca', 5 * DAY_MS)));

  it('renews with 20 to 25% left, at a point that is fixed per certificate', async () => {
    const shares = [];
    for (let i = 0; i < 20; i++) {
      const { certificate, key } = await issue(1);
      const { notBefore, notAfter, renewAt } = inspect(certificate, key);
      expect(inspect(certificate.replaceAll('\n', '\r\n'), key).renewAt).to.equal(renewAt);
      shares.push((notAfter - renewAt) / (notAfter - notBefore));
    }
    for (const share of shares) expect(share).to.be.within(0.2, 0.25);
    expect(new Set(shares).size).to.be.above(10);
  });

  it('ends the validity with the first certificate of the chain to expire', async () => {
    const { certificate, key } = await issue(30);
    const { notAfter } = inspect(certificate + authority.certificate, key);
    expect(notAfter).to.equal(inspect(authority.certificate, authority.key).notAfter);
  });

  it('finds a missing or wrong key, and a bad block anywhere in the chain', async () => {
    const { certificate, key } = await issue(1);
    expect(inspect(certificate, undefined).problem).to.equal('the certificate has no key');
    expect(inspect(certificate, authority.key).problem).to.equal('the certificate is for another key');
    expect(inspect(certificate + pem(Buffer.from('junk'), 'CERTIFICATE'), key).problem).to.include('cannot be read');
  });
});
