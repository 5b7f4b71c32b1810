import { randomBytes } from 'node:crypto';

// An API server without a client certificate proves who it is by the path that it calls.

/** `init` writes it beside the serving certificate. */
export const SECRET_PATH_FILE = 'admission-path';

export function newSecretPath(): string {
  return `/${randomBytes(24).toString('hex')}`;
}

/** `file` is only named in the error, which never shows the content. */
export function parseSecretPath(content: string, file: string): string {
  if (/^\/[0-9a-f]{48}$/.test(content.trim())) return content.trim();
  throw new Error(`${file} is damaged; delete it, and run seedgate init --admission-only --overwrite`);
}
