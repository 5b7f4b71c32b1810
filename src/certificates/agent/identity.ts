import type { KubeClient } from '../../kube/client/client.js';
import type { ApiResource, ObjectName } from '../../kube/objects.js';
import type { CertificateSubject } from '../authority.js';

// What a profile says about the credentials of one agent.

interface IdentityBasics {
  /** Where the product expects the credentials, if it does. */
  readonly defaultSecret?: Required<ObjectName>;
  /** Whether the credentials are for the hub's API server, and so come with a kubeconfig. */
  readonly hasKubeconfig: boolean;
  /** Whether the credentials are always requested with another identity's, as an add-on's are with its agent's. */
  readonly isSponsored: boolean;
  /** Stored beside the credentials. A change calls for new ones. */
  readonly data: Readonly<Record<string, string>>;
  readonly shortestLifetimeSeconds: number;
  /** The object on the hub whose status tells of the credentials. */
  readonly status?: StatusTarget;
}

export interface CertificateIdentity extends IdentityBasics {
  readonly kind: 'certificate';
  readonly subject: CertificateSubject;
  readonly dnsNames: readonly string[];
  readonly signer: string;
  readonly namePrefix: string;
  readonly labels: Readonly<Record<string, string>>;
  /**
   * For a product whose agent cannot follow a path in a kubeconfig: the stored keys whose kubeconfig holds certificate,
   * key and CA itself. The first is the one that the product's agent renews.
   */
  readonly embeddedIn?: readonly string[];
  /** Reads the subject from the hub, for an identity whose subject the hub decides. */
  readonly subjectOnHub?: (hub: KubeClient) => Promise<CertificateSubject>;
  /** Created with the bootstrap credentials, unless it exists. */
  readonly registration?: { readonly resource: ApiResource; readonly name: string; readonly spec: object };
}

export interface TokenIdentity extends IdentityBasics {
  readonly kind: 'token';
  readonly account: Required<ObjectName>;
  /** Has the hub provide the ServiceAccount. */
  prepare(hub: KubeClient): Promise<{ readonly accountUid: string } | { readonly waitingFor: string }>;
}

export type AgentIdentity = CertificateIdentity | TokenIdentity;

export interface StatusTarget {
  readonly resource: ApiResource;
  readonly name: ObjectName;
  /** For a kind that has no condition for this: the field of the status that holds the time of expiry. */
  readonly expiryField?: string;
}

export interface AgentSettings {
  readonly cluster: string;
  /** The additional data of earlier runs, for names that are made up once and then kept. */
  readonly remembered: Readonly<Record<string, string | undefined>>;
}
