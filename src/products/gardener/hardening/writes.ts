import { changesOnly } from '../../../admission/changes.js';
import type { ApiResource } from '../../../kube/objects.js';
import type { EdgeLimit } from '../../../policy/profile.js';
import { forbidden, type SeedRule } from '../admission/judging.js';
import { useOf } from '../edge-uses.js';
import { READ } from '../rule-builder.js';
import type { Measure } from './measure.js';

/** The one create that needs a path is that of a WorkloadIdentity's token, which is how such credentials are read. */
export const READ_CREDENTIALS = [...READ, 'create'];

export function readOnlyReference(credentialKinds: readonly ApiResource[], ...more: readonly EdgeLimit[]): Measure {
  return {
    id: 'read-only-reference',
    text: 'An agent may not overwrite or delete what its objects only refer to, such as cloud credentials that other seeds share.',
    edgeLimits: [
      {
        text: 'references that a gardenlet only reads',
        covers: (relation) => useOf(relation) === 'read',
        verbs: READ_CREDENTIALS,
      },
      {
        text: 'credentials on which a gardenlet keeps a finalizer',
        covers: (relation) => useOf(relation) === 'finalizers',
        verbs: [...READ_CREDENTIALS, 'patch'],
      },
      ...more,
    ],
    admission: credentialKinds.map(finalizersOnly),
  };
}

/** A patch can change anything, so the right to patch a finalizer needs this to keep it to that. */
function finalizersOnly(resource: ApiResource): SeedRule {
  return {
    id: 'finalizers-only',
    text: 'Only the finalizers may change, unless the object is one that the agent maintains.',
    resource,
    operations: ['UPDATE'],
    check(subject) {
      const { group, namespace, name } = subject.request;
      // The API server may raise the generation along with the finalizers.
      if (changesOnly(subject.request, ['metadata.finalizers', 'metadata.generation'])) return undefined;
      const { verdict } = subject.authorize({ verb: 'update', group, resource: resource.plural, namespace, name });
      return verdict === 'allow' ? undefined : forbidden(`only the finalizers of this ${resource.kind} may be changed`);
    },
  };
}
