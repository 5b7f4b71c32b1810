import type { Logger } from 'pino';
import { History } from '../audit/graph-log/history.js';
import { settingsOf } from '../audit/graph-log/settings.js';
import type { Span } from '../audit/graph-log/spans.js';
import type { AdmissionCoverage } from '../core/admission/coverage.js';
import { clusterApiReader, fileApiReader, type ApiReaderSource } from '../core/admission/readers.js';
import type { Profile } from '../profile/profile.js';
import { Authorizer } from '../core/authorizer/authorizer.js';
import type { HardeningMode } from '../core/authorizer/policy.js';
import { ALL_SYNCED, allInState, type SyncStates } from '../core/authorizer/staleness.js';
import { describeUnchecked, kindsReadBy, requireFields } from '../core/populator/field-reads.js';
import { GraphPopulator } from '../core/populator/populator.js';
import { KubeClient } from '../kube/client/client.js';
import { defaultKubeconfigs } from '../kube/client/kubeconfig.js';
import { readManifests, type Manifest } from '../kube/manifests/manifest-files.js';
import { ManifestSet, settingAside } from '../kube/manifests/manifest-set.js';
import type { ApiResource } from '../kube/objects.js';
import { Rbac } from '../kube/rbac/rbac.js';
import { isRbac, listRbac, withManifests } from '../kube/rbac/read.js';
import { isCrd, readSchemas, schemaInLayers, type Schemas } from '../kube/schema-sources.js';
import { Quarantines, QUARANTINES } from '../quarantine/record.js';
import { withFieldCheck } from './field-check.js';
import { listOnce } from './list-once.js';
import { clusterSource, fileSource, takeIn, type Intake, type ObjectSource } from './object-source.js';
import { withQuarantines, withRegistration } from './own-objects.js';
import { loggingReporter, type Reporter } from './reporter.js';

/** With neither a kubeconfig nor files, the hub is the cluster in which this runs, or else kubectl's. */
export interface RuntimeSettings {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly fromFiles?: readonly string[] | undefined;
  /** Graph logs take the place of the hub. */
  readonly history?: { readonly files: readonly string[]; readonly span: Span } | undefined;
  readonly profileOption?: ReadonlyMap<string, string>;
  readonly hardening: HardeningMode;
}

/** Stands between the objects and the landscape. */
export type Tap = (intake: Intake) => Intake;

/** A profile's authorizer over a hub, files or graph logs. It knows nothing until it is told to read or to follow them. */
export class Runtime {
  readonly authorizer: Authorizer;
  readonly quarantines = new Quarantines();
  readonly apiReader: ApiReaderSource;
  /** That of files, or of a hub that has been read once. */
  rbac: Rbac | undefined;

  /** Those among the files. */
  private crds: readonly Manifest[] = [];
  private syncStates: () => SyncStates;
  private readonly intake: Intake;

  private constructor(
    readonly profile: Profile,
    hardening: HardeningMode,
    private readonly origin: KubeClient | ManifestSet,
    private readonly reporter: Reporter,
    readonly history?: History,
  ) {
    const populator = new GraphPopulator({ warn: reporter.malformed, ...(history && { now: () => history.now }) });
    this.apiReader = origin instanceof ManifestSet ? fileApiReader(origin) : clusterApiReader(origin);
    this.intake = (kind) => (kind === QUARANTINES ? this.quarantines.intake : populator.intake(kind));
    this.syncStates = () => allInState(profile.watched, 'unknown');
    this.authorizer = new Authorizer(profile, populator, {
      hardening,
      syncStates: () => this.syncStates(),
      cutOff: (agent) => this.quarantines.cutOff(agent),
    });
  }

  /** Of files, only the watched kinds and those that are `lookedUp` are kept. */
  static async open(
    profile: Profile,
    { kubeconfig, context, fromFiles, history, profileOption, hardening }: RuntimeSettings,
    reporter: Reporter,
    lookedUp: readonly ApiResource[] = [],
  ): Promise<Runtime> {
    if (history) {
      const settings = settingsOf(profile, hardening, profileOption);
      const read = await History.read(history.files, history.span, settings, (message) => reporter.warn({}, message));
      return new Runtime(profile, hardening, new ManifestSet([], []), reporter, read);
    }
    if (!fromFiles) {
      if (kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST && defaultKubeconfigs().length === 0) {
        throw new Error('say where the objects are: pass --kubeconfig or --from-files');
      }
      reporter.progress(0);
      return new Runtime(profile, hardening, await KubeClient.connect(kubeconfig, context), reporter);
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
    const runtime = new Runtime(profile, hardening, manifests, reporter);
    runtime.rbac = new Rbac(withManifests(rbac));
    runtime.crds = crds;
    return runtime;
  }

  /** For a command that runs on, and has a log. */
  static openLogging(profile: Profile, settings: RuntimeSettings, log: Logger): Promise<Runtime> {
    const lookedUp = profile.admission.flatMap(({ reads }) => reads).map(({ resource }) => resource);
    return Runtime.open(profile, settings, loggingReporter(log), lookedUp);
  }

  /** Reads every kind once. The fleet is then whole, or this throws. Each layer of CRDs overrides what lies beneath. */
  async read(tap: Tap = (intake) => intake, crdLayers: readonly Manifest[][] = []): Promise<void> {
    const { origin, profile, reporter } = this;
    const published =
      origin instanceof KubeClient ? await readSchemas(origin, kindsReadBy(profile.fieldReads)) : undefined;
    this.checkFields(crdLayers, published);
    const intake = tap(this.intake);
    if (origin instanceof ManifestSet) fileSource(origin, profile.watched, intake);
    let syncStates = (await this.history?.enter(profile.watched, intake)) ?? ALL_SYNCED;
    if (origin instanceof KubeClient) {
      const reads = Promise.all([listOnce(origin, profile.watched, intake, reporter), listRbac(origin)]);
      const [unserved, rbac] = await reads.finally(() => origin.close());
      [syncStates, this.rbac] = [unserved, new Rbac(rbac)];
    }
    this.takeQuarantines(intake);
    this.syncStates = () => syncStates;
  }

  /** The authorizer goes by this source from now on. */
  source(options: { maxStalenessMs: number; log: Logger }, tap: Tap = (intake) => intake): ObjectSource {
    const { origin, profile } = this;
    const intake = tap(this.intake);
    if (origin instanceof ManifestSet) this.checkFields();
    const unchecked =
      origin instanceof ManifestSet
        ? fileSource(origin, profile.watched, intake)
        : withQuarantines(clusterSource(origin, profile.watched, intake, options), this, {
            ...this.authorizer.approvedReferences.watching(intake(QUARANTINES)),
            ...options,
            client: origin,
          });
    const source =
      origin instanceof KubeClient ? withFieldCheck(unchecked, this.authorizer, origin, options.log) : unchecked;
    this.takeQuarantines(intake);
    this.syncStates = () => source.syncStates();
    return source;
  }

  /** Adds the hub's registration to a source. With files it is assumed. */
  followRegistration(
    source: ObjectSource,
    coverage: AdmissionCoverage,
    options: { maxStalenessMs: number; log: Logger },
  ): ObjectSource {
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
