import { CONFIG_MAPS, SECRETS } from '../../../kube/resources.js';
import { vertex } from '../../../graph/vertex.js';
import type { End } from '../../../policy/relations.js';
import { GARDEN_NAMESPACE } from '../names.js';
import { WORKLOAD_IDENTITIES } from '../resources.js';
import { typedReferences } from '../typed-references.js';

/** A `credentialsRef`. Without a namespace given here it names its own. */
export function credentials(path: string, namespace?: string): End {
  return typedReferences(path, [SECRETS, WORKLOAD_IDENTITIES], { namespace, exhaustive: true });
}

/** The `resources` of a Seed's or Shoot's spec. */
export function resources(spec: string, namespace: string): End {
  return typedReferences(`${spec}.resources[].resourceRef`, [SECRETS, WORKLOAD_IDENTITIES, CONFIG_MAPS], { namespace });
}

export function inGarden(kind: string, path: string): End {
  return {
    text: `${kind}:${GARDEN_NAMESPACE}/<${path}>`,
    kinds: [kind],
    reads: [path],
    vertices: (object) => object.texts(path).map((name) => vertex(kind, GARDEN_NAMESPACE, name)),
  };
}
