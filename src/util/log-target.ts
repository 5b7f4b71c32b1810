import { closeSync, constants, fstatSync, openSync, readSync, write } from 'node:fs';
import { promisify } from 'node:util';
import { messageOf } from './errors.js';

/** Where a log's bytes go. A write may take only some of them, and fails with EAGAIN where it would block. */
export interface LogTarget {
  /** Whether what was there before ends in the middle of a line. */
  readonly startsTorn: boolean;
  write(data: Buffer): Promise<number>;
  close(): void;
}

export const NEWLINE = 0x0a;

const writeTo = promisify(write);

/** Opens a file for appending, or standard output for `-`. */
export function openLogTarget(path: string, name = 'decision log'): LogTarget {
  // Reading process.stdout makes Node put a pipe in non-blocking mode, so a stuck reader cannot hold a thread.
  if (path === '-') return targetOf(process.stdout.fd, false, () => undefined);
  try {
    const fd = openSync(
      path,
      constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK,
      0o640,
    );
    return targetOf(fd, endsTorn(path, fd), () => closeSync(fd));
  } catch (error) {
    throw new Error(`cannot open the ${name}: ${messageOf(error)}`, { cause: error });
  }
}

function targetOf(fd: number, startsTorn: boolean, close: () => void): LogTarget {
  return { startsTorn, close, write: async (data) => (await writeTo(fd, data)).bytesWritten };
}

function endsTorn(path: string, fd: number): boolean {
  const stats = fstatSync(fd);
  if (!stats.isFile() || stats.size === 0) return false;
  const reader = openSync(path, 'r');
  try {
    const last = Buffer.alloc(1);
    return readSync(reader, last, 0, 1, stats.size - 1) === 1 && last[0] !== NEWLINE;
  } finally {
    closeSync(reader);
  }
}
