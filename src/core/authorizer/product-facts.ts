import type { KubeClient } from '../../kube/client/client.js';

/** What `seedgate doctor` has to know of a product, besides its rules. */
export interface ProductFacts {
  readonly approver?: StockApprover;
  /** API groups whose aggregated API server cannot be made to call admission. */
  readonly groupsWithoutAdmission?: readonly string[];
  /** What the product leaves open on this hub, whatever seedgate does. */
  readonly limitsOn?: (hub: KubeClient) => Promise<ProductLimit[]>;
  /** A user that is no agent, but that whoever can join a cluster can become. */
  readonly reservedUser?: { readonly name: string; readonly danger: string; readonly cure: string };
}

export interface ProductLimit {
  /** The code of the doctor's finding. */
  readonly code: string;
  readonly message: string;
}

/** The product's own approver of certificate requests. */
export interface StockApprover {
  /** Matches the message of its approvals. */
  readonly message: RegExp;
  /** Where it cannot be switched off: the ClusterRoleBinding of the account that it runs as. */
  readonly binding?: string;
  readonly cure: string;
}
