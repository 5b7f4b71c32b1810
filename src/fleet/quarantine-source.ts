import type { Logger } from 'pino';
import { pause } from '../kube/backoff.js';
import { Informer, type InformerOptions } from '../kube/informer.js';
import type { Authorizer } from '../policy/authorizer.js';
import { QUARANTINES } from '../policy/quarantines.js';
import { doubting } from '../policy/reliance.js';
import { readingOf, type Source } from './sources.js';

const START_POLL_MS = 10;
const FORBIDDEN =
  'missing permission to list and watch clusterroles, so a quarantine would not be seen; apply the RBAC of this release';

/**
 * Adds the quarantines to a hub's source. While they are stale the whole graph is doubted.
 * Only a lack of permission is excused, since an installation may be older than quarantines.
 */
export function withQuarantines(
  source: Source,
  { profile, quarantines }: Authorizer,
  options: Omit<InformerOptions, 'resource'>,
): Source {
  const informer: Informer = new Informer({
    ...options,
    ...readingOf(QUARANTINES),
    log: warningOnce(options.log, () => informer.isForbidden),
  });
  const allUnknown = doubting(profile.watched, 'unknown');
  let [areKnown, hasSynced] = [false, false];
  quarantines.isReadable = () => !informer.isForbidden;
  quarantines.areKnown = () => (areKnown ||= informer.isForbidden || informer.confirmedAt > -Infinity);
  return {
    doubts: () => (informer.doubt() === 'unknown' && !informer.isForbidden ? allUnknown : source.doubts()),
    hasSynced: () => (hasSynced ||= source.hasSynced() && quarantines.areKnown()),
    informers: () => [...source.informers(), ...(informer.isForbidden ? [] : [informer.status()])],
    async follow(signal) {
      const following = source.follow(signal);
      // An API server that has just started refuses everybody. A refusal counts once another kind has been let through.
      const isRefusedAll = (): boolean => allUnknown.size > 0 && !source.informers().some(({ fresh }) => fresh);
      while (isRefusedAll() && !signal.aborted) await pause(START_POLL_MS, signal);
      await Promise.all([following, informer.run(signal)]);
    },
  };
}

/** A lack of permission may last for good, and is not worth a line at each try. */
function warningOnce(log: Logger, isForbidden: () => boolean): Logger {
  let wasForbidden = false;
  const quieter = log.child({});
  quieter.warn = (details: object, message?: string): void => {
    if (!isForbidden()) log.warn(details, message);
    else if (!wasForbidden) log.warn(FORBIDDEN);
    wasForbidden = isForbidden();
  };
  quieter.info = (details: object, message?: string): void => {
    log.info(details, message);
    wasForbidden = isForbidden();
  };
  return quieter;
}
