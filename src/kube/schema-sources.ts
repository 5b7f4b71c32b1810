import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../util/errors.js';
import { textAt } from '../util/json.js';
import type { KubeClient } from './client/client.js';
import { apiPath } from './client/discovery.js';
import { hasStatus } from './client/errors.js';
import type { Manifest } from './manifests/manifest-files.js';
import type { ApiResource } from './objects.js';
import { OPENAPI_PATH, schemaInCrd, schemaInOpenApi, type KindSchema } from './schemas.js';

export function isCrd({ apiVersion, kind }: Manifest): boolean {
  return kind === 'CustomResourceDefinition' && apiVersion.startsWith('apiextensions.k8s.io/');
}

/** A later layer of CRDs replaces earlier ones. Throws if one layer defines the kind twice, differently. */
export function schemaInLayers(
  layers: readonly (readonly Manifest[])[],
  resource: ApiResource,
): KindSchema | undefined {
  for (const crds of layers.toReversed()) {
    const [first, ...others] = crds.flatMap(({ object, origin }) => {
      const schema = schemaInCrd(object, resource);
      return schema?.root === undefined ? [] : { schema, origin };
    });
    if (!first) continue;
    const other = others.find(({ schema }) => !isDeepStrictEqual(schema, first.schema));
    if (!other) return first.schema;
    throw new Error(
      `${other.origin()}: the schema of ${resource.kind} is also defined, differently, at ${first.origin()}`,
    );
  }
  return undefined;
}

export type Schemas = ReadonlyMap<ApiResource, KindSchema | undefined>;

/** For a command that reads a hub once. A kind whose schema the caller may not read has none. */
export async function readSchemas(client: KubeClient, kinds: readonly ApiResource[]): Promise<Schemas> {
  const hub = new HubSchemas(client);
  const schemaOf = (resource: ApiResource): Promise<KindSchema | undefined> =>
    hub.of(resource).catch((cause: unknown) => {
      if (hasStatus(cause, 403)) return undefined;
      throw new Error(`cannot read the schema of ${resource.kind}: ${messageOf(cause)}`, { cause });
    });
  return new Map(await Promise.all(kinds.map(async (kind) => [kind, await schemaOf(kind)] as const)));
}

/** The schemas that a hub publishes at one moment. Each document is fetched once. */
export class HubSchemas {
  private readonly documents = new Map<string, Promise<unknown>>();

  constructor(
    private readonly client: KubeClient,
    private readonly signal?: AbortSignal,
  ) {}

  /** False before Kubernetes 1.24. */
  async arePublished(): Promise<boolean> {
    return (await this.fetch(OPENAPI_PATH)) !== undefined;
  }

  /** Changes with the schemas of the kind's group and version, and is much cheaper to fetch. */
  async revisionOf(resource: ApiResource): Promise<string | undefined> {
    return textAt(await this.fetch(OPENAPI_PATH), 'paths', apiPath(resource).slice(1), 'serverRelativeURL');
  }

  async of(resource: ApiResource): Promise<KindSchema | undefined> {
    return schemaInOpenApi(await this.fetch(OPENAPI_PATH + apiPath(resource)), resource);
  }

  private fetch(path: string): Promise<unknown> {
    const document =
      this.documents.get(path) ??
      this.client.call({ method: 'GET', path, signal: this.signal }).catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
      });
    this.documents.set(path, document);
    return document;
  }
}
