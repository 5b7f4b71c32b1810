import { register } from 'node:module';
import type { KubeConfig } from '@kubernetes/client-node';

// The query makes this a module of its own, so that whoever else imports the library gets it whole.
const CONFIG = '@kubernetes/client-node/dist/config.js?credentials';
const moduleOf = (source: string): string => `data:text/javascript,${encodeURIComponent(source)}`;
const NO_API_CLIENT = moduleOf('export let createConfiguration, ServerConfiguration, Headers;');
const LEAVE_OUT_API_CLIENT = moduleOf(`
  export const resolve = (specifier, context, next) =>
    context.parentURL?.endsWith(${JSON.stringify(CONFIG)}) && ['./gen/index.js', 'node-fetch'].includes(specifier)
      ? { url: ${JSON.stringify(NO_API_CLIENT)}, shortCircuit: true }
      : next(specifier, context);
`);

let library: Promise<{ KubeConfig: typeof KubeConfig }> | undefined;

/** Loads the library's credentials without its generated API client, which is unused and costs a second and 40 MiB. */
export async function emptyKubeConfig(): Promise<KubeConfig> {
  if (!library) {
    register(LEAVE_OUT_API_CLIENT);
    library = import(CONFIG) as NonNullable<typeof library>;
  }
  return new (await library).KubeConfig();
}
