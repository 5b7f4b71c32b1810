import type { AdmissionCoverage } from '../core/admission/coverage.js';
import { WEBHOOK_CONFIGURATIONS } from '../core/admission/registration.js';
import type { Authorizer } from '../core/authorizer/authorizer.js';
import type { Policy } from '../core/authorizer/policy.js';
import { allInState } from '../core/authorizer/staleness.js';
import { Informer, type InformerOptions, type InformerStatus } from '../kube/informer/informer.js';
import { QUARANTINES, type Quarantines } from '../quarantine/record.js';
import { readingOf, type ObjectSource } from './object-source.js';

// The objects on a hub that are about seedgate itself. Unlike a product's kinds, every hub must serve them.

type Options = Pick<InformerOptions, 'client' | 'maxStalenessMs' | 'log'>;

const UNREGISTERED = 'unregistered';
const UNKNOWN_REGISTRATION = {
  rule: UNREGISTERED,
  verdict: 'unavailable',
  reason: 'this write needs admission, and seedgate cannot tell whether it is registered',
} as const;

/** While the quarantines are not known, nothing is allowed, and the whole graph is doubted. */
export function withQuarantines(
  source: ObjectSource,
  { profile, quarantines }: { profile: Policy; quarantines: Quarantines },
  options: Omit<InformerOptions, 'resource'>,
): ObjectSource {
  const informer = new Informer({ ...options, ...readingOf(QUARANTINES) });
  const allUnknown = allInState(profile.watched, 'unknown');
  quarantines.areKnown = () => isKnown(informer);
  return { ...joined(source, informer), syncStates: () => (isKnown(informer) ? source.syncStates() : allUnknown) };
}

/** A write that needs admission is granted only while the hub's registration covers it. */
export function withRegistration(
  source: ObjectSource,
  authorizer: Authorizer,
  coverage: AdmissionCoverage,
  options: Options,
): ObjectSource {
  const informer = new Informer({ ...options, ...coverage.intake, resource: WEBHOOK_CONFIGURATIONS });
  authorizer.admissionGap = (asked) => {
    if (!coverage.isNeededBy(asked)) return undefined;
    if (!isKnown(informer)) return UNKNOWN_REGISTRATION;
    const reason = coverage.gapFor(asked);
    return reason === undefined ? undefined : { verdict: 'no-opinion', rule: UNREGISTERED, reason };
  };
  return joined(source, informer);
}

function isKnown(informer: Informer): boolean {
  return (informer.syncState() ?? 'behind') === 'behind';
}

function joined(source: ObjectSource, informer: Informer): ObjectSource {
  const statusOf = (): InformerStatus => {
    const status = informer.status();
    return status.installed ? status : { ...status, fresh: false, notReady: `${status.resource} are not served` };
  };
  let hasSynced = false;
  return {
    syncStates: () => source.syncStates(),
    hasSynced: () => (hasSynced ||= source.hasSynced() && statusOf().notReady === undefined),
    informers: () => [...source.informers(), statusOf()],
    async follow(signal) {
      await Promise.all([source.follow(signal), informer.run(signal)]);
    },
  };
}
