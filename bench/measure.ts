import { readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { PROJECT_ROOT } from '../test/support/binaries.js';
import { Program, scratchFolder } from '../test/support/processes.js';
import { jsonLines } from '../test/support/seedgate.js';

export const onServerCore = (...commandLine: string[]) => ['taskset', '-c', '0', ...commandLine];
export const BUILT_SEEDGATE = onServerCore(process.execPath, join(PROJECT_ROOT, 'dist/cli/main.js'));

// The servers under test have throwaway certificates, and wrk checks none either.
const agent = new https.Agent({ keepAlive: true, rejectUnauthorized: false });

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * share), values.length - 1)];
}

export const median = (values: number[]) => percentile(values, 0.5);

export function spread(values: number[], digits = 2): string {
  const [middle, least, most] = [median(values), Math.min(...values), Math.max(...values)].map((value) =>
    value.toFixed(digits),
  );
  return `${middle} (${least} to ${most})`;
}

export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export function peakRssMib({ child }: Program): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024;
}

export function cpuSeconds({ child }: Program): number {
  const [user, system] = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(' ').slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

/** Undefined where the webhook gives no verdict. */
export function isAllowedBy(url: string, review: object): Promise<boolean | undefined> {
  return new Promise((resolve) => {
    const options = { method: 'POST', agent, headers: { 'Content-Type': 'application/json' } };
    const request = https.request(url, options, (response) => {
      json(response).then(
        (answer) => resolve((answer.response ?? answer.status).allowed),
        () => resolve(undefined),
      );
    });
    request.on('error', () => resolve(undefined)).end(JSON.stringify(review));
  });
}

export async function untilAnswer(
  url: string,
  review: object,
  allowed: boolean | undefined,
  everyMs = 0,
): Promise<void> {
  const deadline = Date.now() + 300_000;
  while ((await isAllowedBy(url, review)) !== allowed) {
    if (Date.now() > deadline) throw new Error(`${url} did not come to the right answer within five minutes`);
    if (everyMs > 0) await new Promise((resolve) => setTimeout(resolve, everyMs));
  }
}

/** A speed means nothing without the right answers. */
export async function checkAnswers(url: string, questions): Promise<void> {
  for (const { review, allowed } of questions) {
    if ((await isAllowedBy(url, review)) !== allowed)
      throw new Error(`${url} answered wrongly: ${JSON.stringify(review.spec ?? review.request)}`);
  }
}

export interface Load {
  requests: number;
  perSecond: number;
  p99Ms: number;
}

/** The server's CPU time for each request drifts less with the machine than a rate does. */
export async function cpuMicrosEach(server: Program | undefined, run: () => Promise<Load>) {
  const before = server && cpuSeconds(server);
  const result = await run();
  return { ...result, cpuMicros: server && ((cpuSeconds(server) - before) / result.requests) * 1e6 };
}

/** Runs wrk on the second core with 16 connections. */
export async function load(url: string, questions, seconds: number): Promise<Load> {
  const file = join(scratchFolder(), 'reviews.jsonl');
  writeFileSync(file, questions.map(({ review }) => JSON.stringify(review)).join('\n'));
  const script = join(PROJECT_ROOT, 'bench/reviews.lua');
  const wrk = new Program('taskset', ['-c', '1', 'wrk', '-t1', '-c16', `-d${seconds}s`, '-s', script, url, '--', file]);
  const { stdout, stderr } = await wrk.result();
  const [outcome] = jsonLines(stdout);
  if (outcome?.failed !== 0) throw new Error(`requests to ${url} failed:\n${stdout}${stderr}`);
  return outcome;
}

export function report(label: string, figure: string): void {
  console.log(`${label.padEnd(62)} ${figure}`);
}
