export interface InformerTiming {
  readonly watchSeconds: number;
  /** How long past its `timeoutSeconds` a watch may stay open before we give up on it. */
  readonly watchGraceMs: number;
  readonly callTimeoutMs: number;
  /** How often to compare every object's version with a list. */
  readonly checkEveryMs: number;
  /** How long an event may trail the list that shows its change. */
  readonly eventLagMs: number;
  readonly longestBackoffMs: number;
  /** How often to ask for a kind that is not served, or to try a watch that has missed changes. */
  readonly pollSeconds: number;
}

/** Leaves room within the staleness limit, so that one failed attempt does not make the data stale. */
export function timingFor(maxStalenessMs: number): InformerTiming {
  const watchSeconds = Math.min(Math.max(Math.floor(maxStalenessMs / 5_000), 1), 60);
  return {
    watchSeconds,
    watchGraceMs: Math.min(Math.max(maxStalenessMs / 5, 1_000), 5_000),
    callTimeoutMs: Math.min(maxStalenessMs / 2, 30_000),
    // Only a list confirms a kind, so the other half of the limit is left for it to run, and to be tried again.
    checkEveryMs: Math.min(maxStalenessMs / 2, 600_000),
    eventLagMs: Math.min(maxStalenessMs / 10, 5_000),
    longestBackoffMs: Math.min(maxStalenessMs / 4, 30_000),
    pollSeconds: Math.min(watchSeconds, 5),
  };
}
