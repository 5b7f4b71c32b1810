import type { UserInfo } from '../kube/reviews.js';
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

/** The log keeps no extras. Those that made the caller an agent follow from the agent's name. */
export function callerOf({ user, groups, agent }: DecisionRecord, { identity }: Authorizer['profile']): UserInfo {
  return { user, groups, extra: agent ? identity.userOf(agent).extra : undefined };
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
    const { authorizer } = this;
    const { verdict, rule, hardening } = authorizer.authorize({
      ...callerOf(record, authorizer.profile),
      attributes: record.request,
    });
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
