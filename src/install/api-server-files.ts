import { posix } from 'node:path';
import { webhookConfiguration } from '../admission/registration.js';
import type { FleetProfile } from '../admission/rules.js';
import type { KeyPair } from '../certificates/authority.js';
import { renderKubeconfig } from '../kube/kubeconfig.js';
import type { KubeObject } from '../kube/objects.js';
import { toYaml } from '../kube/to-yaml.js';
import type { Profile } from '../policy/profile.js';

/** How kube-apiserver and seedgate know each other. */
export interface Wiring {
  readonly profile: FleetProfile;
  /** Where kube-apiserver reaches seedgate. */
  readonly url: URL;
  /** Where kube-apiserver reads the files. */
  readonly folder: string;
  readonly caCertificate: string;
  readonly client: KeyPair;
  readonly nodeAuthorizer: boolean;
}

/** What kube-apiserver calls the authorizer in its metrics, and the name of the admission registration. */
export const INSTALLATION_NAME = 'seedgate';

const apiVersion = 'apiserver.config.k8s.io/v1';
// Paths in a kubeconfig are relative to it.
const CLIENT_FILES = { 'client-certificate': 'client.crt', 'client-key': 'client.key' };

export type ApiServerFile =
  | `${'authorization' | 'admission'}.${'kubeconfig' | 'yaml'}`
  | `authorization-${'config' | 'webhook'}.flags`
  | 'ca.crt'
  | 'client.crt'
  | 'client.key';

/** All that kube-apiserver reads, by file name. It takes the flags of one `.flags` file, never those of both. */
export function apiServerFiles(wiring: Wiring): Record<ApiServerFile, string> {
  const { profile, url, caCertificate, client, nodeAuthorizer } = wiring;
  const pathOf = (file: ApiServerFile): string => posix.join(wiring.folder, file);
  const builtIn = nodeAuthorizer ? ['RBAC', 'Node'] : ['RBAC'];
  const flags = (...own: string[]): string =>
    `${[...own, `--admission-control-config-file=${pathOf('admission.yaml')}`].join('\n')}\n`;
  return {
    'ca.crt': caCertificate,
    'client.crt': client.certificate,
    'client.key': client.key,
    'authorization.kubeconfig': renderKubeconfig({
      cluster: { server: urlOf(url, profile.authorizationPath), 'certificate-authority': 'ca.crt' },
      user: CLIENT_FILES,
      clusterName: INSTALLATION_NAME,
    }),
    'authorization.yaml': toYaml(authorizationConfiguration(profile, builtIn, pathOf('authorization.kubeconfig'))),
    // Admission looks the user up by host and port. With a context, every other webhook would get the certificate too.
    'admission.kubeconfig': toYaml({
      apiVersion: 'v1',
      kind: 'Config',
      users: [{ name: hostAndPort(url), user: CLIENT_FILES }],
    }),
    'admission.yaml': toYaml(admissionConfiguration(pathOf('admission.kubeconfig'))),
    'authorization-config.flags': flags(`--authorization-config=${pathOf('authorization.yaml')}`),
    'authorization-webhook.flags': flags(
      `--authorization-mode=${[...builtIn, 'Webhook'].join(',')}`,
      `--authorization-webhook-config-file=${pathOf('authorization.kubeconfig')}`,
      '--authorization-webhook-version=v1',
      '--authorization-webhook-cache-authorized-ttl=0',
      '--authorization-webhook-cache-unauthorized-ttl=0',
    ),
  };
}

export function admissionRegistration({
  profile,
  url,
  caCertificate,
}: Pick<Wiring, 'profile' | 'url' | 'caCertificate'>): KubeObject {
  const caBundle = Buffer.from(caCertificate).toString('base64');
  return webhookConfiguration(INSTALLATION_NAME, profile, (path) => ({ url: urlOf(url, path), caBundle }));
}

function authorizationConfiguration(profile: Profile, builtIn: readonly string[], kubeConfigFile: string): object {
  const webhook = {
    timeout: '10s',
    subjectAccessReviewVersion: 'v1',
    failurePolicy: 'NoOpinion',
    // 0s would select the default of minutes, and the switches for the cache are unknown before Kubernetes 1.34.
    authorizedTTL: '1ns',
    unauthorizedTTL: '1ns',
    connectionInfo: { type: 'KubeConfigFile', kubeConfigFile },
    matchConditionSubjectAccessReviewVersion: 'v1',
    matchConditions: [
      { expression: `has(request.groups) && (${profile.identity.matchExpression('request.groups', 'request.user')})` },
    ],
  };
  const authorizers = [
    ...builtIn.map((type) => ({ type, name: type.toLowerCase() })),
    { type: 'Webhook', name: INSTALLATION_NAME, webhook },
  ];
  return { apiVersion, kind: 'AuthorizationConfiguration', authorizers };
}

function admissionConfiguration(kubeConfigFile: string): object {
  const configuration = { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile };
  return {
    apiVersion,
    kind: 'AdmissionConfiguration',
    plugins: [{ name: 'ValidatingAdmissionWebhook', configuration }],
  };
}

/** The port is always spelled out, so that the URL and the user's name in the admission kubeconfig agree. */
function hostAndPort({ hostname, port }: URL): string {
  return `${hostname}:${port || '443'}`;
}

function urlOf(url: URL, path: string): string {
  return `https://${hostAndPort(url)}${path}`;
}
