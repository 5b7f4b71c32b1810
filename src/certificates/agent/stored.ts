import { z } from 'zod';
import { parseJson } from '../../util/json.js';
import type { AgentIdentity } from './identity.js';

// The layout of stored credentials, alike in a Secret and a folder. Later releases must still open it.

const FORMAT_VERSION = 1;

export const KEYS = {
  certificate: 'tls.crt',
  key: 'tls.key',
  kubeconfig: 'kubeconfig',
  token: 'token',
  format: 'seedgate-format',
  unregistered: 'seedgate-unregistered',
  pendingKey: 'seedgate-pending.key',
  pendingRequest: 'seedgate-pending.json',
} as const;

export function storedKeys(identity: AgentIdentity): string[] {
  const embeddedIn = (identity.kind === 'certificate' && identity.embeddedIn) || [];
  return [...Object.values(KEYS), ...Object.keys(identity.data), ...embeddedIn];
}

export type StoredData = Readonly<Record<string, string | undefined>>;

export interface StoredCredentials {
  readonly data: StoredData;
  /** Applies all changes or none; undefined removes a key. Throws StoreConflict if there was a write since the read. */
  write(changes: StoredData): Promise<void>;
}

export interface CredentialStore {
  readonly description: string;
  read(): Promise<StoredCredentials>;
}

export class StoreConflict extends Error {}

const pendingRequest = z.object({
  name: z.string(),
  /** Absent until the hub is known to have the request. */
  uid: z.string().optional(),
  /** As in `spec.request`. */
  request: z.string(),
  signer: z.string(),
  /** The hub that was asked. */
  server: z.string(),
  deadline: z.iso.datetime(),
  /** The identity's additional data when it asked. */
  data: z.record(z.string(), z.string()),
  /** Earlier requests that were given up while unfinished. */
  abandoned: z.array(z.string()),
});

export type Pending = z.infer<typeof pendingRequest> & { readonly key: string };

/** Reads the store. Data without a version was written by the product's own agent, and is taken over. */
export async function open(store: CredentialStore): Promise<StoredCredentials> {
  const snapshot = await store.read();
  const version = snapshot.data[KEYS.format]?.trim() ?? String(FORMAT_VERSION);
  if (version !== String(FORMAT_VERSION)) {
    throw new Error(
      `${store.description} has format ${JSON.stringify(version.slice(0, 20))} and this release knows only ` +
        `format ${FORMAT_VERSION}: use a newer seedgate`,
    );
  }
  return { data: snapshot.data, write: (changes) => snapshot.write({ ...changes, [KEYS.format]: version }) };
}

/** Half a request, or a damaged one, cannot be resumed and counts as none. */
export function pendingIn(data: StoredData): Pending | undefined {
  const key = data[KEYS.pendingKey];
  const request = pendingRequest.safeParse(parseJson(data[KEYS.pendingRequest] ?? '')).data;
  return key && request ? { ...request, key } : undefined;
}

export function withPending(pending: Pending | undefined): StoredData {
  return {
    [KEYS.pendingKey]: pending?.key,
    [KEYS.pendingRequest]: pending && JSON.stringify({ ...pending, key: undefined }),
  };
}

/** The data stored with the certificate. That of a pending request, which may be outdated, only fills gaps. */
export function rememberedIn(data: StoredData): StoredData {
  const present = Object.entries(data).filter(([, value]) => value?.trim());
  return { ...pendingIn(data)?.data, ...Object.fromEntries(present) };
}

/** The first of the wanted keys that is missing or has another value. */
export function firstDifference(stored: StoredData, wanted: StoredData): string | undefined {
  return Object.keys(wanted).find((key) => stored[key] !== wanted[key]);
}
