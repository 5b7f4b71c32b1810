export interface InformerTiming {
  readonly watchSeconds: number;
  /** How long past its `timeoutSeconds` a watch may stay open before we give up on it. */
  readonly watchGraceMs: number;
  readonly callTimeoutMs: number;
  /** How often to compare every object's version with a list. */
  readonly checkEveryMs: number;
  /** How soon to do so after the first list, which comes from the watch cache. */
  readonly firstCheckMs: number;
  /** How long an event may trail the list that shows its change. */
  readonly eventLagMs: number;
  readonly longestBackoffMs: number;
  /** How often to ask for a kind that is not served. */
  readonly unservedPollMs: number;
}

/** Fits several renewals into the staleness limit, so that one failed attempt does not make the data stale. */
export function timingFor(maxStalenessMs: number): InformerTiming {
  const watchSeconds = Math.min(Math.max(Math.floor(maxStalenessMs / 5_000), 1), 60);
  return {
    watchSeconds,
    watchGraceMs: Math.min(Math.max(maxStalenessMs / 5, 1_000), 5_000),
    callTimeoutMs: Math.min(maxStalenessMs / 2, 30_000),
    // Inside the limit, since only a list can correct a watch that misses events without failing.
    checkEveryMs: Math.min(maxStalenessMs * 0.8, 600_000),
    firstCheckMs: Math.min(maxStalenessMs / 10, 5_000),
    eventLagMs: Math.min(maxStalenessMs / 20, 1_000),
    longestBackoffMs: Math.min(maxStalenessMs / 4, 30_000),
    unservedPollMs: Math.min(watchSeconds * 1_000, 5_000),
  };
}
