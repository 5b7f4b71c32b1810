import { printable } from '../../util/printable.js';

const REDRAW_MS = 100;

let drawnAt: number | undefined;

/** Draws a line on standard error over the previous one. It does nothing unless that is a terminal. */
export function showProgress(describe: () => string): void {
  const { stderr } = process;
  if (!stderr.isTTY || (drawnAt !== undefined && performance.now() - drawnAt < REDRAW_MS)) return;
  drawnAt = performance.now();
  stderr.write(`\r${printable(describe()).slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
}

export function clearProgress(): void {
  if (drawnAt !== undefined) process.stderr.write('\r\x1b[K');
  drawnAt = undefined;
}
