import type { Authorizer } from '../policy/authorizer.js';
import type { DecisionRecord, LogHealth } from './log-reader.js';
import { requestRow, type RequestRow } from './rows.js';
import { Tally, type Ranking } from './tally.js';

/** `rule` decides now, and `was` decided then. */
type Change = RequestRow & { readonly rule: string; readonly was: string };

export interface Replay {
  readonly replayed: number;
  readonly unchanged: number;
  /** Admissions and approvals, whose objects are not logged, requests that got no decision at the time, clipped ones, probes. */
  readonly notReplayed: number;
  readonly nowRefused: Ranking<Change>;
  readonly nowAllowed: Ranking<Change>;
  readonly log: LogHealth;
}

/** Decides logged requests again, and keeps those whose answer changes. */
export class Replayer {
  private replayed = 0;
  private unchanged = 0;
  private notReplayed = 0;
  private readonly nowRefused = new Tally<Change>();
  private readonly nowAllowed = new Tally<Change>();

  constructor(private readonly authorizer: Authorizer) {}

  add(record: DecisionRecord): void {
    if (record.type !== 'authorization' || record.decision === 'unavailable' || record.clipped || record.probe) {
      this.notReplayed++;
      return;
    }
    this.replayed++;
    const { user, groups, request } = record;
    // The log keeps no extras. Those that made the caller an agent follow from the agent's name.
    const extra = record.agent ? this.authorizer.profile.identity.userOf(record.agent).extra : undefined;
    const { verdict, rule, hardening } = this.authorizer.authorize({ user, groups, extra, attributes: request });
    if (verdict === record.decision) this.unchanged++;
    else if (verdict === 'allow') this.nowAllowed.add({ ...requestRow(record), rule, was: record.rule });
    else this.nowRefused.add({ ...requestRow(record), rule: hardening ?? rule, was: record.rule });
  }

  result(log: LogHealth, top?: number): Replay {
    const { replayed, unchanged, notReplayed } = this;
    const [nowRefused, nowAllowed] = [this.nowRefused.ranking(top), this.nowAllowed.ranking(top)];
    return { replayed, unchanged, notReplayed, nowRefused, nowAllowed, log };
  }
}
