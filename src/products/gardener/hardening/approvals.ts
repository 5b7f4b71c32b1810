import { partsOf, type Vertex } from '../../../core/graph/vertex.js';

const APPROVAL = /^(?:([-a-z0-9.]+):)?((?:[-a-z0-9]|\{seed\})+)\/((?:[-a-z0-9.]|\{seed\})*)(\*?)$/;

/** Reads an option that says which objects a seed may refer to, and so read. */
export function approvalsIn(option: string, value: string): (seed: string, target: Vertex) => boolean {
  const approvals = (value === 'none' ? [] : value.split('+')).map((entry) => {
    const [, onlySeed, namespace, name = '', wildcard] = APPROVAL.exec(entry) ?? [];
    if (namespace !== undefined && (name !== '' || wildcard)) return { onlySeed, namespace, name, wildcard };
    throw new Error(
      `profile option ${option}: ${JSON.stringify(entry)} is not [SEED:]NAMESPACE/NAME; join entries with +`,
    );
  });
  return (seed, target) => {
    const filledIn = (pattern: string): string => pattern.split('{seed}').join(seed);
    const parts = partsOf(target);
    return approvals.some(({ onlySeed = seed, namespace, name, wildcard }) => {
      const nameFits = wildcard ? parts.name.startsWith(filledIn(name)) : parts.name === filledIn(name);
      return onlySeed === seed && parts.namespace === filledIn(namespace) && nameFits;
    });
  };
}
