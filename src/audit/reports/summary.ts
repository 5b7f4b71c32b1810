import { SECRETS } from '../../kube/resources.js';
import { REVEALING_VERBS } from '../../kube/verbs.js';
import { counted } from '../../util/words.js';
import { problemsOf, type DecisionRecord, type LogHealth, type LogReader } from '../reader/log-reader.js';
import { apiServerPart, isRefusal, markOn, mayHaveSucceeded, requestRow, type RequestRow } from './rows.js';
import { Tally, type TopCounts } from './tally.js';

type RuleRow = RequestRow & { readonly rule: string };

export interface HardeningOutlook {
  /** Whether `--hardening enforce` would have refused nothing that this log allowed. */
  readonly enforce: 'safe' | 'unsafe' | 'unknown';
  /** Why the log may lack some of the requests that `enforce` would refuse. */
  readonly doubts: readonly string[];
  /** Under `audit`, requests that would be refused. Under `enforce`, those that were. */
  readonly rules: TopCounts<{ rule: string; mode: string }>;
  readonly wouldRefuse: TopCounts<RuleRow>;
}

export interface Summary {
  readonly records: number;
  /** Questions of `seedgate doctor`, which count nowhere else. */
  readonly probes: number;
  /** Requests in kube-apiserver's log by callers who are not agents, which count nowhere else. */
  readonly notAgents: number;
  readonly from: string | undefined;
  readonly to: string | undefined;
  readonly agents: TopCounts<{ agent: string; decision: string }>;
  readonly refusals: TopCounts<RuleRow>;
  /** The name is empty for a list or watch, which reads every Secret that it selects. */
  readonly secretsRead: TopCounts<Pick<RequestRow, 'agent' | 'namespace' | 'name'>>;
  readonly allowsWithoutPath: TopCounts<Pick<RuleRow, 'agent' | 'verb' | 'resource' | 'rule'>>;
  readonly hardening: HardeningOutlook;
  readonly log: LogHealth;
}

export class Summarizer {
  private records = 0;
  private probes = 0;
  private notAgents = 0;
  private isOfApiServer = false;
  private reviews = 0;
  private unavailable = 0;
  private from = Infinity;
  private to = -Infinity;
  private readonly agents = new Tally<{ agent: string; decision: string }>();
  private readonly refusals = new Tally<RuleRow>();
  private readonly secretsRead = new Tally<Pick<RequestRow, 'agent' | 'namespace' | 'name'>>();
  private readonly allowsWithoutPath = new Tally<Pick<RuleRow, 'agent' | 'verb' | 'resource' | 'rule'>>();
  private readonly hardeningRules = new Tally<{ rule: string; mode: string }>();
  private readonly wouldRefuse = new Tally<RuleRow>();

  /** `ofAnybody` counts the callers in kube-apiserver's log who are not agents too. */
  constructor(private readonly ofAnybody = false) {}

  add(record: DecisionRecord): void {
    if (record.probe) {
      this.probes++;
      return;
    }
    const isOfApiServer = apiServerPart(record) !== undefined;
    this.isOfApiServer ||= isOfApiServer;
    if (isOfApiServer && record.agent === undefined && !this.ofAnybody) {
      this.notAgents++;
      return;
    }
    const { decision, rule } = record;
    const row = requestRow(record);
    const { agent, verb, resource, namespace, name } = row;
    const time = Date.parse(record.time);
    this.records++;
    this.from = Math.min(this.from, time);
    this.to = Math.max(this.to, time);
    if (record.type !== 'approval') this.reviews++;
    if (record.type !== 'approval' && decision === 'unavailable') this.unavailable++;

    this.agents.add({ agent, decision });
    if (isRefusal(record)) this.refusals.add({ ...row, rule });
    if (record.type === 'authorization' && mayHaveSucceeded(record)) {
      if (resource === SECRETS.plural && REVEALING_VERBS.includes(verb))
        this.secretsRead.add({ agent, namespace, name });
      if (record.path.length === 0 && !isOfApiServer) this.allowsWithoutPath.add({ agent, verb, resource, rule });
    }

    // A mark on a refusal under `audit`, or on an allow under `enforce`, means that hardening admits more. Skip it.
    const mark = markOn(record);
    if (!mark || (mark.mode === 'audit') !== (decision === 'allow')) return;
    this.hardeningRules.add({ rule: mark.rule, mode: mark.mode });
    if (mark.mode === 'audit') this.wouldRefuse.add({ ...row, rule: mark.rule });
  }

  /** `top` limits the tables of requests, but not those of agents and hardening rules. */
  summary(reader: LogReader, { top = Infinity, filterNotes = new Array<string>() } = {}): Summary {
    const timeOf = (ms: number): string | undefined => (this.records > 0 ? new Date(ms).toISOString() : undefined);
    const wouldRefuse = this.wouldRefuse.ranking(top);
    const doubts = [
      ...problemsOf(reader.health),
      ...(this.reviews === 0 ? ['there is no authorization or admission to judge by'] : []),
      ...(this.unavailable > 0 ? [`${counted(this.unavailable, 'request')} could not be decided`] : []),
      ...(reader.sawHardeningOff ? ['a server ran with --hardening off, which marks nothing'] : []),
      ...(this.isOfApiServer ? ["kube-apiserver's log has no marks; replay it with --hardening enforce"] : []),
      ...filterNotes,
    ];
    return {
      records: this.records,
      probes: this.probes,
      notAgents: this.notAgents,
      from: timeOf(this.from),
      to: timeOf(this.to),
      agents: this.agents.ranking(),
      refusals: this.refusals.ranking(top),
      secretsRead: this.secretsRead.ranking(top),
      allowsWithoutPath: this.allowsWithoutPath.ranking(top),
      hardening: {
        enforce: wouldRefuse.total > 0 ? 'unsafe' : doubts.length > 0 ? 'unknown' : 'safe',
        doubts,
        rules: this.hardeningRules.ranking(),
        wouldRefuse,
      },
      log: reader.health,
    };
  }
}
