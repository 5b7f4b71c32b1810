import type { AdmissionCoverage } from '../admission/coverage.js';
import { WEBHOOK_CONFIGURATIONS } from '../admission/registration.js';
import { Informer, type InformerOptions, type InformerStatus } from '../kube/informer.js';
import type { Authorizer } from '../policy/authorizer.js';
import { QUARANTINES } from '../policy/quarantines.js';
import { doubting } from '../policy/reliance.js';
import { readingOf, type Source } from './sources.js';

// The objects on a hub that are about seedgate itself. Unlike a product's kinds, every hub must serve them.

type Options = Pick<InformerOptions, 'client' | 'maxStalenessMs' | 'log'>;

const UNKNOWN_REGISTRATION = {
  verdict: 'unavailable',
  reason: 'this write needs admission, and seedgate cannot tell whether it is registered',
} as const;

/** While the quarantines are not known, nothing is allowed, and the whole graph is doubted. */
export function withQuarantines(
  source: Source,
  { profile, quarantines }: Authorizer,
  options: Omit<InformerOptions, 'resource'>,
): Source {
  const informer = new Informer({ ...options, ...readingOf(QUARANTINES) });
  const allUnknown = doubting(profile.watched, 'unknown');
  quarantines.areKnown = () => isKnown(informer);
  return { ...joined(source, informer), doubts: () => (isKnown(informer) ? source.doubts() : allUnknown) };
}

/** A write that needs admission is granted only while the hub's registration covers it. */
export function withRegistration(
  source: Source,
  authorizer: Authorizer,
  coverage: AdmissionCoverage,
  options: Options,
): Source {
  const informer = new Informer({ ...options, ...coverage.intake, resource: WEBHOOK_CONFIGURATIONS });
  authorizer.admissionGap = (asked) => {
    if (!coverage.isNeededBy(asked)) return undefined;
    if (!isKnown(informer)) return UNKNOWN_REGISTRATION;
    const reason = coverage.gapFor(asked);
    return reason === undefined ? undefined : { verdict: 'no-opinion', reason };
  };
  return joined(source, informer);
}

function isKnown(informer: Informer): boolean {
  return (informer.doubt() ?? 'behind') === 'behind';
}

function joined(source: Source, informer: Informer): Source {
  const statusOf = (): InformerStatus => {
    const status = informer.status();
    return status.installed ? status : { ...status, fresh: false, notReady: `${status.resource} are not served` };
  };
  let hasSynced = false;
  return {
    doubts: () => source.doubts(),
    hasSynced: () => (hasSynced ||= source.hasSynced() && statusOf().notReady === undefined),
    informers: () => [...source.informers(), statusOf()],
    async follow(signal) {
      await Promise.all([source.follow(signal), informer.run(signal)]);
    },
  };
}
