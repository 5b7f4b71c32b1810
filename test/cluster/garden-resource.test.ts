import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { SECRETS } from '../../src/kube/resources.js';
import { needsCluster } from '../support/binaries.js';
import { gardenlet, secret } from '../support/gardener.js';
import { Hub, statusOf } from '../support/hub.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { runSeedgate } from '../support/seedgate.js';
import { Server } from '../support/server.js';

describe('what init writes for the Garden resource, put together as gardener-operator would', () => {
  needsCluster('kubectl');
  const out = scratchFolder();
  const path = (file) => join(out, file);
  let hub, server;

  function save(name, content) {
    writeFileSync(path(name), typeof content === 'string' ? content : stringify(content));
    return path(name);
  }

  function apiServerFlags() {
    const objects = parseAllDocuments(readFileSync(path('gardener-operator/objects.yaml'), 'utf8')).map((one) =>
      one.toJS(),
    );
    const dataOf = (kind, name) => objects.find((one) => one.kind === kind && one.metadata.name === name).data;
    const mount = (name) => save(name, atob(dataOf('Secret', name).kubeconfig));
    const { kubernetes, gardener } = parse(readFileSync(path('gardener-operator/garden-patch.yaml'), 'utf8')).spec
      .virtualCluster;
    const { admissionPlugins, structuredAuthorization } = kubernetes.kubeAPIServer;
    expect(gardener.gardenerAPIServer).to.deep.equal({ admissionPlugins });

    const authorization = parse(dataOf('ConfigMap', structuredAuthorization.configMapName)['config.yaml']);
    expect(authorization.apiVersion).to.equal('apiserver.config.k8s.io/v1beta1');
    for (const { name, webhook } of authorization.authorizers) {
      const { secretName } = structuredAuthorization.kubeconfigs.find(({ authorizerName }) => authorizerName === name);
      webhook.connectionInfo = { type: 'KubeConfigFile', kubeConfigFile: mount(secretName) };
    }
    authorization.authorizers.unshift({ type: 'RBAC', name: 'rbac' });
    const apiVersion = 'apiserver.config.k8s.io/v1';
    const plugins = admissionPlugins.map(({ name, kubeconfigSecretName }) => ({
      name,
      configuration: { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile: mount(kubeconfigSecretName) },
    }));
    return [
      `--authorization-config=${save('authorization.yaml', authorization)}`,
      `--admission-control-config-file=${save('admission.yaml', { apiVersion, kind: 'AdmissionConfiguration', plugins })}`,
    ];
  }

  after(() => Promise.all([server?.stop(), hub?.stop()]));

  it('lets kube-apiserver call both webhooks with its certificate', async () => {
    server = await Server.prepare();
    const profile = '--profile=gardener-1.149';
    expect((await runSeedgate(['init', profile, `--url=${server.url}`, `--out=${out}`])).stdout).to.include(
      'garden-patch.yaml',
    );
    expect(statSync(path('gardener-operator/objects.yaml')).mode & 0o777).to.equal(0o600);
    await server.start([
      profile,
      '--from-files=examples/gardener.yaml',
      `--tls-cert-file=${path('serve/tls.crt')}`,
      `--tls-private-key-file=${path('serve/tls.key')}`,
      `--client-ca-file=${path('serve/ca.crt')}`,
    ]);
    hub = await Hub.start({ flags: apiServerFlags() });
    await hub.ensureNamespace('garden');
    await hub.apply(secret('cloud'));
    for (const file of ['gardener-operator/objects.yaml', 'registration.yaml'])
      expect((await hub.kubectl(hub.adminKubeconfig, ['apply', '-f', path(file)])).stderr).to.equal('');

    const agent = await hub.clientFor(gardenlet('aws').user, gardenlet('aws').groups);
    expect(await statusOf(agent.call({ method: 'GET', path: '/api/v1/namespaces/garden-dev/secrets/cloud' }))).to.equal(
      200,
    );
    await eventually(async () => {
      const planting = agent.create(SECRETS, { namespace: 'garden-dev' }, secret('planted'), {
        query: { dryRun: 'All' },
      });
      expect(await planting.catch(String)).to.match(/admission webhook "\S+" denied/);
    });
  });
});
