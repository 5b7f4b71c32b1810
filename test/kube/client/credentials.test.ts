import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'chai';
import { stringify } from 'yaml';
import { loadCredentials } from '../../../src/kube/client/credentials.js';
import { renderKubeconfig } from '../../../src/kube/client/kubeconfig.js';
import { Program, scratchFolder } from '../../support/processes.js';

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

  it('is found where kubectl finds it, and merged as kubectl merges', async () => {
    const [home, other] = [scratchFolder(), scratchFolder()];
    const cluster = (name, port) => ({ name, cluster: { server: `https://127.0.0.1:${port}` } });
    const context = (name) => ({ name, context: { cluster: name, user: 'me' } });
    const [first, second] = [join(other, 'first'), join(home, '.kube/config')];
    const halfMade = { clusters: [{ name: 'new', cluster: {} }, cluster('a', 1)], contexts: [{ name: 'new' }] };
    mkdirSync(join(home, '.kube'));
    writeFileSync(join(home, '.kube/token'), 'mine');
    writeFileSync(first, stringify({ ...halfMade, 'current-context': '' }));
    writeFileSync(
      second,
      stringify({
        clusters: [cluster('a', 2), cluster('b', 3)],
        contexts: [context('a'), context('b')],
        users: [{ name: 'me', user: { tokenFile: 'token' } }],
        'current-context': 'a',
      }),
    );
    const earlier = { ...process.env };
    const portWith = async (env, context?) => {
      Object.assign(process.env, { HOME: home }, env);
      return new URL((await loadCredentials(undefined, context)).server).port;
    };
    try {
      expect(await portWith({ KUBECONFIG: '' })).to.equal('2');
      expect(await portWith({ KUBECONFIG: ['', join(other, 'absent'), first, second].join(delimiter) })).to.equal('1');
      expect((await (await loadCredentials(undefined)).requestOptions()).headers.Authorization).to.equal('Bearer mine');
      expect(await portWith({ KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: '4' })).to.equal('4');
      expect(await portWith({}, 'b')).to.equal('3');
      expect(await portWith({}, 'c').catch(({ message }) => message)).to.include('the context c is not there');
    } finally {
      delete process.env.KUBERNETES_SERVICE_HOST;
      Object.assign(process.env, earlier);
    }
  });

  describe('with a credential plugin', () => {
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'hub' } }];
    const runs = () => readFileSync(join(folder, 'runs'), 'utf8').split('\n').slice(0, -1);
    function withPlugin(script: string) {
      writeFileSync(join(folder, 'runs'), '');
      writeFileSync(join(folder, 'ca.crt'), 'CA');
      writeFileSync(join(folder, 'plugin'), `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$RUNS"\n${script}\n`, {
        mode: 0o755,
      });
      const env = [{ name: 'RUNS', value: join(folder, 'runs') }];
      const exec = {
        apiVersion: 'client.authentication.k8s.io/v1',
        command: './plugin',
        args: ['hunter2'],
        env,
        provideClusterInfo: true,
      };
      const cluster = { server: 'https://127.0.0.1:1', 'certificate-authority': 'ca.crt', extensions };
      return load(renderKubeconfig({ cluster, user: { exec } }));
    }
    const printing = (status) => withPlugin(`echo '${JSON.stringify({ status })}'`);

    it('runs it beside the file, once until it is refused, and tells it of the cluster', async () => {
      const credentials = await printing({ token: 'made' });
      await Promise.all(Array.from({ length: 20 }, () => credentials.requestOptions()));
      expect((await credentials.requestOptions()).headers.Authorization).to.equal('Bearer made');
      const cluster = {
        server: 'https://127.0.0.1:1',
        'certificate-authority-data': btoa('CA'),
        config: { audience: 'hub' },
      };
      expect(runs().map((line) => JSON.parse(line))).to.deep.equal([
        {
          apiVersion: 'client.authentication.k8s.io/v1',
          kind: 'ExecCredential',
          spec: { interactive: false, cluster },
        },
      ]);
      credentials.refused();
      await credentials.requestOptions();
      expect(runs()).to.have.length(2);
    });

    it('runs it again after the expiry', async () => {
      const credentials = await printing({
        clientCertificateData: 'c',
        clientKeyData: 'k',
        expirationTimestamp: '2020-01-01T00:00:00Z',
      });
      await credentials.requestOptions();
      expect(await credentials.requestOptions()).to.include({ cert: 'c', key: 'k' });
      expect(runs()).to.have.length(2);
    });

    it('says why it failed, without its arguments or output', async () => {
      const causes = {
        'echo log in >&2; exit 1': 'failed: log in',
        'exit 3': 'ended with 3',
        'echo hunter2': 'printed no token',
      };
      for (const [script, cause] of Object.entries(causes)) {
        const message = await (await withPlugin(script)).requestOptions().catch((error) => error.message);
        expect(message).to.include(cause).and.not.include('hunter2');
      }
    });
  });

  it("is read without loading the library's API client", async () => {
    await load(good);
    const script = `
      const { loadCredentials } = await import(${JSON.stringify(import.meta.resolve('../../../src/kube/client/credentials.ts'))});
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
