import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { loadCredentials } from '../../src/kube/credentials.js';
import { renderKubeconfig } from '../../src/kube/kubeconfig.js';
import { Program, scratchFolder } from '../support/processes.js';

describe('a kubeconfig', () => {
  const folder = scratchFolder();
  const good = renderKubeconfig({ cluster: { server: 'https://127.0.0.1:1' }, user: { tokenFile: 'token' } });
  const load = (content) => {
    writeFileSync(join(folder, 'kubeconfig'), content);
    return loadCredentials(join(folder, 'kubeconfig'));
  };
  const failure = (content) =>
    load(content).then(
      () => 'loaded',
      ({ message }) => message,
    );

  it('has its tokenFile read beside it for each request, with a BOM and CRLF too', async () => {
    const credentials = await load(`\uFEFF${good.replaceAll('\n', '\r\n')}`);
    for (const token of ['first', 'second']) {
      writeFileSync(join(folder, 'token'), `${token}\r\n`);
      expect((await credentials.requestOptions()).headers.Authorization).to.equal(`Bearer ${token}`);
    }
  });

  it("is read without loading the library's API client", async () => {
    await load(good);
    const script = `
      const { loadCredentials } = await import(${JSON.stringify(import.meta.resolve('../../src/kube/credentials.ts'))});
      const { Session } = await import('node:inspector');
      await loadCredentials(${JSON.stringify(join(folder, 'kubeconfig'))});
      const session = new Session();
      session.connect();
      session.on('Debugger.scriptParsed', ({ params }) => console.log(params.url)).post('Debugger.enable');`;
    const { stdout } = await new Program(process.execPath, [
      '--import=tsx',
      '--input-type=module',
      '-e',
      script,
    ]).result();
    expect(stdout).to.include('client-node/dist/config.js').and.not.to.include('client-node/dist/gen/');
  });

  it('is refused with the cause, and without its secrets', async () => {
    expect(await failure('')).to.match(/cannot use kubeconfig .*: it lists no clusters/);
    expect(await failure(good.replace('current-context: default', 'current-context: other'))).to.include(
      'names no cluster',
    );
    expect(await failure('users:\n- user:\n    token: hunter2\n   oops: [')).to.match(
      /^cannot use kubeconfig(?!.*hunter2)/,
    );
  });
});
