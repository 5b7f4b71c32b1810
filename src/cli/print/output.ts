import { Option } from 'commander';
import { printable, printableJson } from '../../util/printable.js';
import { clearProgress } from './progress.js';

/** The lines of an answer in each format but JSON, which is the answer itself. */
export interface View<Answer> {
  readonly text: (answer: Answer) => readonly string[];
  readonly csv?: (answer: Answer) => readonly string[];
  /** What the text says beside its tables. With CSV, this goes to standard error. */
  readonly csvNotes?: (answer: Answer) => readonly string[];
}

// A failed write is also emitted as an event, which would end the process with a stack trace.
const leftToCallback = (): void => undefined;

/** The first format is the default. */
export function outputFlag(...formats: [string, ...string[]]): Option {
  return new Option('-o, --output <format>', 'how to print the answer').choices(formats).default(formats[0]);
}

/** Resolves once the text is out, so that a slow reader holds up the writer. Ends quietly if the reader has left. */
export async function write(text: string): Promise<void> {
  clearProgress();
  process.stdout.off('error', leftToCallback).on('error', leftToCallback);
  const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
    process.stdout.write(text, resolve),
  );
  if (error?.code === 'EPIPE' || error?.code === 'ECONNRESET') process.exit();
  if (error) throw new Error(`cannot write the answer: ${error.message}`);
}

/** Escapes control characters, since names from objects and requests must not act on the terminal. */
export function printLines(lines: readonly string[]): Promise<void> {
  return write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function printJson(value: unknown): Promise<void> {
  return write(`${printableJson(JSON.stringify(value, undefined, 2))}\n`);
}

export function printAnswer<Answer>(
  format: string,
  answer: Answer,
  { text, csv, csvNotes }: View<Answer>,
): Promise<void> {
  if (format === 'json') return printJson(answer);
  if (format !== 'csv' || !csv) return printLines(text(answer));
  csvNotes?.(answer).forEach(warn);
  return printLines(csv(answer));
}

export function warn(message: string): void {
  clearProgress();
  process.stderr.write(`warning: ${printable(message)}\n`);
}
