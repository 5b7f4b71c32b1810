import { Command, InvalidArgumentError, Option } from 'commander';
import { LogReader, problemsOf, type DecisionRecord } from '../../audit/reader/log-reader.js';
import { Replayer } from '../../audit/reports/replay.js';
import { Summarizer } from '../../audit/reports/summary.js';
import type { TopCounts } from '../../audit/reports/tally.js';
import type { Policy } from '../../core/authorizer/policy.js';
import { RetainedBindings } from '../../install/retained-bindings.js';
import type { ApiResource } from '../../kube/objects.js';
import { PROFILE_NAMES, profileNamed } from '../../products/index.js';
import { CHOICES, LogFilter, type FilterWording } from '../../query/log-filter.js';
import { resourcesOf } from '../../query/resource-names.js';
import { linesOfFile, type LineBatch } from '../../util/log-lines.js';
import { counted } from '../../util/words.js';
import { loadRuntime } from '../load-runtime.js';
import { cutLines, rankingsCsv, replayLines, summaryLines } from '../print/log-reports.js';
import { outputFlag, printJson, printLines, warn } from '../print/output.js';
import { clearProgress, showProgress } from '../print/progress.js';
import { recordFormatter } from '../print/records.js';
import { chosenProfile, profileOptionFlag, type ProfileFlags } from '../profile-flags.js';
import { withSourceFlags, type QueryFlags } from '../query-flags.js';
import { collect } from '../values.js';

interface AuditFlags extends FilterWording, ProfileFlags {
  readonly output: string;
  readonly top?: number;
  readonly acceptBinding?: readonly string[];
}

const TABLE_ROWS = 20;
// Longer than the server waits before it corrects an allow.
const PAUSE_MS = 1_500;

const queryCommand = logCommand(
  'query',
  'print the decisions that match; JSON is one record a line',
  `
  seedgate audit query decisions.jsonl --resource secrets/cloud -n garden-dev --decision allow
  kubectl logs -f deploy/seedgate | seedgate audit query --agent aws --decision refused`,
);

const summaryCommand = logCommand(
  'summary',
  'count decisions by agent, refusals, Secrets read and allows without a path, and say whether hardening is safe',
  `
  seedgate audit summary decisions.jsonl decisions.jsonl.*.gz
  seedgate audit summary decisions.jsonl --since 24h -o csv > summary.csv`,
);

const replayCommand = logCommand(
  'replay',
  'decide the logged requests again under another profile or landscape, and list what would change',
  `
  seedgate audit replay audit.log --profile ocm --kubeconfig hub.kubeconfig
  seedgate audit replay decisions.jsonl --profile gardener-1.149 --kubeconfig hub.kubeconfig
  seedgate audit replay decisions.jsonl --profile gardener-1.71 --from-files dump/ --hardening enforce`,
);

replayCommand.option(
  '--accept-binding <[namespace/]name>',
  "for kube-apiserver's log: a binding of agents that is to stay; may be repeated",
  collect,
);

export const command = new Command('audit')
  .addCommand(withIdentityFlags(queryCommand).action(query))
  .addCommand(withIdentityFlags(summaryCommand).addOption(topFlag()).action(summarize))
  .addCommand(withSourceFlags(replayCommand).addOption(topFlag()).action(replay))
  .addHelpText('after', '\nExample:\n  seedgate audit summary decisions.jsonl');

async function query(files: readonly string[], flags: AuditFlags): Promise<void> {
  const reader = readerFor(flags);
  const format = recordFormatter(flags.output);
  let matched = 0;
  for await (const records of matching(reader, linesOf(files, notingPauses), filterOf(flags))) {
    matched += records.length;
    if (records.length > 0) await printLines(format(records));
  }
  if (matched === 0 && flags.output === 'csv') await printLines(format([]));
  if (matched === 0) process.stderr.write(`No match among ${counted(reader.health.records, 'decision')}.\n`);
  problemsOf(reader.health).forEach(warn);
}

async function summarize(files: readonly string[], flags: AuditFlags): Promise<void> {
  const reader = readerFor(flags);
  const summarizer = new Summarizer(flags.user !== undefined);
  const filter = filterOf(flags);
  let matched = 0;
  for await (const records of matching(reader, linesOf(files), filter)) {
    matched += records.length;
    for (const record of records) summarizer.add(record);
  }
  const top = flags.top ?? (flags.output === 'table' ? TABLE_ROWS : undefined);
  const leftOut = matched < reader.health.records ? ['the filters left out some records'] : [];
  const summary = summarizer.summary(reader, { top, filterNotes: [...leftOut, ...filter.notes()] });
  const { agents, refusals, secretsRead, allowsWithoutPath, hardening } = summary;
  const { rules: hardeningRules, wouldRefuse } = hardening;
  if (flags.output === 'table') await printLines(summaryLines(summary));
  else if (flags.output === 'json') await printJson(summary);
  else await printCsv({ agents, refusals, secretsRead, allowsWithoutPath, hardeningRules, wouldRefuse });
  if (flags.output !== 'table') problemsOf(reader.health).forEach(warn);
}

async function replay(files: readonly string[], flags: AuditFlags & QueryFlags): Promise<void> {
  if (flags.fromFiles?.includes('-') && (files.length === 0 || files.includes('-'))) {
    throw new Error('standard input cannot hold both the log and the objects');
  }
  const [lines, profile] = [linesOf(files), chosenProfile(flags)];
  const filter = filterOf(flags, resourcesOf(profile));
  const reader = readerFor(flags);
  const runtime = await loadRuntime(profile, flags);
  const switched = new RetainedBindings(runtime, flags.acceptBinding);
  const replayer = new Replayer(runtime.authorizer, (request) => switched.keptBy(request));
  for await (const records of matching(reader, lines, filter)) for (const record of records) replayer.add(record);
  const result = replayer.result(reader.health, flags.top);
  switched.warnings().forEach(warn);
  if (result.replayed === 0) {
    problemsOf(reader.health).forEach(warn);
    if (result.notAgents > 0) throw new Error(`nothing was replayed: no caller is an agent. ${profile.identity.text}`);
    throw new Error(
      `nothing was replayed: no whole authorization matches among ${counted(reader.health.records, 'decision')}`,
    );
  }
  if (flags.output === 'table') await printLines(replayLines(result));
  else if (flags.output === 'json') await printJson(result);
  else await printCsv({ nowRefused: result.nowRefused, nowAllowed: result.nowAllowed, leftToRbac: result.leftToRbac });
  if (flags.output !== 'table') problemsOf(reader.health).forEach(warn);
}

async function printCsv(rankings: Record<string, TopCounts<object>>): Promise<void> {
  await printLines(rankingsCsv(rankings));
  for (const [name, ranking] of Object.entries(rankings))
    for (const line of cutLines(ranking)) warn(`${name}: ${line}`);
}

type Lines = AsyncGenerator<LineBatch | undefined>;

function linesOf(files: readonly string[], followed = (input: AsyncGenerator<LineBatch>): Lines => input): Lines[] {
  if (files.length === 0 && process.stdin.isTTY) throw new Error('name a decision log, or pipe one in');
  return [...new Set(files.length === 0 ? ['-'] : files)].map((file) =>
    file === '-' ? followed(linesOfFile(file)) : linesOfFile(file),
  );
}

function withIdentityFlags(command: Command): Command {
  return command
    .option('--profile <name>', "tells who is an agent in kube-apiserver's log (default: any built-in profile)")
    .addOption(profileOptionFlag());
}

function readerFor(flags: ProfileFlags): LogReader {
  let profiles: Policy[] | undefined;
  return new LogReader(
    () => (profiles ??= flags.profile ? [chosenProfile(flags)] : PROFILE_NAMES.map((name) => profileNamed(name))),
  );
}

function filterOf(wording: FilterWording, known: readonly ApiResource[] = []): LogFilter {
  // A log may come from any profile.
  const builtIn = wording.resource ? PROFILE_NAMES.flatMap((name) => resourcesOf(profileNamed(name))) : [];
  return new LogFilter(wording, [...known, ...builtIn]);
}

async function* matching(reader: LogReader, lines: Lines[], filter: LogFilter): AsyncGenerator<DecisionRecord[]> {
  try {
    for await (const records of reader.read(lines)) {
      yield records.filter(filter.test);
      showProgress(() => `Read ${counted(reader.health.records, 'record')}`);
    }
    filter.notes().forEach(warn);
  } finally {
    clearProgress();
  }
}

/** Yields undefined when the input falls silent, so that `kubectl logs -f` shows its last records too. */
async function* notingPauses(batches: AsyncIterator<LineBatch>): Lines {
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

function topFlag(): Option {
  const help = 'the most frequent rows to print of each table (default: all, but 20 in a summary table)';
  return new Option('--top <rows>', help).argParser((text) => {
    if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a number from 1 up.');
    return Number(text);
  });
}

function logCommand(name: string, description: string, examples: string): Command {
  return new Command(name)
    .description(description)
    .argument(
      '[file...]',
      "decision logs or kube-apiserver's audit logs, plain or gzipped; - or none for standard input",
    )
    .option('--since <time>', 'from this time, UTC date, or age such as 2h or 3d')
    .option('--until <time>', 'up to this one')
    .option('--agent <name>', 'only this agent', collect)
    .option('--user <name>', 'only this user', collect)
    .option('--verb <verb>', 'only this verb', collect)
    .option('--resource <resource>', 'only RESOURCE[.GROUP][/NAME][/SUBRESOURCE], singular or plural', collect)
    .option('-n, --namespace <name>', 'only this namespace', collect)
    .option('--name <name>', 'only objects of this name', collect)
    .option('--decision <decision>', `${CHOICES.decision.join(', ')}; the last is no-opinion or deny`, collect)
    .option('--type <type>', `only this type of record: ${CHOICES.type.join(', ')}`, collect)
    .option('--rule <rule>', 'only what this rule decided, or this hardening rule marked', collect)
    .addOption(outputFlag('table', 'json', 'csv'))
    .addHelpText(
      'after',
      `\nFor any of several values, repeat a filter or put commas between them.\n\nExamples:${examples}`,
    );
}
