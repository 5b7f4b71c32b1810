import type { ProductReferences } from '../admission/new-references.js';
import type { AdmissionWebhook } from '../admission/rules.js';
import type { AgentIdentity, AgentSettings } from '../certificates/agent/identity.js';
import type { ApprovalPolicy } from '../certificates/approver/policy.js';
import type { ProductFacts } from '../policy/product-facts.js';
import type { Profile, Refusal, ResourceRule } from '../policy/profile.js';
import type { End } from '../policy/relations.js';
import type { Functions } from './cel/environment.js';
import type { Configurable } from './options.js';

/** Both ends of a product's certificates. */
export interface CertificateProfile {
  readonly approver: Configurable<ApprovalPolicy>;
  /** The function throws if no agent can have such a name. */
  readonly agent: Configurable<(settings: AgentSettings) => AgentIdentity>;
}

/** What of a product has to be code. A profile file names its plug-in. `option` reads the options of that file. */
export interface Plugin {
  readonly certificates?: CertificateProfile;
  readonly facts?: ProductFacts;
  readonly functions?: Functions;
  /** Ends of edges, for `{ plugin: name }`. */
  readonly ends?: ReadonlyMap<string, End>;
  /** The file's own admission rules join the first webhook. */
  admission?(profile: Profile, option: (name: string) => string): AdmissionWebhook[];
  references?(profile: Profile, option: (name: string) => string): ProductReferences;
  /** The product's own words for a refusal. `usual` words it from the grants that `isTold` picks. */
  refusals?(
    rule: Omit<ResourceRule, 'refusals'>,
    option: (name: string) => string,
    usual: (isTold: (grantId: string) => boolean) => Refusal[],
  ): Refusal[];
  /** So that the product's own dashboards keep working: how histograms are named, and label the updates of a kind. */
  readonly histograms?: { readonly prefix: string; readonly updateOperations: ReadonlyMap<string, string> };
}
