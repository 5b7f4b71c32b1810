import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { liveApiReader } from '../../kube/client/api-reader.js';
import type { KubeClient } from '../../kube/client/client.js';
import { ApiError, hasStatus } from '../../kube/client/errors.js';
import { Informer } from '../../kube/informer/informer.js';
import type { KubeObject } from '../../kube/objects.js';
import { CERTIFICATE_SIGNING_REQUESTS } from '../../kube/resources.js';
import { messageOf } from '../../util/errors.js';
import { listAt, textAt } from '../../util/json.js';
import { progressOf, requesterOf } from '../signing-requests.js';
import { judge, type ApprovalDecision } from './judge.js';
import type { ApprovalPolicy } from './policy.js';
import { WorkQueue, type QueueTiming } from './work-queue.js';

export interface ApproverOptions {
  readonly client: KubeClient;
  readonly policy: ApprovalPolicy;
  readonly dryRun: boolean;
  readonly log: Logger;
  readonly timing?: QueueTiming;
  /** Called before each approval, and may withhold it. It never rejects. */
  readonly reconsider?: (approval: ApprovalDecision) => Promise<ApprovalDecision>;
  /** Called for an approval once it is written, and for each other decision once per request. */
  report(object: KubeObject, decision: ApprovalDecision): void;
}

interface TrackedRequest {
  object: KubeObject;
  readonly seenAt: number;
  /** What has been reported of it, so that looking at it again does not flood the log. */
  readonly reported: Set<string>;
  /** Approvals that were sent, and that the hub may have stored without saying so. */
  readonly unconfirmed: Map<string, ApprovalDecision>;
  /** The request as it was first seen once it had been decided. */
  decided?: KubeObject;
}

/** Starts the message of each approval. */
export const APPROVAL_PREFIX = 'seedgate ';

const TIMING: QueueTiming = { firstRetryMs: 500, longestRetryMs: 30_000 };
const MAX_STALENESS_MS = 5 * 60_000;

/** Follows the hub's pending CertificateSigningRequests and approves those that the policy grants. It never denies. */
export class Approver {
  readonly informer: Informer;

  private readonly pending = new Map<string, TrackedRequest>();
  private readonly queue: WorkQueue;
  /** When the latest approval for each agent was written; Infinity while it is under way. */
  private readonly approvedAt = new LRUCache<string, number>({ max: 1_000 });

  constructor(private readonly options: ApproverOptions) {
    this.queue = new WorkQueue(options.timing ?? TIMING);
    this.informer = new Informer({
      client: options.client,
      resource: CERTIFICATE_SIGNING_REQUESTS,
      maxStalenessMs: MAX_STALENESS_MS,
      log: options.log,
      transform: (object) => (awaitsDecision(object) || this.pending.has(object.metadata.name) ? object : undefined),
      handlers: [
        {
          onUpsert: (object) => (awaitsDecision(object) ? this.track(object) : this.finish(object)),
          onDelete: ({ metadata: { name } }) => this.forget(name),
        },
      ],
    });
  }

  /** Resolves once the signal has aborted and every approval that was begun has been reported. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.informer.run(signal), this.queue.run((name) => this.examine(name, signal), signal)]);
  }

  private track(object: KubeObject): void {
    const { name, uid } = object.metadata;
    const known = this.pending.get(name);
    if (known && known.object.metadata.uid === uid) known.object = object;
    else this.pending.set(name, { object, seenAt: performance.now(), reported: new Set(), unconfirmed: new Map() });
    this.queue.add(name, requesterOf(object).user);
  }

  private finish(object: KubeObject): void {
    const { name, uid } = object.metadata;
    const known = this.pending.get(name);
    this.forget(name);
    if (!known || known.object.metadata.uid !== uid) return;
    known.decided = object;
    const approval = storedApproval(known);
    if (approval) this.reportIfNew(known, approval);
  }

  private forget(name: string): void {
    this.pending.delete(name);
    this.queue.remove(name);
  }

  private async examine(name: string, signal: AbortSignal): Promise<'done' | 'retry'> {
    const { client, policy, dryRun, reconsider } = this.options;
    const pending = this.pending.get(name);
    if (!pending) return 'done';
    const { object, seenAt } = pending;
    const begun = performance.now();
    const hub = liveApiReader(client, () => ({ signal }));
    let decision = await judge(object, policy, hub, seenAt);
    if (decision.verdict === 'approve' && reconsider) decision = await reconsider(decision);
    if (signal.aborted) return 'done';
    if (decision.verdict === 'approve' && !dryRun) {
      const { agent = '' } = decision;
      // A rule may require that the agent has no other approval, so decide again if one was written meanwhile.
      if ((this.approvedAt.get(agent) ?? -Infinity) >= begun) return 'retry';
      this.approvedAt.set(agent, Infinity);
      try {
        await this.approve(object, decision);
      } catch (error) {
        // Another replica was first, or the request has changed or gone. The informer is about to say which.
        if (hasStatus(error, 409) || hasStatus(error, 404)) return 'retry';
        const isRefusal = error instanceof ApiError && error.status < 500;
        if (!isRefusal) pending.unconfirmed.set(approvalMessage(decision), decision);
        const reason = `cannot approve: ${messageOf(error)}`;
        decision = storedApproval(pending) ?? { ...decision, verdict: 'unavailable', reason };
      } finally {
        this.approvedAt.set(agent, performance.now());
      }
    }
    this.reportIfNew(pending, decision);
    return decision.verdict === 'approve' || decision.verdict === 'never' ? 'done' : 'retry';
  }

  // The object goes back with its uid and resourceVersion, so the write fails on anything but what was judged.
  private async approve(object: KubeObject, decision: ApprovalDecision): Promise<void> {
    const { client, policy } = this.options;
    const approved = {
      type: 'Approved',
      status: 'True',
      reason: policy.reason,
      message: approvalMessage(decision),
    };
    const status = { conditions: [...listAt(object, 'status', 'conditions'), approved] };
    const address = { name: object.metadata.name, subresource: 'approval' };
    await client.replace(CERTIFICATE_SIGNING_REQUESTS, address, { ...object, status });
  }

  private reportIfNew({ object, reported }: TrackedRequest, decision: ApprovalDecision): void {
    const { verdict, rule, reason } = decision;
    // The text of an error can differ at each attempt.
    const key = JSON.stringify([verdict, rule, verdict === 'unavailable' ? '' : reason]);
    if (reported.has(key)) return;
    reported.add(key);
    this.options.report(object, decision);
  }
}

function approvalMessage({ rule, reason }: ApprovalDecision): string {
  return `${APPROVAL_PREFIX}${rule}: ${reason}`;
}

/** The approval whose write seemed to fail, if the request shows that the hub stored it after all. */
function storedApproval({ decided, unconfirmed }: TrackedRequest): ApprovalDecision | undefined {
  const approved = listAt(decided, 'status', 'conditions').find((entry) => textAt(entry, 'type') === 'Approved');
  return unconfirmed.get(textAt(approved, 'message') ?? '');
}

function awaitsDecision(object: KubeObject): boolean {
  return progressOf(object).phase === 'pending' && textAt(object, 'metadata', 'deletionTimestamp') === undefined;
}
