import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ownsToken } from './kubeconfig.js';
import { KEYS, StoreConflict, type CredentialStore, type StoredCredentials, type StoredData } from './stored.js';

const CURRENT = '..data';
const GENERATION = /^\.\.(\d+)-[0-9a-f]{8}$/;

/**
 * Credentials in a folder, laid out like a mounted Secret: each file is a link through `..data`, itself a link to a
 * folder that never changes. One rename therefore replaces all files, and a crash leaves the old set or the new.
 */
export class FolderStore implements CredentialStore {
  readonly description: string;

  /** `names` are the files that are ours. Any others in the folder are left alone. */
  constructor(
    private readonly folder: string,
    private readonly names: readonly string[],
  ) {
    this.description = `the folder ${folder}`;
  }

  read(): Promise<StoredCredentials> {
    const data = this.files();
    const write = (changes: StoredData): Promise<void> => Promise.resolve().then(() => this.write(data, changes));
    return Promise.resolve({ data, write });
  }

  private write(before: StoredData, changes: StoredData): void {
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    if (!isDeepStrictEqual(this.files(), before)) {
      throw new StoreConflict(`${this.description} was changed by somebody else`);
    }
    const after = { ...before, ...changes };
    const names = Object.keys(after);
    const unlinked = names.filter((name) => !this.isLinked(name) && (before[name] ?? after[name]) !== undefined);

    // Plain files first become links to what they hold already. The links of new files dangle until the switch.
    if (unlinked.length > 0) this.switchTo(before);
    for (const name of unlinked) this.link(name, join(CURRENT, name));
    this.switchTo(after);
    for (const name of names) if (after[name] === undefined) fs.rmSync(this.path(name), { force: true });
  }

  private switchTo(data: StoredData): void {
    const previous = Number(GENERATION.exec(this.targetOf(CURRENT) ?? '')?.[1] ?? 0);
    const generation = `..${previous + 1}-${randomBytes(4).toString('hex')}`;
    fs.mkdirSync(this.path(generation), { mode: 0o700 });
    try {
      for (const [name, content] of Object.entries(data)) {
        if (content !== undefined) fs.writeFileSync(this.path(generation, name), content, { mode: 0o600, flush: true });
      }
      syncFolder(this.path(generation));
    } catch (error) {
      fs.rmSync(this.path(generation), { recursive: true });
      throw error;
    }
    this.link(CURRENT, generation);
    // The previous generation stays, for a reader who has just resolved the link.
    for (const entry of fs.readdirSync(this.folder)) {
      if (Number(GENERATION.exec(entry)?.[1]) < previous) fs.rmSync(this.path(entry), { recursive: true, force: true });
    }
  }

  private link(name: string, target: string): void {
    const draft = this.path('..link');
    fs.rmSync(draft, { force: true });
    fs.symlinkSync(target, draft);
    fs.renameSync(draft, this.path(name));
    syncFolder(this.folder);
  }

  private files(): StoredData {
    const names = this.names.filter((name) => fs.statSync(this.path(name), { throwIfNoEntry: false }));
    const read = (some: readonly string[]): StoredData =>
      Object.fromEntries(some.map((name) => [name, fs.readFileSync(this.path(name), 'utf8')]));
    const data = read(names.filter((name) => name !== KEYS.token));
    // The next write replaces each file that was read with a link, so a `token` file that is not ours is not read.
    const hasToken = names.includes(KEYS.token) && (this.isLinked(KEYS.token) || ownsToken(data));
    return hasToken ? { ...data, ...read([KEYS.token]) } : data;
  }

  private isLinked(name: string): boolean {
    return this.targetOf(name) === join(CURRENT, name);
  }

  private targetOf(name: string): string | undefined {
    const isLink = fs.lstatSync(this.path(name), { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? fs.readlinkSync(this.path(name)) : undefined;
  }

  private path(...names: string[]): string {
    return join(this.folder, ...names);
  }
}

function syncFolder(path: string): void {
  const descriptor = fs.openSync(path, 'r');
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
