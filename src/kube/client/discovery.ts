import { listAt, textAt, valueAt } from '../../util/json.js';
import { apiVersionOf, type ApiResource } from '../objects.js';
import { lookUpField, OPENAPI_PATH, schemaInOpenApi } from '../schemas.js';
import type { KubeClient } from './client.js';
import { hasStatus } from './errors.js';

type GroupVersion = Pick<ApiResource, 'group' | 'version'>;

export interface ServedResource {
  /** `deployments`, or `deployments/scale`. */
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly verbs: readonly unknown[];
  /** The singular and the short names, which kubectl takes and a policy does not. */
  readonly aliases: readonly unknown[];
}

/** What the API server says it serves. Each document is fetched once. */
export class Discovery {
  private readonly documents = new Map<string, Promise<unknown>>();

  constructor(
    private readonly client: KubeClient,
    private readonly signal?: AbortSignal,
  ) {}

  async resources(groupVersion: GroupVersion): Promise<ServedResource[]> {
    return listAt(await this.fetch(apiPath(groupVersion)), 'resources').map((entry) => ({
      name: textAt(entry, 'name') ?? '',
      kind: textAt(entry, 'kind') ?? '',
      namespaced: valueAt(entry, 'namespaced') === true,
      verbs: listAt(entry, 'verbs'),
      aliases: [textAt(entry, 'singularName'), ...listAt(entry, 'shortNames')],
    }));
  }

  async versionsServing(group: string, resource: string): Promise<string[]> {
    if (group === '') return [];
    const serving: string[] = [];
    for (const entry of listAt(await this.fetch(`/apis/${group}`), 'versions')) {
      const version = textAt(entry, 'version') ?? '';
      if ((await this.resources({ group, version })).some(({ name }) => name === resource)) serving.push(version);
    }
    return serving;
  }

  /** False only if the kind's published schema, or that of every object, rules the field out. */
  async mayHaveField({ group, version }: GroupVersion, kind: string, path: readonly string[]): Promise<boolean> {
    const document = await this.fetch(OPENAPI_PATH + apiPath({ group, version }));
    return lookUpField(schemaInOpenApi(document, { group, version, kind }), path).result !== 'missing';
  }

  /** Undefined for what is not served, or is served by an aggregated API server that is down. */
  private fetch(path: string): Promise<unknown> {
    const document =
      this.documents.get(path) ??
      this.client.call({ method: 'GET', path, signal: this.signal }).catch((error: unknown) => {
        if (!hasStatus(error, 404) && !hasStatus(error, 503)) throw error;
      });
    this.documents.set(path, document);
    return document;
  }
}

export function apiPath(groupVersion: GroupVersion): string {
  return `/${groupVersion.group === '' ? 'api' : 'apis'}/${apiVersionOf(groupVersion)}`;
}
