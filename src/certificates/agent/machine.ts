import type { Logger } from 'pino';
import type { Validity } from './certificate.js';
import type { HubAccess } from './hub-access.js';
import type { StoredCredentials } from './stored.js';

/** What one step works with. All state is in `stored`, so a restart resumes wherever the last step ended. */
export interface StepContext {
  readonly stored: StoredCredentials;
  readonly hub: HubAccess;
  /** The hub answers the stored credentials with 401. */
  readonly isRejected: boolean;
  readonly now: number;
  readonly expirationSeconds: number | undefined;
  /** Credentials are not renewed for their age before this time. */
  readonly earliestRenewal: number;
  readonly log: Logger;
}

export type StepResult =
  /** The credentials are good and nothing is due. */
  | { readonly kind: 'current'; readonly validity: Validity; readonly renewAt: number }
  /** New credentials were stored. */
  | { readonly kind: 'stored'; readonly validity: Validity }
  /** The state has moved on, and the next step can follow at once. */
  | { readonly kind: 'advanced' }
  | { readonly kind: 'waiting'; readonly cause: string }
  /** The hub has said no, or has issued something unusable. The next attempt starts afresh. */
  | { readonly kind: 'refused'; readonly cause: string }
  /** The step failed without changing the stored state, and can be repeated. */
  | { readonly kind: 'failed'; readonly cause: string };

/** The way in which one kind of credentials is kept current. */
export interface Machine {
  readonly condition: { readonly type: string; readonly success: string; readonly failure: string };
  /** The validity of the stored credentials, if they are the identity's and intact. */
  held(stored: StoredCredentials): Validity | undefined;
  /** The stored credentials as a kubeconfig's user. */
  user(stored: StoredCredentials): Record<string, string>;
  step(context: StepContext): Promise<StepResult>;
}
