import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { hasStatus } from '../../kube/client/errors.js';
import { embeddedUser } from '../../kube/client/kubeconfig.js';
import type { KubeObject } from '../../kube/objects.js';
import { messageOf } from '../../util/errors.js';
import { progressOf } from '../signing-requests.js';
import { acceptanceOf } from './acceptance.js';
import { asksFor, createRequest, hasSubject, inspect, type CertificateInfo } from './certificate.js';
import type { CallerRole } from './hub-access.js';
import { HubRequests } from './hub-requests.js';
import type { CertificateIdentity } from './identity.js';
import {
  agentKubeconfig,
  ownsToken,
  storedHubCluster,
  withEmbeddedAuthority,
  type NamedCluster,
} from './kubeconfig.js';
import type { Machine, StepContext, StepResult } from './machine.js';
import { timestamp } from './status.js';
import {
  firstDifference,
  KEYS,
  pendingIn,
  withPending,
  type Pending,
  type StoredCredentials,
  type StoredData,
} from './stored.js';

type State =
  | { readonly name: 'current'; readonly held: CertificateInfo }
  | { readonly name: 'due'; readonly trigger: string }
  | { readonly name: 'withdrawn' }
  | { readonly name: 'prepared' | 'submitted'; readonly pending: Pending };

const MAX_UNFINISHED_REQUESTS = 10;
const REQUEST_TIMEOUT_MS = 60 * 60_000;

/**
 * current -> due -> prepared -> submitted -> current.
 * A key is stored before its request is sent, and the old certificate stays until the new one has been checked.
 * A request that is denied, fails, vanishes or brings a bad certificate is dropped, which leads back to due.
 */
export class CertificateMachine implements Machine {
  readonly condition = {
    type: 'ClusterCertificateRotated',
    success: 'ClientCertificateUpdated',
    failure: 'ClientCertificateUpdateFailed',
  };

  constructor(private readonly identity: CertificateIdentity) {}

  held({ data }: StoredCredentials): CertificateInfo | undefined {
    const { [KEYS.certificate]: certificate, [KEYS.key]: key } = data;
    // If the subject comes from the hub, it is not checked here, so that this works while the hub is down.
    const held = this.identity.subjectOnHub ? inspect(certificate, key) : this.check(certificate, key);
    return 'problem' in held ? undefined : held;
  }

  user({ data }: StoredCredentials): Record<string, string> {
    return embeddedUser({ certificate: data[KEYS.certificate] ?? '', key: data[KEYS.key] ?? '' });
  }

  async step(context: StepContext): Promise<StepResult> {
    const { subjectOnHub, ...identity } = this.identity;
    if (subjectOnHub) {
      return new CertificateMachine({ ...identity, subject: await context.hub.call(subjectOnHub) }).step(context);
    }
    const state = this.stateOf(context);
    switch (state.name) {
      case 'current':
        return this.keep(context, state.held);
      case 'due':
        return this.prepare(context, state.trigger);
      case 'withdrawn':
        await context.stored.write(withPending(undefined));
        return { kind: 'advanced' };
      case 'prepared':
        return this.submit(context, state.pending);
      case 'submitted':
        return this.collect(context, state.pending);
    }
  }

  private stateOf(context: StepContext): State {
    const pending = pendingIn(context.stored.data);
    if (!pending) return this.stateOfCertificate(context);
    const isWanted =
      asksFor(pending.request, this.identity.subject) &&
      pending.signer === this.identity.signer &&
      pending.server === context.hub.namedCluster.cluster.server;
    if (isWanted) return { name: pending.uid === undefined ? 'prepared' : 'submitted', pending };
    if (this.stateOfCertificate(context).name === 'current') return { name: 'withdrawn' };
    return { name: 'due', trigger: 'the pending request is for another subject, signer or hub' };
  }

  private stateOfCertificate(context: StepContext): State {
    const { stored, now, earliestRenewal } = context;
    const held = this.check(stored.data[KEYS.certificate], stored.data[KEYS.key]);
    if ('problem' in held) return { name: 'due', trigger: held.problem };
    if (now >= held.notAfter) return { name: 'due', trigger: 'the certificate has expired' };
    if (context.isRejected) return { name: 'due', trigger: 'the hub does not accept the certificate' };
    const changed = this.hasHubChanged(context) ? KEYS.kubeconfig : firstDifference(stored.data, this.identity.data);
    if (changed !== undefined) return { name: 'due', trigger: `${changed} has changed` };
    if (now < Math.max(held.renewAt, earliestRenewal)) return { name: 'current', held };
    return { name: 'due', trigger: `the certificate expires at ${timestamp(held.notAfter)}` };
  }

  /** Keeps the certificate, and rewrites the kubeconfig around it if that is not in the wanted form. */
  private async keep(context: StepContext, held: CertificateInfo): Promise<StepResult> {
    const { stored, earliestRenewal } = context;
    const wanted = this.layout(context, stored.data[KEYS.certificate] ?? '', stored.data[KEYS.key] ?? '');
    if (firstDifference(stored.data, wanted) !== undefined) await stored.write(wanted);
    return { kind: 'current', validity: held, renewAt: Math.max(held.renewAt, earliestRenewal) };
  }

  /** Stores a new key and request. With too many unfinished requests it fails, and keeps the pending one. */
  private async prepare(context: StepContext, trigger: string): Promise<StepResult> {
    const { stored, hub, now, log } = context;
    const previous = pendingIn(stored.data);
    const known = previous ? [...previous.abandoned, previous.name] : [];
    const { unfinished, role } = await this.onHub(context, async (requests, role) => ({
      unfinished: await requests.unfinished(known),
      role,
    }));
    if (unfinished.length >= MAX_UNFINISHED_REQUESTS) {
      const cause = `${trigger}, but ${unfinished.length} earlier requests are unfinished; approve or delete them`;
      return { kind: 'failed', cause };
    }
    // A renewal is given up when the certificate expires, so that the bootstrap credentials can take over.
    const expiry = role === 'own' ? this.held(stored)?.notAfter : undefined;
    const pending: Pending = {
      name: this.identity.namePrefix + randomBytes(5).toString('hex'),
      ...(await createRequest(this.identity)),
      signer: this.identity.signer,
      server: hub.namedCluster.cluster.server,
      deadline: new Date(Math.min(now + REQUEST_TIMEOUT_MS, expiry ?? Infinity)).toISOString(),
      data: this.identity.data,
      abandoned: unfinished,
    };
    await stored.write(withPending(pending));
    log.info({ trigger, request: pending.name }, 'a new certificate is needed');
    return { kind: 'advanced' };
  }

  private async submit(context: StepContext, pending: Pending): Promise<StepResult> {
    const { stored, log } = context;
    let mark: StoredData = {};
    const uid = await this.onHub(context, async (requests, role) => {
      if (role === 'bootstrap') {
        await requests.register().catch((error: unknown) => {
          log.warn({ error: messageOf(error) }, 'cannot register the cluster; asking for the certificate all the same');
          mark = { [KEYS.unregistered]: 'true' };
        });
      }
      const created = await requests.submit(pending);
      log.info({ request: pending.name, credentials: role }, 'sent the request');
      return created;
    });
    await stored.write({ ...mark, ...withPending({ ...pending, uid }) });
    return { kind: 'waiting', cause: `the request ${pending.name} has not been approved` };
  }

  private async collect(context: StepContext, pending: Pending): Promise<StepResult> {
    const isOverdue = context.now >= Date.parse(pending.deadline);
    let object: KubeObject | undefined;
    try {
      object = await this.onHub(context, (requests) => requests.find(pending));
    } catch (error) {
      if (!isOverdue || !hasStatus(error, 403)) throw error;
      return this.prepare(context, `the request ${pending.name} may not be read`);
    }
    if (!object) {
      await context.stored.write(withPending(undefined));
      return { kind: 'waiting', cause: `the request ${pending.name} was deleted; starting over` };
    }
    const progress = progressOf(object);
    if (progress.phase === 'issued') return this.accept(context, pending, progress.certificate);
    if (progress.phase === 'refused') return this.drop(context, pending, progress.cause);
    const cause = `the request ${pending.name} has not been ${progress.phase === 'pending' ? 'approved' : 'signed'}`;
    return isOverdue ? this.prepare(context, `${cause} in time`) : { kind: 'waiting', cause };
  }

  private async accept(context: StepContext, pending: Pending, certificate: string): Promise<StepResult> {
    const { stored, hub, now } = context;
    const issued = this.check(certificate, pending.key);
    if ('problem' in issued) return this.drop(context, pending, issued.problem);
    if (now >= issued.notAfter) return this.drop(context, pending, 'the certificate has expired');
    if (now < issued.notBefore) {
      const cause = `the certificate is not valid before ${timestamp(issued.notBefore)}`;
      return now < Date.parse(pending.deadline) ? { kind: 'waiting', cause } : this.drop(context, pending, cause);
    }
    const user = embeddedUser({ certificate, key: pending.key });
    if (this.identity.hasKubeconfig && (await acceptanceOf(user, hub.namedCluster)) === 'rejected') {
      return this.drop(
        context,
        pending,
        "the hub does not accept the certificate; is its signer in the hub's client CA?",
      );
    }
    await stored.write({
      ...this.layout(context, certificate, pending.key),
      ...(this.identity.hasKubeconfig && ownsToken(stored.data) && { [KEYS.token]: undefined }),
      ...withPending(undefined),
    });
    return { kind: 'stored', validity: issued };
  }

  private async drop({ stored }: StepContext, pending: Pending, cause: string): Promise<StepResult> {
    await stored.write(withPending(undefined));
    return { kind: 'refused', cause: `the request ${pending.name} came to nothing: ${cause}` };
  }

  private check(chain: string | undefined, key: string | undefined): CertificateInfo | { problem: string } {
    const found = inspect(chain, key);
    if ('problem' in found || hasSubject(found.subject, this.identity.subject)) return found;
    return { problem: 'the certificate has another subject' };
  }

  private hasHubChanged({ stored, hub }: StepContext): boolean {
    if (!this.identity.hasKubeconfig) return false;
    const before = storedHubCluster(stored.data[KEYS.kubeconfig]);
    const isSame = ({ name, cluster }: NamedCluster): boolean =>
      name === before?.name && isDeepStrictEqual(cluster, before.cluster);
    return !isSame(hub.namedCluster) && !(this.identity.embeddedIn && isSame(withEmbeddedAuthority(hub.namedCluster)));
  }

  private layout({ stored, hub }: StepContext, certificate: string, key: string): StoredData {
    const { data, hasKubeconfig, embeddedIn } = this.identity;
    const namedCluster = embeddedIn ? withEmbeddedAuthority(hub.namedCluster) : hub.namedCluster;
    const user = embeddedIn
      ? embeddedUser({ certificate, key })
      : { 'client-certificate': KEYS.certificate, 'client-key': KEYS.key };
    const names = embeddedIn ?? (hasKubeconfig ? [KEYS.kubeconfig] : []);
    const kubeconfigs = names.map((name) => [name, agentKubeconfig(namedCluster, user, stored.data[name])] as const);
    return { ...data, ...Object.fromEntries(kubeconfigs), [KEYS.certificate]: certificate, [KEYS.key]: key };
  }

  private onHub<T>(context: StepContext, action: (requests: HubRequests, role: CallerRole) => Promise<T>): Promise<T> {
    const { hub, expirationSeconds } = context;
    return hub.call((client, role) => action(new HubRequests(client, this.identity, expirationSeconds), role));
  }
}
