import { isDeepStrictEqual } from 'node:util';
import { findByList } from '../../certificates/agent/status.js';
import type { CertificateSubject } from '../../certificates/authority.js';
import { CLIENT_SIGNER } from '../../certificates/signing-requests.js';
import type { KubeClient } from '../../kube/client/client.js';
import { hasStatus } from '../../kube/client/errors.js';
import type { KubeObject, ObjectName } from '../../kube/objects.js';
import { isRecord, listAt, textAt } from '../../util/json.js';
import { MANAGED_CLUSTER_ADDONS } from './resources.js';

const READY = 'TokenInfrastructureReady';

/** What the hub and an agent tell each other in the status of a ManagedClusterAddOn. */
export class AddOnStatus {
  readonly account: Required<ObjectName>;

  private readonly accountUser: string;
  private readonly described: string;
  /** The uid of the add-on that was last seen with this agent's driver. */
  private claimedUid: string | undefined;
  private subject: Partial<CertificateSubject> = {};

  constructor(readonly address: Required<ObjectName>) {
    this.account = { namespace: address.namespace, name: `${address.name}-agent` };
    this.accountUser = `system:serviceaccount:${this.account.namespace}:${this.account.name}`;
    this.described = `the ManagedClusterAddOn ${address.namespace}/${address.name}`;
  }

  /** What the add-on's manager has registered for the signer. Its approver takes no other subject. */
  async subjectFor(hub: KubeClient, signer: string): Promise<Partial<CertificateSubject>> {
    try {
      this.subject = await this.readSubject(hub, signer);
    } catch (error) {
      // An agent may request a certificate without the right to read the add-on.
      if (!hasStatus(error, 403)) throw error;
    }
    return this.subject;
  }

  private async readSubject(hub: KubeClient, signer: string): Promise<Partial<CertificateSubject>> {
    const addOn = await findByList(hub, MANAGED_CLUSTER_ADDONS, this.address);
    if (addOn && signer === CLIENT_SIGNER) await this.claim(hub, addOn, 'csr');
    const registration = registrationOf(addOn, signer);
    const commonName = textAt(registration, 'subject', 'user');
    // After a change from tokens to certificates, the status names the ServiceAccount until the manager catches up.
    if (commonName === this.accountUser) return {};
    const texts = (field: string): string[] => listAt(registration, 'subject', field).map(String);
    return {
      commonName,
      organizations: texts('groups'),
      organizationalUnits: texts('organizationUnit'),
    };
  }

  /** The agent asks for a token and names the ServiceAccount. The hub answers with its uid in a condition. */
  async tokenAccount(hub: KubeClient): Promise<{ accountUid: string } | { waitingFor: string }> {
    const addOn = await findByList(hub, MANAGED_CLUSTER_ADDONS, this.address);
    if (!addOn) return { waitingFor: `${this.described} does not exist` };
    await this.claim(hub, addOn, 'token');
    const ready = listAt(addOn, 'status', 'conditions').find((entry) => textAt(entry, 'type') === READY);
    if (textAt(ready, 'status') !== 'True') return { waitingFor: `${this.described} is not yet ${READY}` };
    const accountUid = /UID: ([^)]+)\)/.exec(textAt(ready, 'message') ?? '')?.[1];
    if (accountUid === undefined) throw new Error(`the condition ${READY} of ${this.described} names no UID`);
    return { accountUid };
  }

  /**
   * Writes to the add-on's status how it authenticates. Throws if another agent has changed that since, so that the two
   * do not overwrite each other forever.
   */
  private async claim(hub: KubeClient, addOn: KubeObject, driver: 'csr' | 'token'): Promise<void> {
    const uid = textAt(addOn, 'metadata', 'uid');
    const { resourceVersion } = addOn.metadata;
    const own = registrationOf(addOn, CLIENT_SIGNER);
    if (!isRecord(own)) return;
    const before = textAt(addOn, 'status', 'kubeClientDriver');
    if (before && before !== driver && this.claimedUid === uid) {
      throw new Error(
        `another agent has set the kubeClientDriver of ${this.described} to ${before}: stop one of the two`,
      );
    }
    const present = listAt(addOn, 'status', 'registrations');
    const subject = { user: this.accountUser };
    const registrations = present.map((entry) => (entry === own && driver === 'token' ? { ...own, subject } : entry));
    if (before !== driver || !isDeepStrictEqual(registrations, present)) {
      const patch = { metadata: { resourceVersion }, status: { kubeClientDriver: driver, registrations } };
      await hub.mergePatch(MANAGED_CLUSTER_ADDONS, { ...this.address, subresource: 'status' }, patch);
    }
    this.claimedUid = uid;
  }
}

function registrationOf(addOn: KubeObject | undefined, signer: string): unknown {
  return listAt(addOn, 'status', 'registrations').find((entry) => textAt(entry, 'signerName') === signer);
}
