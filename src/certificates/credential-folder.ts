import { createPrivateKey, randomUUID, X509Certificate } from 'node:crypto';
import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../util/errors.js';
import { parseJson, valueAt } from '../util/json.js';
import type { KeyPair } from './authority.js';

export const PRIVATE = 0o600;
export const PUBLIC = 0o644;

export interface FolderFormat<File extends string> {
  /** The file that holds the version. */
  readonly marker: NoInfer<File>;
  readonly version: number;
  readonly modes: Readonly<Record<File, number>>;
}

/** A CA and the files that follow from it. A reader never sees one half written, or a key that others may read. */
export class CredentialFolder<File extends string> {
  readonly changes = new Map<string, 'created' | 'replaced' | 'unchanged'>();

  constructor(
    private readonly path: string,
    private readonly format: FolderFormat<File>,
  ) {}

  /** False for a folder without any of these files. Throws if it is damaged or of another version. */
  isStarted(): boolean {
    const { marker, version, modes } = this.format;
    const content = this.read(marker);
    if (content === undefined) {
      const stray = Object.keys(modes).find((file) => existsSync(join(this.path, file)));
      if (stray) throw new Error(`${this.path} holds ${stray} but no ${marker}; restore it, or use an empty folder`);
      return false;
    }
    if (valueAt(parseJson(content), 'version') === version) return true;
    throw new Error(`${this.pathOf(marker)} is damaged, or of a version other than ${version}`);
  }

  /** Of two runs that start in one folder at the same moment, only one gets past this. */
  start(): void {
    const { marker, version } = this.format;
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    this.place(marker, `${JSON.stringify({ version })}\n`, linkSync);
  }

  write(file: File, content: string): void {
    const path = this.pathOf(file);
    const before = this.read(file);
    if (before !== content) this.place(file, content, renameSync);
    else if (this.format.modes[file] === PRIVATE) chmodSync(path, PRIVATE);
    this.changes.set(path, before === undefined ? 'created' : before === content ? 'unchanged' : 'replaced');
  }

  readPair(certificateFile: File, keyFile: File): KeyPair {
    const [, certificate] = this.parse(certificateFile, (pem) => new X509Certificate(pem));
    const [key, parsedKey] = this.parse(keyFile, createPrivateKey);
    if (!certificate.checkPrivateKey(parsedKey)) throw new Error(`${keyFile} belongs to another certificate`);
    // Written out again, because the library that signs is stricter about white space than Node.
    return { certificate: certificate.toString(), key };
  }

  /** `advice` says what to do about a CA that can no longer sign. */
  readAuthority(certificateFile: File, keyFile: File, advice: string): KeyPair {
    try {
      const authority = this.readPair(certificateFile, keyFile);
      const certificate = new X509Certificate(authority.certificate);
      const { publicKey } = certificate;
      if (!certificate.ca) throw new Error(`${certificateFile} is not the certificate of a CA`);
      if (!certificate.verify(publicKey)) throw new Error(`${certificateFile} is damaged`);
      if (publicKey.asymmetricKeyDetails?.namedCurve !== 'prime256v1') throw new Error('its key is not ECDSA P-256');
      if (endOf(authority).getTime() < Date.now()) throw new Error(`it expired on ${endOf(authority).toISOString()}`);
      return authority;
    } catch (error) {
      throw new Error(`cannot use ${this.pathOf(certificateFile)}: ${messageOf(error)}. ${advice}`, { cause: error });
    }
  }

  private pathOf(file: File): string {
    return join(this.path, file);
  }

  read(file: File): string | undefined {
    const path = this.pathOf(file);
    return existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : undefined;
  }

  private parse<Parsed>(file: File, parser: (pem: string) => Parsed): [string, Parsed] {
    const pem = this.read(file);
    if (pem === undefined) throw new Error(`${file} is missing`);
    try {
      return [pem, parser(pem)];
    } catch (error) {
      throw new Error(`${file} is damaged`, { cause: error });
    }
  }

  private place(file: File, content: string, move: (from: string, to: string) => void): void {
    const path = this.pathOf(file);
    const draft = join(dirname(path), `.${randomUUID()}`);
    mkdirSync(dirname(path), { recursive: true });
    try {
      writeFileSync(draft, content, { mode: this.format.modes[file], flag: 'wx', flush: true });
      move(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

export function endOf({ certificate }: KeyPair): Date {
  return new Date(new X509Certificate(certificate).validTo);
}
