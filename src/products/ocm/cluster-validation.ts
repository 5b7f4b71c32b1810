import {
  LookupError,
  type AdmissionRequest,
  type AdmissionResult,
  type AdmissionRule,
  type AdmissionWebhook,
  type Refusal,
  type ReviewContext,
} from '../../core/admission/rules.js';
import { Fields } from '../../core/populator/fields.js';
import { qualifiedResource, type ApiResource } from '../../kube/objects.js';
import { NAMESPACES } from '../../kube/resources.js';
import { SUBJECT_ACCESS_REVIEWS } from '../../kube/reviews.js';
import { listAt, textAt } from '../../util/json.js';
import { isHttpsUrl, quoteUrl } from './https-url.js';
import { CLUSTER_SET_LABEL, clusterNameProblem } from './names.js';
import { CLUSTER_REGISTRATIONS, MANAGED_CLUSTER_SETS, MANAGED_CLUSTERS } from './resources.js';

const ACCEPTS = 'spec.hubAcceptsClient';

// Stands in for the hub's own ManagedCluster webhook: its path, its order of checks and its status codes.

const CLUSTER_SET = `metadata.labels[${CLUSTER_SET_LABEL}]`;
const CLIENT_CONFIGS = 'managedClusterClientConfigs';
const writes = { resource: MANAGED_CLUSTERS, operations: ['CREATE', 'UPDATE'] } as const;

function badRequest(faults: readonly string[]): AdmissionResult {
  return faults.length === 0 ? undefined : { code: 400, reason: 'BadRequest', message: faults.toSorted().join('\n') };
}

/** Reads every field that the later checks use, so that an ill-typed one is found before any look-up. */
function decodingFaults(object: AdmissionRequest['object'], label: string): string[] {
  if (!object) return [`${label} is missing`];
  const problems = new Set<string>();
  const fields = new Fields(object, (problem) => problems.add(problem));
  for (const path of ['metadata.name', CLUSTER_SET, `spec.${CLIENT_CONFIGS}[].url`]) fields.texts(path);
  fields.isTrue(ACCEPTS);
  if (fields.has('kind') && fields.text('kind') !== MANAGED_CLUSTERS.kind) problems.add('it is of another kind');
  return [...problems].map((problem) => `${label} is not a ${MANAGED_CLUSTERS.kind}: ${problem}`);
}

function urlsOf(cluster: unknown): string[] {
  return listAt(cluster, 'spec', CLIENT_CONFIGS).map((config) => textAt(config, 'url') ?? '');
}

/**
 * An update is not refused for an invalid value that is already stored, or such a cluster could never lose its
 * finalizers.
 */
function contentFaults({ request, object }: ReviewContext): string[] {
  const nameProblem = request.operation === 'CREATE' ? clusterNameProblem(object.name) : undefined;
  const stored = new Set(urlsOf(request.oldObject));
  const badUrls = urlsOf(request.object).filter((url) => !stored.has(url) && !isHttpsUrl(url));
  return [
    ...(nameProblem ? [`metadata.name ${JSON.stringify(object.name)} ${nameProblem}`] : []),
    ...badUrls.map((url) => `url ${quoteUrl(url)} is not a valid HTTPS URL with a host`),
  ];
}

const valid: AdmissionRule = {
  ...writes,
  id: 'valid',
  text: "A new cluster's name is a namespace name and is not reserved. Each new URL is HTTPS, with a host.",
  judge(review) {
    const { operation, object, oldObject } = review.request;
    const ofOldObject = operation === 'UPDATE' ? decodingFaults(oldObject, 'the old object') : [];
    return badRequest([...decodingFaults(object, 'the object'), ...ofOldObject]) ?? badRequest(contentFaults(review));
  },
};

/**
 * Refuses with 403 and the cause that `check` returns. A failed look-up is a 403 too, whose message says to try again.
 */
async function forbidIf(
  { group, plural }: ApiResource,
  subresource: string,
  name: string,
  check: () => Promise<string | undefined>,
): Promise<Refusal | undefined> {
  const cause = await check().catch((error: unknown) => {
    if (!(error instanceof LookupError)) throw error;
    return `lookup failed, so try again: ${error.message}`;
  });
  if (cause === undefined) return undefined;
  const kind = `${plural}/${subresource}`;
  const message = `${qualifiedResource(kind, group)} ${JSON.stringify(name)} is forbidden: ${cause}`;
  return { code: 403, reason: 'Forbidden', message, details: { group, kind, name } };
}

const accept: AdmissionRule = {
  ...writes,
  id: 'accept',
  text: `Turning ${ACCEPTS} on needs a namespace that is not terminating, and update on managedclusters/accept.`,
  judge({ object, oldObject, request: { caller }, apiReader }) {
    if (!object.isTrue(ACCEPTS) || oldObject.isTrue(ACCEPTS)) return undefined;
    const { name } = object;
    return forbidIf(MANAGED_CLUSTERS, 'accept', name, async () => {
      const namespace = await apiReader.get(NAMESPACES, { name });
      if (textAt(namespace, 'status', 'phase') === 'Terminating')
        return `the namespace ${JSON.stringify(name)} is terminating`;
      const { group, plural: resource } = CLUSTER_REGISTRATIONS;
      if (await apiReader.isAllowed(caller, { verb: 'update', group, resource, subresource: 'accept', name }))
        return undefined;
      return `user ${JSON.stringify(caller.user)} may not accept this cluster`;
    });
  },
};

function mayJoin(
  { request: { caller }, apiReader }: ReviewContext,
  name: string | undefined,
  action: string,
): Promise<AdmissionResult> | undefined {
  if (name === undefined) return undefined;
  return forbidIf(MANAGED_CLUSTER_SETS, 'join', name, async () => {
    const { group, plural: resource } = MANAGED_CLUSTER_SETS;
    if (await apiReader.isAllowed(caller, { verb: 'create', group, resource, subresource: 'join', name }))
      return undefined;
    return `user ${JSON.stringify(caller.user)} may not ${action} the set ${JSON.stringify(name)}`;
  });
}

const clusterSet: AdmissionRule = {
  ...writes,
  id: 'cluster-set',
  text: `Changing the label ${CLUSTER_SET_LABEL} needs create on managedclustersets/join, for the old set and the new.`,
  async judge(review) {
    const [from, to] = [review.oldObject.text(CLUSTER_SET), review.object.text(CLUSTER_SET)];
    if (from === to) return undefined;
    return (await mayJoin(review, from, 'remove a cluster from')) ?? mayJoin(review, to, 'add a cluster to');
  },
};

export const clusterValidation: AdmissionWebhook = {
  name: 'managedclustervalidators.admission.cluster.open-cluster-management.io',
  path: '/validate-cluster-open-cluster-management-io-v1-managedcluster',
  callers: 'everyone',
  rules: [valid, accept, clusterSet],
  reads: [
    { resource: NAMESPACES, verb: 'get' },
    { resource: SUBJECT_ACCESS_REVIEWS, verb: 'create' },
  ],
  unmatched({ operation, group, resource }) {
    if (operation === 'DELETE' || operation === 'CONNECT') return undefined;
    if (operation !== 'CREATE' && operation !== 'UPDATE')
      return badRequest([`unknown operation ${JSON.stringify(operation)}`]);
    // A write to a subresource cannot change what is checked here.
    if (group === MANAGED_CLUSTERS.group && resource === MANAGED_CLUSTERS.plural) return undefined;
    return badRequest([`this webhook validates only ${MANAGED_CLUSTERS.plural}`]);
  },
};
