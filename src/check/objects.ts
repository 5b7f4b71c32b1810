import type { Feed } from '../fleet/feed.js';
import type { Fleet } from '../inquiry/fleet.js';
import { resourcesOf } from '../inquiry/resource-names.js';
import type { Vertex } from '../graph/vertex.js';
import { unpack, type Manifest, type SourceDocument } from '../kube/manifest-files.js';
import { ManifestSet, settingAside } from '../kube/manifest-set.js';
import { isKubeObject, valueAt, type ApiResource, type KubeObject } from '../kube/objects.js';
import { isCrd } from '../kube/schema-sources.js';
import { keyOf, type Landscape } from '../policy/landscape.js';
import { QUARANTINES } from '../policy/quarantines.js';
import type { WatchedKind } from '../policy/relations.js';
import { Rbac } from '../rbac/rbac.js';
import { isRbac, withManifests } from '../rbac/read.js';
import { agentResource, type Expectation } from './expectations.js';
import type { CheckFile } from './schema.js';

/** What a check knows of the objects beyond their edges, and the layers of manifests that it lays over them. */
export class CheckedObjects {
  /** The labels of each object that exists. */
  readonly labels = new Map<Vertex, unknown>();
  /** The profile, reading also the kinds that the expectations ask about. */
  readonly profile: Fleet['profile'];
  readonly warnings: string[] = [];

  private readonly rbac: Manifest[] = [];
  private readonly crdLayers: Manifest[][];
  private readonly layers: [WatchedKind, KubeObject][];
  /** The objects that a layer replaces, as they are so far. */
  private readonly beneath = new Map<Vertex, KubeObject | undefined>();

  /** A hub is asked for no more than the agents' objects, and so never for Secrets. */
  constructor(profile: Fleet['profile'], expectations: readonly Expectation[], layers: Manifest[][], isHub: boolean) {
    const withKinds = (resources: readonly (ApiResource | undefined)[]): WatchedKind[] => [
      ...profile.watched,
      ...[...new Set(resources)].flatMap((resource) =>
        resource && !profile.watched.some((kind) => kind.resource.kind === resource.kind)
          ? { resource, relations: [] }
          : [],
      ),
    ];
    const all = withKinds([agentResource(profile), ...expectations.map(({ resource }) => resource)]);
    const needsLabels = expectations.some(({ labels }) => labels.length > 0);
    this.profile = { ...profile, watched: isHub ? withKinds(needsLabels ? [agentResource(profile)] : []) : all };
    this.crdLayers = layers.map((manifests) => manifests.filter(isCrd));
    this.layers = layers.flatMap((manifests) => {
      const held = new ManifestSet(settingAside(this.rbac, isRbac, settingAside([], isCrd, manifests, all), all), all);
      if (held.skipped > 0) this.warnings.push(held.skippedText);
      return all.flatMap((kind) => held.list(kind.resource).map((object): [WatchedKind, KubeObject] => [kind, object]));
    });
    for (const [{ resource }, object] of this.layers) this.beneath.set(keyOf(resource, object), undefined);
  }

  async read(feed: Feed): Promise<void> {
    await feed.read(
      (intake) => (kind) => {
        const handlers = intake(kind);
        return { ...handlers, trim: (object) => (this.see(kind, object) ? undefined : handlers.trim(object)) };
      },
      this.crdLayers,
    );
    this.layOver(feed.authorizer.landscape);
    if (this.rbac.length > 0) feed.rbac = new Rbac(withManifests(this.rbac, feed.rbac?.source));
    const { intake } = feed.authorizer.quarantines;
    for (const { kind, object } of this.rbac) {
      const kept = kind === QUARANTINES.resource.kind && isKubeObject(object) && intake.trim(object);
      if (kept) (valueAt(object, '$patch') === 'delete' ? intake.remove : intake.put)(kept);
    }
  }

  /** Returns whether a layer replaces the object. */
  private see({ resource }: WatchedKind, object: KubeObject): boolean {
    const key = keyOf(resource, object);
    this.labels.set(key, resource.kind === this.profile.agentKind ? object.metadata.labels : undefined);
    if (this.beneath.has(key)) this.beneath.set(key, object);
    return this.beneath.has(key);
  }

  private layOver(landscape: Landscape): void {
    for (const [kind, given] of this.layers) {
      const [key, intake] = [keyOf(kind.resource, given), landscape.intake(kind)];
      const stored = this.beneath.get(key);
      // Applying a manifest changes neither of these, and people's manifests have neither.
      const object = { status: stored?.status, ...given, metadata: { uid: stored?.metadata.uid, ...given.metadata } };
      const kept = intake.trim(object);
      if (valueAt(given, '$patch') === 'delete') {
        intake.remove(object);
        this.labels.delete(key);
      } else {
        if (kept) intake.put(kept);
        this.see(kind, object);
      }
    }
  }
}

/** An inline object is there for the profile to read, so one that it would pass over is a slip. */
export function inlineObjects(document: SourceDocument, file: CheckFile, profile: Fleet['profile']): Manifest[] {
  const manifests = (file.objects ?? []).flatMap((object, index) => [...unpack(document, object, ['objects', index])]);
  const known = resourcesOf(profile).map((resource) => ({ resource }));
  const stray = manifests.find(
    (manifest) => !isRbac(manifest) && !isCrd(manifest) && new ManifestSet([manifest], known).size === 0,
  );
  if (stray) throw new Error(`${stray.origin()}: ${profile.name} knows no ${stray.kind} of ${stray.apiVersion}`);
  return manifests;
}
