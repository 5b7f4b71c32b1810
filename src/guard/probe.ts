import { nameSelectorOf } from '../kube/client/api-reader.js';
import { labelSelectorOf, type KubeClient } from '../kube/client/client.js';
import type { Discovery } from '../kube/client/discovery.js';
import { ApiError, hasStatus } from '../kube/client/errors.js';
import { apiVersionOf, type ApiResource, type KubeObject, type ObjectName } from '../kube/objects.js';
import { pause } from '../util/backoff.js';
import { messageOf } from '../util/errors.js';
import { describeResource, splitResource, type GuardPolicy } from './guard.js';
import type { RenderedPolicy } from './render.js';

/** Whether the API server was seen to enforce one policy on one resource. */
export interface Proof {
  readonly policy: string;
  readonly resource: string;
  /** Why it could not be shown, or undefined if it was. The watcher's log shows this field by name. */
  readonly obstacle: string | undefined;
}

type ProbeResult = 'refused' | { readonly obstacle: string } | { readonly notYet: string };

const NO_OBJECT = 'there is no object to try it on';
const RETRY_MS = 200;
const MAX_SEARCHES = 20;

/** Sends dry runs, which store nothing, until each policy has refused one. */
export class Prober {
  constructor(
    private readonly client: KubeClient,
    private readonly discovery: Discovery,
    private readonly signal: AbortSignal = new AbortController().signal,
  ) {}

  /** Throws if no policy can be probed, or one that can has still not refused when the time is up. */
  async prove(policies: readonly RenderedPolicy[], timeoutMs: number): Promise<Proof[]> {
    const deadline = performance.now() + timeoutMs;
    const proofs: Proof[] = [];
    for (const rendered of policies) {
      for (const name of rendered.source.resources) {
        const about = { policy: rendered.policy.metadata.name, resource: describeResource(rendered.source, name) };
        let result = await this.probe(rendered, name);
        while (result !== 'refused' && 'notYet' in result) {
          if (performance.now() > deadline) {
            throw new Error(`policy ${about.policy} is not in force for ${about.resource}: ${result.notYet}`);
          }
          await pause(RETRY_MS, this.signal);
          this.signal.throwIfAborted();
          result = await this.probe(rendered, name);
        }
        proofs.push({ ...about, obstacle: result === 'refused' ? undefined : result.obstacle });
      }
    }
    const last = proofs.at(-1);
    if (last && proofs.every(({ obstacle }) => obstacle !== undefined)) {
      throw new Error(`the policies are stored, but none could be probed: ${last.obstacle ?? ''}`);
    }
    return proofs;
  }

  private async probe(rendered: RenderedPolicy, name: string): Promise<ProbeResult> {
    const { source, policy, probeManager } = rendered;
    const { plural, subresource } = splitResource(name);
    const served = await this.discovery.resources(source);
    const [parent, target] = [plural, name].map((wanted) => served.find((entry) => entry.name === wanted));
    if (!parent || !target) return { obstacle: 'the cluster does not serve it yet' };
    // A patch to a proxy, such as that of a pod, would be passed on for real.
    if (!target.verbs.includes('patch') || subresource === 'proxy') return { obstacle: 'it takes no dry-run patch' };

    const { group, version } = source;
    const resource = { group, version, plural, kind: parent.kind, namespaced: parent.namespaced };
    const options = { query: { dryRun: 'All', fieldManager: probeManager }, signal: this.signal };
    let isMadeUp = false;
    try {
      const object = await this.findObject(resource, source);
      if (object) {
        await this.client.mergePatch(resource, { ...object, subresource }, {}, options);
      } else if (subresource === undefined) {
        isMadeUp = true;
        const sample = sampleOf(resource, source);
        await this.client.create(resource, { namespace: sample.metadata.namespace }, sample, options);
      } else {
        return { obstacle: NO_OBJECT };
      }
      return { notYet: 'the API server admits a dry run that the policy should refuse' };
    } catch (error) {
      const message = messageOf(error);
      if (isTransient(error)) return { notYet: message };
      if (message.includes(`denied request: ${probeManager}`)) return 'refused';
      if (message.includes(`Policy '${policy.metadata.name}'`))
        return { notYet: `another revision answers: ${message}` };
      return { obstacle: isMadeUp && hasStatus(error, 422) ? NO_OBJECT : message };
    }
  }

  private async findObject(resource: ApiResource, policy: GuardPolicy): Promise<ObjectName | undefined> {
    const { namespaces = [undefined], names = [undefined], labels = {} } = policy;
    const labelSelector = labelSelectorOf(labels);
    const searches = namespaces.flatMap((namespace) => names.map((name) => ({ namespace, name })));
    for (const { namespace, name } of searches.slice(0, MAX_SEARCHES)) {
      const fieldSelector = name && nameSelectorOf(name);
      const query = { limit: '1', labelSelector, fieldSelector };
      const [found] = (await this.client.page(resource, { namespace, query, signal: this.signal })).items;
      if (found) return { namespace: found.metadata.namespace, name: found.metadata.name };
    }
    return undefined;
  }
}

function sampleOf(resource: ApiResource, policy: GuardPolicy): KubeObject {
  const namespace = resource.namespaced ? (policy.namespaces?.[0] ?? 'default') : undefined;
  const metadata = { namespace, name: policy.names?.[0] ?? 'seedgate-probe', labels: policy.labels };
  return { ...policy.sample, apiVersion: apiVersionOf(resource), kind: resource.kind, metadata };
}

function isTransient(error: unknown): boolean {
  return !(error instanceof ApiError) || error.status >= 500 || [401, 409, 429].includes(error.status);
}
