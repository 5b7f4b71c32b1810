import type { AdmissionWebhook } from '../core/admission/rules.js';
import type { Policy } from '../core/authorizer/policy.js';
import type { ProfileOption } from './options.js';
import type { CertificateProfile } from './plugin.js';

/** A profile file, compiled with its plug-in and its options. The authorizer needs only the Policy. */
export interface Profile extends Policy {
  readonly admission: readonly AdmissionWebhook[];
  readonly certificates: CertificateProfile | undefined;
  /** The options that the file declares. */
  readonly options: Readonly<Record<string, ProfileOption>>;
  /** What is allowed but risky, each with its file and line. */
  readonly warnings: readonly string[];
}
