import { setMaxListeners } from 'node:events';
import { counted } from '../audit/log-reader.js';
import type { Fleet } from '../inquiry/fleet.js';
import { KubeClient } from '../kube/client.js';
import { hasStatus, isUnserved, messageOf } from '../kube/errors.js';
import { KindReader } from '../kube/kind-reader.js';
import { readManifests, type Manifest } from '../kube/manifest-files.js';
import { ManifestSet } from '../kube/manifest-set.js';
import { Mirror } from '../kube/mirror.js';
import { qualifiedResource } from '../kube/objects.js';
import { Authorizer } from '../policy/authorizer.js';
import { Landscape } from '../policy/landscape.js';
import type { HardeningMode, Profile } from '../policy/profile.js';
import type { WatchedKind } from '../policy/relations.js';
import { doubting, NO_DOUBTS, type Doubts } from '../policy/reliance.js';
import { fileSource, readingOf } from '../policy/sources.js';
import { warn } from './print/output.js';
import { clearProgress, showProgress } from './print/progress.js';
import { chosenProfile, type ProfileFlags } from './profile-flags.js';

export interface SnapshotFlags extends ProfileFlags {
  readonly kubeconfig?: string;
  readonly fromFiles?: readonly string[];
  readonly hardening: HardeningMode;
}

const MAX_WARNINGS = 10;

/** Reads a fleet once, for a command that answers and ends. It is whole, or this throws. */
export async function loadFleet(flags: SnapshotFlags): Promise<Fleet> {
  const profile = chosenProfile(flags);
  requireSource(flags);
  const malformed = new Map<string, readonly string[]>();
  const landscape = new Landscape({ warn: (object, problems) => malformed.set(object, problems) });
  let doubts = NO_DOUBTS;
  try {
    if (flags.fromFiles) readFiles(flags.fromFiles, profile, landscape);
    else doubts = await readCluster(flags.kubeconfig, profile, landscape);
  } finally {
    clearProgress();
  }
  for (const [object, problems] of [...malformed].slice(0, MAX_WARNINGS)) warn(`${object}: ${problems.join('; ')}`);
  if (malformed.size > MAX_WARNINGS) warn(counted(malformed.size - MAX_WARNINGS, 'more malformed object'));
  const authorizer = new Authorizer(profile, landscape, { hardening: flags.hardening, doubts: () => doubts });
  return { profile, authorizer };
}

export function requireSource({ kubeconfig, fromFiles }: Omit<SnapshotFlags, 'hardening'>): void {
  if (kubeconfig === undefined && !fromFiles && !process.env.KUBERNETES_SERVICE_HOST) {
    throw new Error('say where the objects are: pass --kubeconfig or --from-files');
  }
}

function readFiles(paths: readonly string[], { name, watched }: Profile, landscape: Landscape): void {
  function* withProgress(): Generator<Manifest> {
    let read = 0;
    showProgress(() => `Reading ${paths.join(', ')}`);
    for (const manifest of readManifests(paths)) {
      read++;
      showProgress(() => `Read ${counted(read, 'object')}`);
      yield manifest;
    }
  }
  const resources = watched.map(({ resource }) => resource);
  const manifests = new ManifestSet(withProgress(), resources);
  if (manifests.size === 0) warn(`the files hold no object of a kind that ${name} reads`);
  fileSource(manifests, watched, (kind) => {
    showProgress(() => `Linking ${kind.resource.plural}`);
    return landscape.intake(kind);
  });
}

async function readCluster(
  kubeconfig: string | undefined,
  { watched }: Profile,
  landscape: Landscape,
): Promise<Doubts> {
  showProgress(() => 'Connecting to the hub');
  const client = await KubeClient.connect(kubeconfig);
  const failure = new AbortController();
  const unserved: WatchedKind[] = [];
  const forbidden: string[] = [];
  let read = 0;

  const list = async (kind: WatchedKind): Promise<void> => {
    const name = nameOf(kind);
    const mirror = new Mirror(landscape.intake(kind));
    const { resource, metadataOnly } = readingOf(kind);
    try {
      await new KindReader(client, resource, { metadataOnly, signal: failure.signal }).list()((object) => {
        mirror.update(object);
        read++;
        showProgress(() => `Read ${counted(read, 'object')} from the hub`);
      });
    } catch (error) {
      if (isUnserved(error) && mirror.size === 0) unserved.push(kind);
      else if (hasStatus(error, 403)) forbidden.push(name);
      else failure.abort(new Error(`cannot list ${name}: ${messageOf(error)}`, { cause: error }));
    }
  };
  // The client listens to the signal once for each kind.
  setMaxListeners(0, failure.signal);
  await Promise.all(watched.map(list));
  client.close();
  failure.signal.throwIfAborted();
  if (forbidden.length > 0) throw new Error(`missing permission to list ${forbidden.sort().join(', ')}`);
  if (unserved.length > 0)
    warn(`not served by this cluster, so answers leave them out: ${unserved.map(nameOf).sort().join(', ')}`);
  return doubting(unserved, 'unserved');
}

function nameOf({ resource }: WatchedKind): string {
  return qualifiedResource(resource.plural, resource.group);
}
