import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { PROJECT_ROOT } from '../support/binaries.js';
import { Offline } from '../support/offline.js';
import { scratchFolder } from '../support/processes.js';
import { backup, onSecret, profileOf } from '../support/profile-files.js';
import { runSeedgate } from '../support/seedgate.js';

function blocksIn(page: string, language: string): string[] {
  const blocks = readFileSync(join(PROJECT_ROOT, page), 'utf8').matchAll(/```(\w+)\n(.*?)```/gs);
  return [...blocks].flatMap(([, marked, text]) => (marked === language ? text : []));
}

describe('the profiles in the docs', () => {
  it('print what the tutorial shows', async () => {
    const cwd = scratchFolder();
    const [profile, fleet, mending, checks] = blocksIn('docs/profiles.md', 'yaml');
    const [asking, checking] = blocksIn('docs/profiles.md', 'console');
    const follow = async (session: string) => {
      const [, command, output] = /^\$ seedgate (.*?)\n(.*)$/s.exec(session);
      const { stderr, stdout } = await runSeedgate(command.split(' '), { cwd });
      expect(stderr + stdout).to.equal(output);
    };
    writeFileSync(join(cwd, 'sites.yaml'), profile);
    writeFileSync(join(cwd, 'fleet.yaml'), fleet);
    await follow(asking);
    appendFileSync(join(cwd, 'sites.yaml'), mending);
    writeFileSync(join(cwd, 'sites.check.yaml'), checks);
    await follow(checking);
  });

  it('do what the README says', () => {
    const offline = new Offline(profileOf(blocksIn('README.md', 'yaml')[0]));
    offline.apply(backup({ site: 'east', secretName: 'key' }));
    expect(['east', 'west'].map((site) => offline.allows(site, onSecret('get')))).to.deep.equal([true, false]);
  });
});
