import type { Policy } from '../../core/authorizer/policy.js';
import {
  admissionKubeconfig,
  authorizationConfiguration,
  authorizationKubeconfig,
  INSTALLATION_NAME,
  webhookAuthorizer,
  type InstallSettings,
} from '../../install/api-server-files.js';
import { toYaml } from '../../util/to-yaml.js';

// gardener-operator owns the flags of the garden's API servers, and takes their settings from its Garden resource.

export const GARDEN_PATCH = 'gardener-operator/garden-patch.yaml';
export const GARDEN_OBJECTS = 'gardener-operator/objects.yaml';

/** Gardenlets came to Gardener's API with the operator that deploys them. */
export function runsUnderGardenerOperator({ watched }: Policy): boolean {
  return watched.some(
    ({ resource }) => resource.group === 'seedmanagement.gardener.cloud' && resource.kind === 'Gardenlet',
  );
}

/** A merge patch for the Garden resource, and the objects on its cluster that the patch refers to. */
export function gardenResourceFiles(
  settings: InstallSettings,
  admissionOnly = false,
): { patch: string; objects: string } {
  const { url, profile, client, caCertificate } = settings;
  const [admission, authorization] = [`${INSTALLATION_NAME}-admission`, `${INSTALLATION_NAME}-authorization`];
  const object = (kind: string, name: string, data: object): object => ({
    apiVersion: 'v1',
    kind,
    metadata: { name, namespace: 'garden' },
    data,
  });
  const secret = (name: string, kubeconfig: string): object => object('Secret', name, { kubeconfig: btoa(kubeconfig) });
  const user = { 'client-certificate-data': btoa(client.certificate), 'client-key-data': btoa(client.key) };
  const trust = { 'certificate-authority-data': btoa(caCertificate) };

  const admissionPlugins = [{ name: 'ValidatingAdmissionWebhook', kubeconfigSecretName: admission }];
  const kubeconfigs = [{ authorizerName: INSTALLATION_NAME, secretName: authorization }];
  const structuredAuthorization = admissionOnly ? undefined : { configMapName: authorization, kubeconfigs };
  const virtualCluster = {
    kubernetes: { kubeAPIServer: { admissionPlugins, structuredAuthorization } },
    gardener: { gardenerAPIServer: { admissionPlugins } },
  };
  const forAuthorization = [
    secret(authorization, authorizationKubeconfig(settings, trust, user)),
    // The operator takes only this version, and only webhooks.
    object('ConfigMap', authorization, {
      'config.yaml': authorizationConfiguration('v1beta1', [webhookAuthorizer(profile)]),
    }),
  ];
  const objects = [secret(admission, admissionKubeconfig(url, user)), ...(admissionOnly ? [] : forAuthorization)];
  const caution =
    '# As a merge patch, this replaces admissionPlugins and structuredAuthorization. Keep any that you have.\n';
  return { patch: caution + toYaml({ spec: { virtualCluster } }), objects: objects.map(toYaml).join('---\n') };
}
