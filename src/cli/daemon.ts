import { once, setMaxListeners } from 'node:events';
import { pino, type Logger } from 'pino';
import { DecisionLog, type DecisionLogOptions } from '../audit/decision-log/writer.js';
import { openLogTarget } from '../util/log-target.js';
import { printableJson } from '../util/printable.js';

// What the long-running commands have in common.

// Past this, lines are dropped rather than kept for a reader of standard error who may never come back.
const MAX_UNREAD_LOG_BYTES = 1024 * 1024;
const EXIT_GRACE_MS = 2_000;

/** JSON lines on standard error. */
export function operationalLog(level: string): Logger {
  process.stderr.on('error', () => undefined);
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    {
      write(line) {
        if (process.stderr.writableLength < MAX_UNREAD_LOG_BYTES) process.stderr.write(printableJson(line));
      },
    },
  );
}

/** SIGHUP reopens the file, for rotation. */
export function openDecisionLog(path: string, options: Omit<DecisionLogOptions, 'open'>): DecisionLog {
  const decisionLog = new DecisionLog({ ...options, open: () => openLogTarget(path) });
  process.on('SIGHUP', () => {
    if (path !== '-') decisionLog.reopen();
  });
  return decisionLog;
}

/** Aborts on SIGTERM or SIGINT. A repeated signal is ignored, since npm and terminals both pass one on. */
export function terminationSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => controller.abort(new Error(`received ${name}`)));
  setMaxListeners(0, controller.signal);
  return controller.signal;
}

/** Resolves on the signal, and rejects if the work fails before that. */
export async function untilTerminated(terminated: AbortSignal, work: Promise<void>): Promise<void> {
  const signalled = terminated.aborted ? undefined : once(terminated, 'abort');
  await Promise.race([signalled, work.then(() => signalled)]);
}

/** Call once all work is done: a blocked standard error must not keep the process alive. */
export function exitSoon(): void {
  setTimeout(() => process.exit(), EXIT_GRACE_MS).unref();
}
