import { isDeepStrictEqual } from 'node:util';
import type { TokenIdentity } from '../../certificates/agent/identity.js';
import { findByList } from '../../certificates/agent/status.js';
import { CLIENT_SIGNER } from '../../certificates/signing-requests.js';
import { isRecord, listAt, textAt } from '../../kube/objects.js';
import { SHORTEST_LIFETIME_SECONDS } from '../certificate-parts.js';
import { MANAGED_CLUSTER_ADDONS } from './resources.js';

const READY = 'TokenInfrastructureReady';

/** The agent names the ServiceAccount in the add-on's registration, and the hub answers with its uid in a condition. */
export function addOnToken(
  cluster: string,
  addOn: string,
): Pick<TokenIdentity, 'kind' | 'account' | 'prepare' | 'shortestLifetimeSeconds'> {
  const account = { namespace: cluster, name: `${addOn}-agent` };
  const subject = { user: `system:serviceaccount:${account.namespace}:${account.name}` };
  const address = { namespace: cluster, name: addOn };
  const described = `the ManagedClusterAddOn ${cluster}/${addOn}`;
  return {
    kind: 'token',
    account,
    shortestLifetimeSeconds: SHORTEST_LIFETIME_SECONDS,
    async prepare(hub) {
      const object = await findByList(hub, MANAGED_CLUSTER_ADDONS, address);
      if (!object) return { waitingFor: `${described} does not exist` };

      const present = listAt(object, 'status', 'registrations');
      const registrations = present.map((entry) =>
        isRecord(entry) && entry.signerName === CLIENT_SIGNER ? { ...entry, subject } : entry,
      );
      if (!isDeepStrictEqual(registrations, present)) {
        const patch = { metadata: { resourceVersion: object.metadata.resourceVersion }, status: { registrations } };
        await hub.mergePatch(MANAGED_CLUSTER_ADDONS, { ...address, subresource: 'status' }, patch);
        return { waitingFor: `the hub has yet to see the new subject in ${described}` };
      }

      const ready = listAt(object, 'status', 'conditions').find((entry) => textAt(entry, 'type') === READY);
      if (textAt(ready, 'status') !== 'True') return { waitingFor: `${described} is not yet ${READY}` };
      const accountUid = /UID: ([^)]+)\)/.exec(textAt(ready, 'message') ?? '')?.[1];
      if (accountUid === undefined) throw new Error(`the condition ${READY} of ${described} names no UID`);
      return { accountUid };
    },
  };
}
