import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from './errors.js';

/** Whole lines, and where the first of them stands. */
export interface LineBatch {
  readonly source: string;
  readonly firstLine: number;
  /** Undefined stands for a line that was too long to keep, or lost with the end of a compressed file. */
  readonly lines: readonly (string | undefined)[];
}

// Several times the longest record, which holds a review of at most 1 MiB.
const MAX_LINE_LENGTH = 8 * 1024 * 1024;

/** The lines of a plain or gzipped file. `-` is standard input. */
export async function* linesOfFile(file: string): AsyncGenerator<LineBatch> {
  const source = file === '-' ? 'standard input' : file;
  try {
    yield* linesOf(source, unpacked(file === '-' ? process.stdin : createReadStream(file)));
  } catch (error) {
    throw new Error(`cannot read ${source}: ${messageOf(error)}`, { cause: error });
  }
}

async function* unpacked(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = input[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  let bytes = 0;
  async function* whole(): AsyncGenerator<Buffer> {
    for (let next = first; !next.done; next = await chunks.next()) {
      bytes += next.value.length;
      yield next.value;
    }
  }
  try {
    // Gzip is recognised by its first byte, with which no text starts, because standard input has no file name.
    if (first.value[0] !== 0x1f) {
      yield* whole();
      return;
    }
    const gunzip = pipeline(Readable.from(whole()), createGunzip({ chunkSize: 65_536 }), () => undefined);
    yield* gunzip;
    // zlib silently ignores whatever follows a zero byte after the stream. Report that as one torn line.
    if (gunzip.bytesWritten < bytes) yield Buffer.from('\n\0');
  } finally {
    await chunks.return?.();
  }
}

async function* linesOf(source: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<LineBatch> {
  const decoder = new TextDecoder();
  let firstLine = 1;
  let unfinished: string | undefined = '';
  try {
    for await (const chunk of chunks) {
      const [head = '', ...others] = decoder.decode(chunk, { stream: true }).split('\n');
      if (firstLine === 1 && unfinished === '' && /^\ufffd\ufffd.?\0/.test(head)) {
        throw new Error('it is UTF-16; save it as UTF-8');
      }
      const continued: string | undefined =
        unfinished === undefined || unfinished.length > MAX_LINE_LENGTH ? undefined : unfinished + head;
      const lines: (string | undefined)[] = [continued, ...others];
      unfinished = lines.pop();
      yield { source, firstLine, lines };
      firstLine += lines.length;
    }
  } catch (error) {
    // A truncated gzip file counts as ending in a torn line, and the lines before that are kept.
    if ((error as NodeJS.ErrnoException).code !== 'Z_BUF_ERROR') throw error;
    unfinished = undefined;
  }
  if (unfinished !== '') yield { source, firstLine, lines: [unfinished] };
}
