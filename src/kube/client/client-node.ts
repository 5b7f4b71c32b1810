import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { KubeConfig } from '@kubernetes/client-node';

const CONFIG = createRequire(import.meta.url).resolve('@kubernetes/client-node/dist/config.js');
/** The library's generated API client, which seedgate does not use and which costs a second and 40 MiB. */
const UNUSED = ['./gen/index.js', 'node-fetch'];

let library: Promise<{ KubeConfig: typeof KubeConfig }> | undefined;

export async function emptyKubeConfig(): Promise<KubeConfig> {
  library ??= import(configModule()) as NonNullable<typeof library>;
  return new (await library).KubeConfig();
}

/** The library's config.js without the unused imports. A module hook could drop them too, but its thread takes 8 MiB. */
function configModule(): string {
  const urlOf = (specifier: string): URL => pathToFileURL(createRequire(CONFIG).resolve(specifier));
  const source = readFileSync(CONFIG, 'utf8').replace(
    /^(import .* from) '(?!node:)(.*)';$/gm,
    (_, names: string, from: string) => (UNUSED.includes(from) ? '' : `${names} ${JSON.stringify(urlOf(from))};`),
  );
  // The relative path of the source map cannot be resolved from a data URL.
  const named = source.replace(/sourceMappingURL=.*/, () => `sourceURL=${pathToFileURL(CONFIG).href}`);
  return `data:text/javascript,${encodeURIComponent(named)}`;
}
