import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { parseAllDocuments } from 'yaml';
import { overlayFiles, OVERLAYS } from '../../scripts/manifests.js';
import { PROJECT_ROOT } from '../support/binaries.js';

describe('manifests/', () => {
  it('has current overlays; run `npm run generate` after changing a profile', async () => {
    const files = readdirSync(OVERLAYS, { recursive: true }).filter((file) => file.endsWith('.yaml'));
    const stored = Object.fromEntries(files.map((file) => [file, readFileSync(join(OVERLAYS, file), 'utf8')]));
    expect(stored).to.deep.equal(await overlayFiles());
  });

  it("keeps a Karmada hub from copying seedgate's namespace to its members", () => {
    const [namespace] = parseAllDocuments(readFileSync(join(PROJECT_ROOT, 'manifests/base/account.yaml'), 'utf8'));
    expect(namespace.toJS().metadata.labels).to.include({ 'namespace.karmada.io/skip-auto-propagation': 'true' });
  });

  it('names the image of this version', () => {
    const read = (file) => readFileSync(join(PROJECT_ROOT, file), 'utf8');
    for (const folder of ['base', 'components/approver']) {
      const { version } = JSON.parse(read('package.json'));
      expect(read(`manifests/${folder}/deployment.yaml`)).to.include(`image: seedgate:${version}\n`);
    }
  });
});
