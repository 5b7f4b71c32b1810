import { createHash } from 'node:crypto';
import { QUARANTINE_WEBHOOK } from '../../admission/quarantine.js';
import { AGENTS_ONLY, quarantineConfiguration, WEBHOOK_CONFIGURATIONS } from '../../admission/registration.js';
import type { KubeClient } from '../../kube/client.js';
import { hasStatus } from '../../kube/errors.js';
import { isRecord, listAt, textAt, valueAt, type ApiResource, type KubeObject } from '../../kube/objects.js';
import type { Identity } from '../../policy/profile.js';
import { QUARANTINE_PREFIX, quarantineObject, QUARANTINES } from '../../policy/quarantines.js';
import { INSTALLATION_NAME } from '../api-server-files.js';

const CONFIGURATION_PREFIX = 'seedgate-quarantine-';

/** One that is there already gets the new reason, and keeps its age. */
export function placeQuarantine(client: KubeClient, agent: string, reason: string): Promise<void> {
  return put(client, QUARANTINES.resource, quarantineObject({ agent, reason, since: undefined }));
}

/** Returns whether there was one. */
export function liftQuarantine(client: KubeClient, agent: string): Promise<boolean> {
  return remove(client, QUARANTINES.resource, QUARANTINE_PREFIX + agent);
}

export function unregisterEveryWrite(client: KubeClient, agent: string): Promise<boolean> {
  return remove(client, WEBHOOK_CONFIGURATIONS, configurationName(agent));
}

/**
 * An installation is sent only the writes that its rules judge, so a quarantine brings a registration for the rest.
 * Returns why it cannot, if so.
 */
export async function registerEveryWrite(
  client: KubeClient,
  identity: Identity,
  agent: string,
): Promise<string | undefined> {
  const configurations = await client.list(WEBHOOK_CONFIGURATIONS);
  const model = configurations
    .filter(({ metadata }) => !metadata.name.startsWith(CONFIGURATION_PREFIX))
    .flatMap((configuration) => listAt(configuration, 'webhooks'))
    .find((entry) => listAt(entry, 'matchConditions').some((one) => textAt(one, 'name') === AGENTS_ONLY));
  if (!model) {
    return configurations.some(({ metadata }) => metadata.name === INSTALLATION_NAME)
      ? "without match conditions, everybody's writes would have to come; --confine-writes registers for that"
      : 'seedgate is not registered for admission';
  }

  const { path } = QUARANTINE_WEBHOOK.webhook;
  const [url, service] = [textAt(model, 'clientConfig', 'url'), valueAt(model, 'clientConfig', 'service')];
  const clientConfig = {
    caBundle: valueAt(model, 'clientConfig', 'caBundle'),
    ...(isRecord(service) ? { service: { ...service, path } } : { url: new URL(path, url).href }),
  };
  await put(
    client,
    WEBHOOK_CONFIGURATIONS,
    quarantineConfiguration(configurationName(agent), identity, agent, clientConfig),
  );
  return undefined;
}

/** An agent's name need not be a valid name for this kind. */
function configurationName(agent: string): string {
  return CONFIGURATION_PREFIX + createHash('sha256').update(agent).digest('hex').slice(0, 16);
}

async function put(client: KubeClient, resource: ApiResource, object: KubeObject): Promise<void> {
  await client.create(resource, {}, object).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
    return client.mergePatch(resource, { name: object.metadata.name }, object);
  });
}

async function remove(client: KubeClient, resource: ApiResource, name: string): Promise<boolean> {
  try {
    await client.delete(resource, { name });
    return true;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  }
}
