import type { IncomingMessage } from 'node:http';
import { parseJson } from '../util/json.js';
import { inBatch } from './batch.js';
import { BadRequest } from './wire.js';

export interface BodyLimits {
  readonly maxBytes: number;
  /** The limit for all unfinished bodies together, so that many half-sent ones cannot exhaust memory. */
  readonly maxPendingBytes: number;
}

export const MIB = 1024 * 1024;

const MAX_DEPTH = 512;
const JSON_TYPE = /^application\/json\s*(;|$)/i;
// Ordinary reviews are a tenth of this. They are exempt from the shared budget, so a flood cannot lock them out.
const SMALL_BODY_BYTES = 8 * 1024;
const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

/** Reads JSON bodies within limits. It takes callbacks because a promise per request shows in the benchmark. */
export class JsonBodyReader {
  private pendingBytes = 0;

  constructor(private readonly limits: BodyLimits) {}

  /** `fail` also gets whatever `use` throws. Neither is called if the client goes away first. */
  read(request: IncomingMessage, use: (body: unknown) => void, fail: (error: unknown) => void): void {
    const { maxBytes, maxPendingBytes } = this.limits;
    const { 'content-type': type = '', 'content-length': length } = request.headers;
    if (!JSON_TYPE.test(type)) return fail(new BadRequest('Content-Type must be application/json', 415));
    if (Number(length) > maxBytes) return fail(this.tooLarge());

    let chunks: Buffer[] | undefined = [];
    let size = 0;
    let reserved = 0;
    const release = (): void => {
      this.pendingBytes -= reserved;
      reserved = 0;
      chunks = undefined;
    };
    request.on('data', (chunk: Buffer) => {
      if (!chunks) return;
      chunks.push(chunk);
      size += chunk.length;
      if (size <= SMALL_BODY_BYTES) return;
      if (reserved === 0) request.once('close', release);
      this.pendingBytes += size - reserved;
      reserved = size;
      if (size <= maxBytes && this.pendingBytes <= maxPendingBytes) return;
      release();
      fail(size > maxBytes ? this.tooLarge() : new BadRequest('too many large requests are being received', 429));
    });
    request.on('end', () => {
      if (!chunks) return;
      const body = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks, size);
      release();
      inBatch(() => {
        try {
          use(this.parse(body));
        } catch (error) {
          fail(error);
        }
      });
    });
  }

  private parse(body: Buffer): unknown {
    if (body.length === 0) throw new BadRequest('the body is empty');
    if (isNestedTooDeeply(body)) throw new BadRequest(`the body is nested deeper than ${MAX_DEPTH} levels`);
    const value = parseJson(body.toString());
    if (value === undefined) throw new BadRequest('the body is not valid JSON');
    return value;
  }

  private tooLarge(): BadRequest {
    return new BadRequest(`the body is larger than ${this.limits.maxBytes / MIB} MiB`, 413);
  }
}

function isNestedTooDeeply(json: Buffer): boolean {
  // Valid JSON takes two bytes for each level, so an ordinary review is too short to need the scan.
  if (json.length <= 2 * MAX_DEPTH) return false;
  let depth = 0;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) {
      while (++index < json.length && json[index] !== QUOTE) if (json[index] === BACKSLASH) index++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (++depth > MAX_DEPTH) return true;
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
  }
  return false;
}
