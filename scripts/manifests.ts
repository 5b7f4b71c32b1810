// Writes manifests/overlays/, which follows from the profiles: npm run generate
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { approverPermissions } from '../src/install/approver-permissions.js';
import { rbacManifest, servePermissions, type PolicyRule } from '../src/install/permissions.js';
import { PROFILE_NAMES, profileNamed } from '../src/products/index.js';
import { configure } from '../src/profile/options.js';
import { toYaml } from '../src/util/to-yaml.js';

export const OVERLAYS = fileURLToPath(new URL('../manifests/overlays', import.meta.url));

const namespace = 'seedgate';

/** The content of each file, by its path under OVERLAYS. */
export async function overlayFiles(): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  for (const profile of PROFILE_NAMES) {
    files[`${profile}/kustomization.yaml`] = await render({
      apiVersion: 'kustomize.config.k8s.io/v1beta1',
      kind: 'Kustomization',
      resources: ['../../base', 'rbac.yaml'],
      configMapGenerator: [settings('seedgate', profile)],
    });
    files[`${profile}/rbac.yaml`] = await rbac('seedgate', servePermissions(profileNamed(profile)));

    files[`${profile}/approver/kustomization.yaml`] = await render({
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      resources: ['rbac.yaml'],
      components: ['../../../components/approver'],
      configMapGenerator: [settings('seedgate-approver', profile)],
    });
    const policy = configure(profileNamed(profile).certificates.approver);
    files[`${profile}/approver/rbac.yaml`] = await rbac('seedgate-approver', approverPermissions(policy));
  }
  return files;
}

function settings(name: string, profile: string): object {
  return { name, namespace, literals: [`SEEDGATE_PROFILE=${profile}`] };
}

function rbac(name: string, rules: readonly PolicyRule[]): Promise<string> {
  return render(rbacManifest(name, rules));
}

async function render(content: object | string): Promise<string> {
  const yaml = `# Written by "npm run generate". Do not edit.\n${typeof content === 'string' ? content : toYaml(content)}`;
  return format(yaml, { ...(await resolveConfig(OVERLAYS)), parser: 'yaml' });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const files = await overlayFiles();
  rmSync(OVERLAYS, { recursive: true, force: true });
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(OVERLAYS, file)), { recursive: true });
    writeFileSync(join(OVERLAYS, file), content);
  }
}
