import { parseCertificateRequest, type CertificateRequest } from '../../certificates/request.js';
import { confiningWebhook, type AdmissionRule, type AdmissionWebhook } from '../../core/admission/rules.js';
import { vertex, type Vertex } from '../../core/graph/vertex.js';
import type { ProductOperator } from '../../core/authorizer/product-facts.js';
import type { Endpoint } from '../../core/populator/edge-rules.js';
import type { Fields } from '../../core/populator/fields.js';
import type { ApiResource } from '../../kube/objects.js';
import type { FileNames, Plugin } from '../../profile/plugin.js';
import { messageOf } from '../../util/errors.js';
import { GARDENERS_APPROVER, type Bootstrapping } from './certificate-approver.js';
import { gardenletCertificates } from './certificates.js';
import { after, parseBootstrapBinding, TOKEN_NAMESPACE, TOKEN_SECRET_PREFIX } from './names.js';
import { BACKUP_BUCKETS, BACKUP_ENTRIES, MANAGED_SEEDS, SEEDS, SHOOTS } from './resources.js';
import { requestedSeed, type ShapeTest } from './seed-request.js';

// What the plug-ins of all Gardener versions have in common.

interface Version extends Bootstrapping {
  readonly requestShape: readonly ShapeTest[];
  readonly operator?: ProductOperator;
  /** Beyond the names that every version relies on. */
  readonly reliesOn?: Pick<FileNames, 'choice' | 'role' | 'grant' | 'field'>;
  /** The self-hosted shoot that a certificate request asks to become. */
  readonly requestedShoot?: (request: CertificateRequest, usages: readonly string[]) => Vertex | undefined;
}

const REQUEST = ['spec.request', 'spec.usages[]'];
const USED_TOKEN = 'UsedBootstrapToken';

export function gardenerPlugin(version: Version): Plugin {
  const { tokenSecretName, requestShape, requestedShoot, deployers, reliesOn } = version;
  const identityIn = (object: Fields, orElse?: Version['requestedShoot']): Vertex[] => {
    try {
      const [request, usages] = [
        parseCertificateRequest(object.text('spec.request') ?? ''),
        object.texts('spec.usages[]'),
      ];
      const seed = requestShape.every((test) => test.passes(request, usages)) && requestedSeed(request);
      return [seed ? vertex(SEEDS.kind, '', seed) : (orElse?.(request, usages) ?? [])].flat();
    } catch (error) {
      object.warn('spec.request', `cannot be read: ${messageOf(error)}`);
      return [];
    }
  };
  const requestedIdentity: Endpoint = {
    text: `Seed:<common name of a gardenlet's request>${requestedShoot ? " or Shoot:<common name of a self-hosted shoot's request>" : ''}`,
    kinds: requestedShoot ? [SEEDS.kind, SHOOTS.kind] : [SEEDS.kind],
    reads: REQUEST,
    vertices: (object) => identityIn(object, requestedShoot),
  };
  const usedToken: Endpoint = {
    text: `${USED_TOKEN}:${TOKEN_NAMESPACE}/${TOKEN_SECRET_PREFIX}<id in spec.username>, for a gardenlet's request`,
    kinds: [USED_TOKEN],
    reads: ['spec.username', ...REQUEST],
    vertices(object) {
      const id = after('system:bootstrap:', object.text('spec.username') ?? '');
      return id ? identityIn(object).map(() => vertex(USED_TOKEN, TOKEN_NAMESPACE, TOKEN_SECRET_PREFIX + id)) : [];
    },
  };
  return {
    reliesOn: {
      ...reliesOn,
      role: ['gardenlet', ...(reliesOn?.role ?? [])],
      edge: ['ManagedSeed/template-credentials'],
      kind: [SEEDS, SHOOTS, BACKUP_BUCKETS, ...deployers].map(({ kind }) => kind),
    },
    certificates: gardenletCertificates(version),
    facts: { approver: GARDENERS_APPROVER, operator: version.operator },
    ends: new Map(Object.entries({ 'requested-identity': requestedIdentity, 'used-token': usedToken })),
    functions: {
      'tokenId(string, string): string': (namespace, name) =>
        tokenSecretName(namespace, name).slice(TOKEN_SECRET_PREFIX.length),
      'isBootstrapBindingOf(string, string, string): bool'(binding, namespace, name) {
        const managedSeed = parseBootstrapBinding(binding);
        return managedSeed?.namespace === namespace && managedSeed.name === name;
      },
    },
    histograms: {
      prefix: 'gardener_admission_controller_seed_authorizer',
      updateOperations: new Map(Object.entries({ CertificateSigningRequest: 'Create', Gardenlet: 'Create' })),
    },
  };
}

/**
 * Gardener's admission webhook. `gets` lists the kinds that this version's rules read live, besides the common ones.
 */
export function seedRestriction(
  rules: readonly AdmissionRule[],
  gets: readonly ApiResource[] = [],
  otherResource: AdmissionWebhook['unmatched'] = () => undefined,
): AdmissionWebhook {
  const gotten = new Set([BACKUP_BUCKETS, BACKUP_ENTRIES, MANAGED_SEEDS, SEEDS, SHOOTS, ...gets]);
  return {
    ...confiningWebhook(
      rules,
      [...gotten].map((resource) => ({ resource, verb: 'get' })),
    ),
    name: 'seed-restriction.gardener.cloud',
    unmatched(request) {
      const { group, resource: plural, subresource, operation } = request;
      const isRestricted = rules.some(
        ({ resource, hardening }) => !hardening && resource.group === group && resource.plural === plural,
      );
      if (!isRestricted) return otherResource(request);
      const message = `unexpected ${subresource ? 'subresource' : 'operation'}: ${JSON.stringify(subresource || operation)}`;
      return { code: 400, message };
    },
  };
}
