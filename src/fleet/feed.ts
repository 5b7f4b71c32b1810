import type { Logger } from 'pino';
import type { AdmissionCoverage } from '../admission/coverage.js';
import { clusterLookups, fileLookups, type LookupSource } from '../admission/lookups.js';
import type { FleetProfile } from '../admission/rules.js';
import { Past } from '../history/past.js';
import { settingsOf } from '../history/settings.js';
import type { Span } from '../history/spans.js';
import { KubeClient } from '../kube/client.js';
import { defaultKubeconfigs } from '../kube/kubeconfig.js';
import { readManifests, type Manifest } from '../kube/manifest-files.js';
import { ManifestSet, settingAside } from '../kube/manifest-set.js';
import type { ApiResource } from '../kube/objects.js';
import { isCrd, readSchemas, schemaInLayers, type Schemas } from '../kube/schema-sources.js';
import { Authorizer } from '../policy/authorizer.js';
import { describeUnchecked, kindsReadBy, requireFields } from '../policy/field-reads.js';
import { Landscape } from '../policy/landscape.js';
import type { HardeningMode } from '../policy/profile.js';
import { QUARANTINES } from '../policy/quarantines.js';
import { doubting, NO_DOUBTS, type Doubts } from '../policy/reliance.js';
import { Rbac } from '../rbac/rbac.js';
import { isRbac, listRbac, withManifests } from '../rbac/read.js';
import { withFieldCheck } from './field-check.js';
import { listOnce } from './list-once.js';
import { withQuarantines, withRegistration } from './own-objects.js';
import { loggingReporter, type Reporter } from './reporter.js';
import { clusterSource, fileSource, takeIn, type Intake, type Source } from './sources.js';

/** With neither a kubeconfig nor files, the hub is the cluster in which this runs, or else kubectl's. */
export interface FeedSettings {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly fromFiles?: readonly string[] | undefined;
  /** Graph logs take the place of the hub. */
  readonly past?: { readonly files: readonly string[]; readonly span: Span } | undefined;
  readonly profileOption?: ReadonlyMap<string, string>;
  readonly hardening: HardeningMode;
}

/** Stands between the objects and the landscape. */
export type Tap = (intake: Intake) => Intake;

/** A profile's authorizer over a hub, files or graph logs. It knows nothing until it is told to read or to follow them. */
export class Feed {
  readonly authorizer: Authorizer;
  readonly lookups: LookupSource;
  /** That of files, or of a hub that has been read once. */
  rbac: Rbac | undefined;

  /** Those among the files. */
  private crds: readonly Manifest[] = [];
  private doubts: () => Doubts;
  private readonly intake: Intake;

  private constructor(
    readonly profile: FleetProfile,
    hardening: HardeningMode,
    private readonly origin: KubeClient | ManifestSet,
    private readonly reporter: Reporter,
    readonly past?: Past,
  ) {
    const landscape = new Landscape({ warn: reporter.malformed, ...(past && { now: () => past.now }) });
    this.lookups = origin instanceof ManifestSet ? fileLookups(origin) : clusterLookups(origin);
    this.intake = (kind) => (kind === QUARANTINES ? this.authorizer.quarantines.intake : landscape.intake(kind));
    this.doubts = () => doubting(profile.watched, 'unknown');
    this.authorizer = new Authorizer(profile, landscape, { hardening, doubts: () => this.doubts() });
  }

  /** Of files, only the watched kinds and those that are `lookedUp` are kept. */
  static async open(
    profile: FleetProfile,
    { kubeconfig, context, fromFiles, past, profileOption, hardening }: FeedSettings,
    reporter: Reporter,
    lookedUp: readonly ApiResource[] = [],
  ): Promise<Feed> {
    if (past) {
      const settings = settingsOf(profile, hardening, profileOption);
      const read = await Past.read(past.files, past.span, settings, (message) => reporter.warn({}, message));
      return new Feed(profile, hardening, new ManifestSet([], []), reporter, read);
    }
    if (!fromFiles) {
      if (kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST && defaultKubeconfigs().length === 0) {
        throw new Error('say where the objects are: pass --kubeconfig or --from-files');
      }
      reporter.progress(0);
      return new Feed(profile, hardening, await KubeClient.connect(kubeconfig, context), reporter);
    }
    const wanted = [...profile.watched, ...lookedUp.map((resource) => ({ resource }))];
    const [rbac, crds]: [Manifest[], Manifest[]] = [[], []];
    const manifests = new ManifestSet(
      settingAside(
        rbac,
        isRbac,
        settingAside(crds, isCrd, withProgress(readManifests(fromFiles), reporter), wanted),
        wanted,
      ),
      wanted,
    );
    const counts = { objects: manifests.size, skipped: manifests.skipped };
    if (manifests.skipped > 0) reporter.warn({}, manifests.skippedText);
    if (manifests.size > 0) reporter.info(counts, 'read the files');
    else if (fromFiles.length > 0)
      reporter.warn(counts, `the files hold no object of a kind that ${profile.name} reads`);
    const feed = new Feed(profile, hardening, manifests, reporter);
    feed.rbac = new Rbac(withManifests(rbac));
    feed.crds = crds;
    return feed;
  }

  /** For a command that runs on, and has a log. */
  static openLogging(profile: FleetProfile, settings: FeedSettings, log: Logger): Promise<Feed> {
    const lookedUp = profile.admission.flatMap(({ reads }) => reads).map(({ resource }) => resource);
    return Feed.open(profile, settings, loggingReporter(log), lookedUp);
  }

  /** Reads every kind once. The fleet is then whole, or this throws. Each layer of CRDs overrides what lies beneath. */
  async read(tap: Tap = (intake) => intake, crdLayers: readonly Manifest[][] = []): Promise<void> {
    const { origin, profile, reporter } = this;
    const published =
      origin instanceof KubeClient ? await readSchemas(origin, kindsReadBy(profile.fieldReads)) : undefined;
    this.checkFields(crdLayers, published);
    const intake = tap(this.intake);
    if (origin instanceof ManifestSet) fileSource(origin, profile.watched, intake);
    let doubts = (await this.past?.enter(profile.watched, intake)) ?? NO_DOUBTS;
    if (origin instanceof KubeClient) {
      const reads = Promise.all([listOnce(origin, profile.watched, intake, reporter), listRbac(origin)]);
      const [unserved, rbac] = await reads.finally(() => origin.close());
      [doubts, this.rbac] = [unserved, new Rbac(rbac)];
    }
    this.takeQuarantines(intake);
    this.doubts = () => doubts;
  }

  /** The authorizer goes by this source from now on. */
  source(options: { maxStalenessMs: number; log: Logger }, tap: Tap = (intake) => intake): Source {
    const { origin, profile } = this;
    const intake = tap(this.intake);
    if (origin instanceof ManifestSet) this.checkFields();
    const unchecked =
      origin instanceof ManifestSet
        ? fileSource(origin, profile.watched, intake)
        : withQuarantines(clusterSource(origin, profile.watched, intake, options), this.authorizer, {
            ...this.authorizer.approvedReferences.watching(intake(QUARANTINES)),
            ...options,
            client: origin,
          });
    const source =
      origin instanceof KubeClient ? withFieldCheck(unchecked, this.authorizer, origin, options.log) : unchecked;
    this.takeQuarantines(intake);
    this.doubts = () => source.doubts();
    return source;
  }

  /** Adds the hub's registration to a source. With files it is assumed. */
  followRegistration(
    source: Source,
    coverage: AdmissionCoverage,
    options: { maxStalenessMs: number; log: Logger },
  ): Source {
    const { origin: client, authorizer } = this;
    return client instanceof KubeClient
      ? withRegistration(source, authorizer, coverage, { ...options, client })
      : source;
  }

  close(): void {
    if (this.origin instanceof KubeClient) this.origin.close();
  }

  private checkFields(crdLayers: readonly Manifest[][] = [], published?: Schemas): void {
    const unchecked = requireFields(
      this.profile.fieldReads ?? [],
      (resource) => schemaInLayers([this.crds, ...crdLayers], resource) ?? published?.get(resource),
    );
    for (const message of describeUnchecked(unchecked)) this.reporter.warn({}, message);
  }

  private takeQuarantines(intake: Intake): void {
    const roles = this.rbac?.source.objects.filter(({ kind }) => kind === QUARANTINES.resource.kind);
    takeIn(roles ?? [], this.authorizer.approvedReferences.watching(intake(QUARANTINES)));
  }
}

function* withProgress(manifests: Iterable<Manifest>, reporter: Reporter): Generator<Manifest> {
  let read = 0;
  reporter.progress(read);
  for (const manifest of manifests) {
    reporter.progress(++read);
    yield manifest;
  }
}
