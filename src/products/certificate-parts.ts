import type { ProfileOption } from '../profile/options.js';

// What the products' certificate profiles have in common.

export const REJOIN_OPTION: ProfileOption = {
  text: 'whether bootstrap credentials get the identity of a cluster that has joined',
  default: 'refuse',
  choices: ['refuse', 'allow'],
};

export const REJOIN_ADVICE = 'approve this request by hand, or set the option rejoin=allow';

/** kube-apiserver refuses a request with a smaller spec.expirationSeconds. */
export const SHORTEST_LIFETIME_SECONDS = 600;

/** For products that put no labels of their own on a request. */
export function requestLabels(cluster: string): Record<string, string> {
  return { 'app.kubernetes.io/managed-by': 'seedgate', 'app.kubernetes.io/instance': cluster };
}

/** A comma separates settings, so the entries of a list are separated by spaces. */
export function words(setting: string): string[] {
  return setting.split(/\s+/).filter(Boolean);
}

export function nameProblem(kind: string, name: string, problem: string | undefined): string | undefined {
  return problem && `the ${kind} name ${JSON.stringify(name)} ${problem}`;
}
