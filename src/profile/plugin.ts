import type { AgentIdentity, AgentSettings } from '../certificates/agent/identity.js';
import type { ApprovalPolicy } from '../certificates/approver/policy.js';
import type { ProductReferences } from '../core/admission/new-references.js';
import type { AdmissionWebhook } from '../core/admission/rules.js';
import type { Policy, RefusalRule, ResourceRule } from '../core/authorizer/policy.js';
import type { ProductFacts } from '../core/authorizer/product-facts.js';
import type { Endpoint } from '../core/populator/edge-rules.js';
import type { Functions } from './cel/environment.js';
import type { Configurable } from './options.js';

/** How a product's certificates are approved on the hub, and requested by an agent. */
export interface CertificateProfile {
  readonly approver: Configurable<ApprovalPolicy>;
  /** The function throws if no agent can have such a name. */
  readonly agent: Configurable<(settings: AgentSettings) => AgentIdentity>;
}

/** Names in a profile file. Grants, edges and the fields that edges read are written as `KIND/NAME`. */
export interface FileNames {
  /** A value of an option, as `OPTION=VALUE`. */
  readonly choice?: readonly string[];
  readonly role?: readonly string[];
  readonly grant?: readonly string[];
  readonly edge?: readonly string[];
  readonly field?: readonly string[];
  /** A kind that is watched. */
  readonly kind?: readonly string[];
}

/** What of a product has to be code. A profile file names its plug-in. `option` reads the options of that file. */
export interface Plugin {
  /**
   * The names that the code compares with. A file that lacks one does not load. Options, the hardening ids of admission
   * rules and the kinds of `ends` are checked without being listed.
   */
  readonly reliesOn?: FileNames;
  readonly certificates?: CertificateProfile;
  readonly facts?: ProductFacts;
  readonly functions?: Functions;
  /** Ends of edges, for `{ plugin: name }`. */
  readonly ends?: ReadonlyMap<string, Endpoint>;
  /** The file's own admission rules join the first webhook. */
  admission?(profile: Policy, option: (name: string) => string): AdmissionWebhook[];
  references?(profile: Policy, option: (name: string) => string): ProductReferences;
  /** The product's own words for a refusal. `usual` words it from the grants that `isTold` picks. */
  refusalRules?(
    rule: Omit<ResourceRule, 'refusalRules'>,
    option: (name: string) => string,
    usual: (isTold: (grantId: string) => boolean) => RefusalRule[],
  ): RefusalRule[];
  /** The prefix of the histograms, and their operation label for updates of a kind, as the product's dashboards expect. */
  readonly histograms?: { readonly prefix: string; readonly updateOperations: ReadonlyMap<string, string> };
}
