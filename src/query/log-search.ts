import { LogReader, problemsOf, type DecisionRecord, type LogHealth } from '../audit/reader/log-reader.js';
import { Replayer, type Replay } from '../audit/reports/replay.js';
import { RetainedBindings } from '../audit/reports/retained-bindings.js';
import { Summarizer, type Summary } from '../audit/reports/summary.js';
import type { Policy } from '../core/authorizer/policy.js';
import type { ApiResource } from '../kube/objects.js';
import type { Runtime } from '../sources/runtime.js';
import { linesOfFile, type LineBatch } from '../util/log-lines.js';
import { counted } from '../util/words.js';
import { LogFilter, type FilterWording } from './log-filter.js';

interface LogSearchOptions {
  /** `-` is standard input. */
  readonly files: readonly string[];
  readonly wording: FilterWording;
  /** The resources that the wording may name in the singular. */
  readonly resources: readonly ApiResource[];
  /** These tell who is an agent in kube-apiserver's log. */
  readonly profiles: () => readonly Policy[];
  /** Gets the number of records read so far, and undefined at the end. */
  readonly progress: (records: number | undefined) => void;
  readonly warn: (message: string) => void;
}

// Longer than the server waits before it corrects an allow.
const PAUSE_MS = 1_500;

/** One pass over some logs, which lists, summarizes or replays the decisions that match a filter. */
export class LogSearch {
  matched = 0;

  private readonly reader: LogReader;
  private readonly filter: LogFilter;

  constructor(private readonly options: LogSearchOptions) {
    this.reader = new LogReader(options.profiles);
    this.filter = new LogFilter(options.wording, options.resources);
  }

  get health(): LogHealth {
    return this.reader.health;
  }

  /** With `follow`, records that the reader holds back come out as soon as standard input falls silent. */
  async *records({ follow = false } = {}): AsyncGenerator<DecisionRecord[]> {
    const { files, progress, warn } = this.options;
    const lines = [...new Set(files)].map((file) =>
      follow && file === '-' ? notingPauses(linesOfFile(file)) : linesOfFile(file),
    );
    try {
      for await (const records of this.reader.read(lines)) {
        const matching = records.filter(this.filter.test);
        this.matched += matching.length;
        yield matching;
        progress(this.health.records);
      }
      this.filter.notes().forEach(warn);
    } finally {
      progress(undefined);
    }
  }

  async summary(top: number | undefined): Promise<Summary> {
    const summarizer = new Summarizer(this.options.wording.user !== undefined);
    for await (const records of this.records()) for (const record of records) summarizer.add(record);
    const leftOut = this.matched < this.health.records ? ['the filters left out some records'] : [];
    return summarizer.summary(this.reader, { top, filterNotes: [...leftOut, ...this.filter.notes()] });
  }

  /** Throws if nothing could be replayed, since "nothing would change" would then mislead. */
  async replay(runtime: Runtime, acceptedBindings?: readonly string[], top?: number): Promise<Replay> {
    const retained = new RetainedBindings(runtime, acceptedBindings);
    const replayer = new Replayer(runtime.authorizer, (request) => retained.keptBy(request));
    for await (const records of this.records()) for (const record of records) replayer.add(record);
    const result = replayer.result(this.health, top);
    retained.warnings().forEach(this.options.warn);
    if (result.replayed > 0) return result;
    problemsOf(this.health).forEach(this.options.warn);
    const cause =
      result.notAgents > 0
        ? `no caller is an agent. ${runtime.profile.identity.text}`
        : `no whole authorization matches among ${counted(this.health.records, 'decision')}`;
    throw new Error(`nothing was replayed: ${cause}`);
  }
}

/** Yields undefined when the input falls silent, so that `kubectl logs -f` shows its last records too. */
async function* notingPauses(batches: AsyncIterator<LineBatch>): AsyncGenerator<LineBatch | undefined> {
  for (;;) {
    const next = batches.next();
    let timer: NodeJS.Timeout | undefined;
    const pause = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, PAUSE_MS, undefined)));
    if (!(await Promise.race([next, pause]).finally(() => clearTimeout(timer)))) yield undefined;
    const result = await next;
    if (result.done) return;
    yield result.value;
  }
}
